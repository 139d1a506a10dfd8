CATEGORY = "Dated events"
