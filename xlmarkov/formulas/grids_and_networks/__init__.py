CATEGORY = "Grids and networks"
