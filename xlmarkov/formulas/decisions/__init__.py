CATEGORY = "Decisions"
