CATEGORY = "Help"
