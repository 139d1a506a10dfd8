CATEGORY = "Tests and order"
