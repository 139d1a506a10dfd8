"""What the user edits: grids, and typed fields."""
