"""File formats: bytes to cells, and cells to bytes."""
