CATEGORY = "Branching"
