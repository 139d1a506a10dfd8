CATEGORY = "Hidden models"
