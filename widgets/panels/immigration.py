from xlmarkov.cells.block import Range
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.samples import datasets
from xlmarkov.widgets.inputs.record_grid import RecordsGrid
from xlmarkov.widgets.outputs.figures import figure, percent
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Views
from xlmarkov.widgets.panels.observed import ObservedPanel, state_controls


class ImmigrationPanel(ObservedPanel):
    """Counts in which individuals stay or leave, and others arrive."""

    title = "Immigration"
    question = "Paste or upload a series of counts, or a table of how often each followed each."

    def __init__(
        self,
        data: Range = None,
        ids: Range = None,
        times: Range = None,
        *,
        layout: str | None = None,
    ) -> None:
        grid = RecordsGrid(Source(data, ids, times), datasets.PEDESTRIANS, "count")
        super().__init__(grid, state_controls(None, None, layout)[1])

    def views(self) -> Views:
        data, beside = self.records()
        fit = self.call("IMMIGRATION_FIT", data, **beside)
        yield View("Fit", (fit,), "table")
        if fit.failure or fit.table["method"] == "maximum likelihood":
            yield View("Likelihood contours", (self.call("IMMIGRATION_REGION", data, **beside),))
        yield Answer((fit,), _survival)


def _survival(fit: Table) -> str:
    limits = f"95% limits {percent(fit['lower'])} to {percent(fit['upper'])}"
    misfit = " The arrivals are not Poisson, so this is by least squares, and has no contours."
    if fit["method"] != "least squares":
        misfit = " The contours assume Poisson arrivals; the limits allow for some departure."
    return (
        f"An individual stays for a step with chance {percent(fit['survival'])} ({limits}). "
        f"The long-run mean count is {figure(fit['mean'])}.{misfit}"
    )
