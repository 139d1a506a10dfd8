CATEGORY = "What a chain does"
