"""Sizes past which a formula refuses at once, rather than exhausting time or memory."""

from xlmarkov.errors import About, CoreError, InputError

STATES = 5_000
ORDER = 30
STEPS = 200_000_000
RECORDS = 30_000_000
RESULT_CELLS = 100_000_000
LISTED_CELLS = 30_000_000
GRID_CELLS = 2048 * 2048
WORKBOOK_BYTES = 500_000_000
PARAMETERS = 100
NAMES = 2_000
STRATEGIES = 200
EXPRESSION_CELLS = 100_000
EXPRESSION_LENGTH = 1_000
NESTING = 40
WALK_STEPS = 5_000_000_000
NODES = 2_000_000
EDGES = 6_000_000
WORK = 2e11  # Arithmetic operations: a few minutes.


def require(argument: str | About, amount: float, limit: float, what: str, remedy: str) -> None:
    """Refuse when `amount` of `what` passes `limit`."""
    if amount > limit:
        problem = f"{_figure(amount)} {what} is past the limit of {_figure(limit)}. {remedy}"
        if isinstance(argument, About):
            raise CoreError(argument, problem)
        raise InputError(f"{argument}: {problem}")


def require_cells(argument: str | About, cells: float) -> None:
    require(argument, cells, RESULT_CELLS, "cells in one table", "Ask for less.")


def require_listed(argument: str | About, cells: float, remedy: str = "Ask for less.") -> None:
    """Cells that are Python objects take several times the room of an array's."""
    require(argument, cells, LISTED_CELLS, "cells in one result", remedy)


def require_expressions(argument: str, cells: float) -> None:
    require(argument, cells, EXPRESSION_CELLS, "cells", "Merge states.")


def require_work(argument: str | About, operations: float) -> None:
    require(argument, operations, WORK, "operations", "It would take too long: ask for less.")


def _figure(amount: float) -> str:
    return f"{amount:,.0f}" if amount < 1e10 else f"{amount:.1e}"
