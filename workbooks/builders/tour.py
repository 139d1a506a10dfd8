"""The three headline formulas."""

from xlmarkov import samples
from xlmarkov.hosts.calls import Call, column_of
from xlmarkov.samples.datasets import SEATTLE_CREDIT, seattle_rain
from xlmarkov.workbooks.page import Page


def pages() -> list[Page]:
    return [_chain(), _lattice(), _hidden()]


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
    return page


def _lattice() -> Page:
    page = Page(
        "Lattice",
        "Will a random walk end on a 1 or a 0?",
        "Each ? is the chance of meeting a 1 first, which is also the mean of its four neighbours.",
        "Data: the example of Doyle and Snell, as given in Guttorp (1995).",
    )
    grid = page.input("Boundary values", samples.LATTICE)
    page.result("Chances: DIRICHLET_SOLVE", Call("DIRICHLET_SOLVE", grid), heat=True)
    return page


def _hidden() -> Page:
    page = Page(
        "Hidden",
        "How well do two hidden weather regimes explain Seattle's wet days?",
        "p is a regime's chance of a wet day. Edit the model: a higher result is a better fit.",
        SEATTLE_CREDIT,
    )
    days = [[day, int(millimetres > 0)] for day, millimetres in seattle_rain()]
    record = page.input("Wet (1) and dry (0) days", [["date", "wet"], *days])
    page.next_lane()
    model = page.input(
        "Model",
        [
            ["bernoulli", "settled", "stormy", "p"],
            ["settled", 0.87, 0.13, 0.05],
            ["stormy", 0.13, 0.87, 0.8],
        ],
    )
    wet, dates = column_of(record, 1), column_of(record, 0)
    page.result("Log-likelihood: HMM_LOGLIK", Call("HMM_LOGLIK", wet, model, times=dates))
    return page
