"""Model blocks and templates."""
