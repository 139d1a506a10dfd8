CATEGORY = "Sums, spells and rainfall"
