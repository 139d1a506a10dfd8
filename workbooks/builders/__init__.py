"""What goes in each workbook. `python -m xlmarkov.workbooks FOLDER` writes them all."""

from xlmarkov.workbooks.builders import (
    chains,
    credit,
    health,
    marketing,
    nature,
    regimes,
    space,
    tour,
)

BUILDERS = {
    "tour.xlsx": tour.pages,
    "text-and-order.xlsx": chains.text_and_order,
    "rock-facies.xlsx": chains.rock_facies,
    "rainfall.xlsx": nature.rainfall,
    "grids-and-networks.xlsx": space.pages,
    "epidemics-and-pedestrians.xlsx": nature.populations,
    "hidden-regimes.xlsx": regimes.counts,
    "us-output-regimes.xlsx": regimes.output,
    "credit-migration.xlsx": credit.pages,
    "health-cohort.xlsx": health.pages,
    "churn-and-attribution.xlsx": marketing.pages,
}
