"""What goes in each workbook. `python -m xlmarkov.workbooks FOLDER` writes them all."""

from xlmarkov.workbooks.builders import chains, economy, money, nature, space, tour

BUILDERS = {
    "tour.xlsx": tour.pages,
    "text-and-order.xlsx": chains.text_and_order,
    "rock-facies.xlsx": chains.rock_facies,
    "rainfall.xlsx": nature.rainfall,
    "grids-and-networks.xlsx": space.pages,
    "epidemics-and-pedestrians.xlsx": nature.populations,
    "hidden-regimes.xlsx": nature.hidden_regimes,
    "us-output-regimes.xlsx": economy.pages,
    "credit-migration.xlsx": money.credit,
    "health-cohort.xlsx": money.health,
    "churn-and-attribution.xlsx": money.marketing,
}
