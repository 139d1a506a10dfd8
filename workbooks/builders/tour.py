"""One sheet for each main job. All but the first are sheets of the other workbooks."""

from xlmarkov import samples
from xlmarkov.hosts.calls import Call
from xlmarkov.workbooks.builders import credit, health, marketing, regimes, space
from xlmarkov.workbooks.page import Page, Plain

_STOPS = [
    ["Sheet", "Question", "Try this"],
    ["Churn", "What is a customer worth?", "Change a margin, or paste your own log on Customers"],
    ["Migration", "How likely is a default?", "Paste an agency's table on Ratings"],
    ["Choice", "Which strategy is worth its cost?", "Lower the threshold, or a price on Model"],
    ["Regimes", "Are there hidden spells?", "Ask for 3 regimes, or paste your own on Series"],
    ["Grid", "Where does a random walk end?", "Open a door in a wall on Plan"],
]


def pages() -> list[Page]:
    migration, ratings, _ = credit.migration()
    model, choice, _ = health.strategies()
    stops = [
        marketing.churn(),
        [migration, ratings],
        [choice, model],
        regimes.counts(),
        space.grid(),
    ]
    return [_chain(), *(page for page, _ in stops), *(data for _, data in stops)]


def _chain() -> Page:
    page = Page(
        "Chain",
        "Does a vowel follow a vowel?",
        "Markov counted 20,000 letters of Pushkin's Eugene Onegin. Edit the yellow cells.",
        "Data: Markov's counts, from Guttorp (1995), Stochastic Modeling of Scientific Data.",
    )
    counts = page.input("Pairs of letters", samples.ONEGIN, "#,##0")
    matrix = page.result("Transition matrix: MC_MLE", Call("MC_MLE", counts), heat=True)
    page.result("Long-run shares: MC_STATIONARY", Call("MC_STATIONARY", matrix))
    page.next_lane()
    page.add("Next: two minutes a sheet", Plain(_STOPS))
    return page
