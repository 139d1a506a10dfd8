from xlmarkov.cells.block import Range
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.samples import datasets
from xlmarkov.widgets.inputs.fields import Field
from xlmarkov.widgets.inputs.record_grid import RecordsGrid
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Views
from xlmarkov.widgets.panels.observed import ObservedPanel, state_controls


class OrderPanel(ObservedPanel):
    """How far back a sequence remembers."""

    title = "Order"
    question = "How many past states matter? Paste or upload a column of states, or records."

    def __init__(
        self,
        data: Range = None,
        ids: Range = None,
        times: Range = None,
        *,
        states: Range = None,
        layout: str | None = None,
        max_order: int = 3,
    ) -> None:
        super().__init__(
            RecordsGrid(Source(data, ids, times), datasets.seattle_classes()),
            Field("max_order", max_order, "past states"),
            *state_controls(data, states, layout),
        )

    def views(self) -> Views:
        (data, beside), longest = self.records(), self.inputs["max_order"]
        models = self.call("MC_ORDER", data, longest, **beside)
        yield View("BIC by order", (models,))
        yield View("Lag weights", (self.call("MTD_FIT", data, longest, **beside),))
        yield View("Models", (models,), "table", wide=True)
        yield Answer((models,), _chosen_order)


def _chosen_order(models: Table) -> str:
    best = models["best"].argmax()
    order, mixture = models["order"][best], models["model"][best] == "mtd"
    memory = {0: "the past does not matter", 1: "only the present state matters"}
    meaning = memory.get(order, f"the last {order} states matter")
    kind = "a mixture (MTD)" if mixture else "a chain"
    more = " That is the longest tried, so raise max order." * int(order == models["order"].max())
    return f"The least BIC is for {kind} of order {order}: {meaning}.{more}"
