CATEGORY = "Estimation"
