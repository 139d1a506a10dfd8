from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.results.result import Table
from xlmarkov.samples import datasets
from xlmarkov.widgets.inputs.fields import Field, Share
from xlmarkov.widgets.inputs.grid import Grid
from xlmarkov.widgets.outputs.figures import counted, figure, percent
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Panel, Views

_LAWS = "Such as poisson(1.8) or negbin(2, 0.5); or the chances of 0, 1, 2, ... children."


class BranchingPanel(Panel):
    """Extinction under an offspring law, and estimates from generation sizes."""

    title = "Branching"
    question = "Will the line die out? Type an offspring distribution, or paste generation sizes."

    def __init__(
        self,
        offspring: Range = None,
        sizes: Range = None,
        *,
        ancestors: int = 1,
        generations: int = 6,
        vaccinated: float = 0.2,
    ) -> None:
        self._law = Grid("offspring", offspring, "poisson(1.8)", _LAWS)
        self._sizes = Grid("sizes", sizes, datasets.SMALLPOX)
        super().__init__(
            self._law,
            Field("ancestors", ancestors, "in generation 0"),
            Field("generations", generations),
            Share("vaccinated", vaccinated, "pass nothing on"),
            self._sizes,
        )

    def views(self) -> Views:
        law, (ancestors, generations, share) = self._law, list(self.inputs.values())[1:4]
        curves = self.call("BRANCH_PGF", law), self.call("BRANCH_PGF", law, generations)
        yield View("Generating function", curves)
        paths = self.call("BRANCH_SIMULATE", law, generations, ancestors, paths=20)
        yield View("Simulated paths", (paths,))
        ends = tuple(self.call("BRANCH_EXTINCTION", law, None, ancestors, v) for v in (None, share))
        yield View("Extinction", ends, "shaded", excerpt=_extinction)
        fit = self.call("BRANCH_FIT", self._sizes)
        yield View("Estimates from the sizes", (fit,), "table")
        # Beside the user's own data, the other example's answer would mislead.
        if self._sizes.is_example or not law.is_example:
            yield Answer(ends, self._dies_out)
        if law.is_example or not self._sizes.is_example:
            yield Answer((fit,), _mean_offspring)

    def _dies_out(self, plain: float, vaccinated: float) -> str:
        share = self["vaccinated"]
        other = f"; with {percent(share)} vaccinated, {percent(vaccinated)}" if share else ""
        ancestors = counted(1 if self["ancestors"] is None else self["ancestors"], "ancestor")
        return f"The line of {ancestors} dies out with chance {percent(plain)}{other}."


def _extinction(plain: Table, vaccinated: Table) -> Table:
    return results.report(**{"with no vaccination": plain[0], "with vaccination": vaccinated[0]})


def _mean_offspring(fit: Table) -> str:
    limits = f" (95% limits {figure(fit['lower'], 3)} to {figure(fit['upper'], 3)})"
    known = fit["lower"] == fit["lower"]
    return f"The sizes give a mean of {figure(fit['mean'], 3)} children{limits * known}."
