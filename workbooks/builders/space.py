"""Grids and networks."""

from xlmarkov import samples
from xlmarkov.cells.values.cell import Rows
from xlmarkov.hosts.calls import Call, Input, Slice
from xlmarkov.samples import datasets
from xlmarkov.samples.datasets import BOOK_CREDIT
from xlmarkov.workbooks.page import DataSheet, Page, Plain


def pages() -> list[Page]:
    return [*grid(), *_network(), _lattice(), _cabin()]


def grid() -> list[Page]:
    cells = [["?" if cell is None else cell for cell in row] for row in datasets.ROOM]
    data = DataSheet("Plan", cells, 50, "A number is fixed, ? is to be found, and # is a wall.")
    page = Page(
        "Grid",
        "Will a random walk end on a 1 or a 0?",
        "Each ? on the Plan sheet is the mean of its neighbours. The room is made up.",
    )
    page.result(
        "Chances: DIRICHLET_SOLVE", Call("DIRICHLET_SOLVE", data.table), "0.00", True, (50, 50)
    )
    return [page, data]


def _sweep(given: Input, before: Plain | None) -> Plain:
    """Relaxation in ordinary formulas: north and west are already new, east and south still old."""

    def old(row: int, column: int) -> str:
        return f"N(INDEX({{{int(before is not None)}}},{row + 1},{column + 1}))"

    def cell(row: int, column: int, mark: object) -> str | None:
        if mark == "?":
            return f"=({{north}}+{{west}}+{old(row, column + 1)}+{old(row + 1, column)})/4"
        return None if mark is None else f"=INDEX({{0}},{row + 1},{column + 1})"

    cells = [[cell(i, j, mark) for j, mark in enumerate(row)] for i, row in enumerate(given.cells)]
    return Plain(cells, (given,) if before is None else (given, before))


def _lattice() -> Page:
    page = Page(
        "Lattice",
        "What value does each inner cell settle to?",
        "On the right, plain cell averages creep towards the exact answer.",
        f"The example of Doyle and Snell. {BOOK_CREDIT}",
    )
    grid = page.input("Boundary values", samples.LATTICE)
    page.result("Exact: DIRICHLET_SOLVE", Call("DIRICHLET_SOLVE", grid), heat=True)
    page.result("Four sweeps: DIRICHLET_RELAX", Call("DIRICHLET_RELAX", grid, 4), heat=True)
    page.result("1,000 walks a cell: DIRICHLET_WALK", Call("DIRICHLET_WALK", grid, 1000), heat=True)
    page.next_lane()
    sweep = None
    for number in range(1, 5):
        page.add(
            f"Plain averages, sweep {number}", sweep := _sweep(grid, sweep), "0.000", heat=True
        )
    return page


def _network() -> list[Page]:
    data = DataSheet("Edges", samples.BRIDGE, 3, "Two nodes and their conductance.")
    page = Page(
        "Network",
        "What flows through a network?",
        "Each voltage is also the chance that a random walk reaches a before b.",
        f"The Edges sheet has a Wheatstone bridge. {BOOK_CREDIT}",
    )
    ends = page.input("Two nodes", [["a"], ["b"]])
    nodes = (Slice(ends, slice(k, k + 1), slice(1)) for k in (0, 1))
    page.result("Between them: NET_RESISTANCE", Call("NET_RESISTANCE", data.table, *nodes))
    fixed = page.pasted("Fixed voltages", [["a", 1], ["b", 0]], 2)
    page.result(
        "Voltages: NET_VOLTAGE", Call("NET_VOLTAGE", data.table, fixed), "0.0000", room=(500, 2)
    )
    page.next_lane()
    page.result(
        "Currents: NET_CURRENT", Call("NET_CURRENT", data.table, fixed), "0.0000", room=(1001, 3)
    )
    return [page, data]


def _seats(extra_exit: bool) -> Rows:
    cabin: Rows = [[0] * 10, *([0, *["?"] * 8, 0] for _ in range(5)), [0] * 10]
    cabin[3][0], cabin[0][6] = 1, int(extra_exit)
    return cabin


def _cabin() -> Page:
    page = Page(
        "Cabin",
        "How many more escape if one more exit is usable?",
        "An exit is 1 and a wall is 0. Passengers wander, but favour the directions given.",
        "The cabin is made up. The method is from Guttorp (1995).",
    )
    ways: Rows = [[None] * 10, *([None, *[way] * 8, None] for way in "SSWNN"), [None] * 10]
    drifts = [Input("drift", ways), Input("drift", [list(row) for row in ways])]
    for row in (1, 2, 3):
        drifts[1].cells[row][6] = "N"
    for extra, (title, drift) in enumerate(
        zip(("Front exit only", "With a side exit too"), drifts)
    ):
        cabin = page.input(title, _seats(bool(extra)))
        page.add("Favoured directions", drift)
        chances = page.result(
            "Chance of escape: DIRICHLET_SOLVE", Call("DIRICHLET_SOLVE", cabin, drift), "0.00", True
        )
        seats = Slice(chances, slice(1, -1), slice(1, -1))
        page.add("Expected survivors of 40", Plain([["=SUM({0})"]], (seats,)), "0.0")
        page.next_lane()
    return page
