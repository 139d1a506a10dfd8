from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from helpers import case, close, refused

from xlmarkov import dirichlet_relax, dirichlet_solve, dirichlet_time, dirichlet_walk, evaluate
from xlmarkov.core import progress
from xlmarkov.core.grids import dissection, regions

STEPS = {"N": (-1, 0), "E": (0, 1), "S": (1, 0), "W": (0, -1)}


def unknowns(result, grid):
    return [cell for row, given in zip(result, grid) for cell, g in zip(row, given) if g == "?"]


def random_grid(rng, shape):
    grid = rng.choice(np.array([None, "#", 0], object), shape, p=[0.82, 0.12, 0.06])
    grid.flat[0] = 0
    grid[grid == 0] = rng.normal(size=(grid == 0).sum())
    return grid, rng.choice(np.array([None, "E", "NE", "sw"], object), shape)


def by_sparse_lu(grid, drift, bias, step_reward=0):
    """The same walk written out as one linear system, with a leak so that cut-off cells solve."""
    system = scipy.sparse.lil_array(scipy.sparse.eye_array(grid.size))
    right = np.zeros(grid.size)
    for (r, c), cell in np.ndenumerate(grid):
        here = r * grid.shape[1] + c
        if cell is not None:
            right[here] = 0 if cell == "#" or step_reward else cell
            continue
        weights = {d: bias if d in (drift[r, c] or "").upper() else 1 for d in STEPS}
        right[here] = step_reward
        system[here, here] += 1e-15
        for direction, (down, across) in STEPS.items():
            inside = 0 <= r + down < grid.shape[0] and 0 <= c + across < grid.shape[1]
            moves = inside and grid[r + down, c + across] != "#"
            there = here + moves * (down * grid.shape[1] + across)
            system[here, there] -= weights[direction] / sum(weights.values())
    return scipy.sparse.linalg.spsolve(system.tocsc(), right).reshape(grid.shape)


def test_doyle_snell_lattice():
    given, expected = case("lattice_dirichlet")
    grid = given["grid_top_row_first"]
    result = evaluate("DIRICHLET_SOLVE", grid)
    close(unknowns(result, grid), list(map(Fraction, expected["solution_fractions"])), 1e-14)
    assert result[0] == ["", "", 1, 1, ""]


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (37, 1), (2, 3), (23, 31), (70, 9)])
def test_walls_and_drift_match_a_sparse_solve(shape):
    grid, drift = random_grid(np.random.default_rng(sum(shape)), shape)
    result = np.asarray(dirichlet_solve(grid, drift, 3))
    defined = ~np.isnan(result)
    assert defined.any()
    close(result[defined], by_sparse_lu(grid, drift, 3)[defined], atol=1e-9)


@pytest.mark.parametrize("shape", [(1, 900), (300, 2), (90, 131)])
def test_the_threads_stages_and_second_eliminations_of_large_grids_change_nothing(
    shape, monkeypatch
):
    grid, drift = random_grid(np.random.default_rng(0), shape)
    plain = [np.asarray(solver(grid, drift)) for solver in (dirichlet_solve, dirichlet_time)]
    monkeypatch.setattr(dissection, "_THREADED_CELLS", 0)
    monkeypatch.setattr(dissection, "_WORK_A_CALL", 2 * grid.size * min(shape))
    monkeypatch.setattr(regions, "_KEPT_CELLS", 0)
    monkeypatch.setattr(regions, "_FORGOTTEN_SIDE", 40)
    with progress.watched((shares := []).append):
        np.testing.assert_array_equal(dirichlet_solve(grid, drift), plain[0])
    assert len(shares) > 4 and shares == sorted(shares)
    np.testing.assert_array_equal(dirichlet_time(grid, drift), plain[1])


def test_tiny_chances_keep_their_digits_along_a_winding_corridor():
    grid, drift = np.full((19, 12), "#", object), np.full((19, 12), None)
    path = []
    for row in range(0, 19, 2):
        columns = range(12)[:: -1 if row % 4 else 1]
        path += [*((row, column) for column in columns), (row + 1, columns[-1])]
    path.pop()
    for before, cell in pairwise(path):
        back = (before[0] - cell[0], before[1] - cell[1])
        grid[cell], drift[cell] = None, next(way for way in STEPS if STEPS[way] == back)
    grid[path[0]], grid[path[-1]] = 0, 1
    ruin = [(50**k - 1) / (50 ** (len(path) - 1) - 1) for k in range(len(path))]
    close(np.asarray(dirichlet_solve(grid, drift, 50))[tuple(zip(*path))], ruin, 1e-12, 0)


def test_symmetric_fronts_among_walls_match_a_sparse_solve():
    grid, _ = random_grid(np.random.default_rng(0), (100, 110))
    times = np.asarray(dirichlet_time(grid))
    expected = by_sparse_lu(grid, np.full(grid.shape, None), 1, 1)
    close(times[times >= 0], expected[times >= 0], atol=1e-9)


def test_cut_off_cells_are_undefined():
    [row] = evaluate("DIRICHLET_SOLVE", [[2, None, "#", None]])
    np.testing.assert_equal(row, [2, 2, "", np.nan])


def test_million_cells_reproduce_a_harmonic_polynomial():
    y, x = np.mgrid[:1000, :1000] / 1000
    exact = x**2 - y**2 + x * y
    grid = exact.copy()
    grid[1:-1, 1:-1] = np.nan
    grid[300:400, 500:700] = exact[300:400, 500:700]
    close(dirichlet_solve(grid), exact, 0, 1e-11)


def test_drift_that_traps_the_walk_in_the_middle():
    grid = np.full((3, 201), np.nan)
    grid[:, 0], grid[:, -1] = 0, 1
    drift = [["E"] * 100 + [None] + ["W"] * 100] * 3
    close(np.asarray(dirichlet_solve(grid, drift))[:, 30:-30], 0.5, 1e-12)


def test_bad_grids():
    refused("no boundary", "DIRICHLET_SOLVE", [["?", "?"]])
    refused('row 1, column 2: "x"', "DIRICHLET_SOLVE", [[1, "x"]])
    refused('"up" is not a direction', "DIRICHLET_SOLVE", [[1, "?"]], [[None, "up"]])
    refused("same size", "DIRICHLET_SOLVE", [[1, "?", 0]], [["E", "E"]])
    inward = [["E"] * 1000 + ["W"] * 1000]
    refused("below 1e-280", "DIRICHLET_SOLVE", [[1, *["?"] * 1998, 0]], inward)


def test_exit_times_and_relaxation_of_the_lattice():
    given, expected = case("lattice_dirichlet")
    grid = given["grid_top_row_first"]
    close(unknowns(evaluate("DIRICHLET_TIME", grid), grid), expected["expected_steps"])
    expected = case("lattice_relaxation")[1]
    for sweeps in range(9):
        close(
            unknowns(evaluate("DIRICHLET_RELAX", grid, sweeps + 1), grid),
            expected["reading_order"][sweeps],
        )
        flipped = evaluate("DIRICHLET_RELAX", grid[::-1], sweeps + 1)[::-1]
        close(unknowns(flipped, grid), expected["bottom_row_first"][sweeps])
    resumed = evaluate("DIRICHLET_RELAX", grid, 2, start=evaluate("DIRICHLET_RELAX", grid, 3))
    assert resumed == evaluate("DIRICHLET_RELAX", grid, 5)


def test_three_solvers_agree():
    grid, drift = random_grid(np.random.default_rng(0), (8, 9))
    exact = dirichlet_solve(grid, drift, 2)
    close(dirichlet_relax(grid, 5000, drift, 2), exact, atol=1e-9)
    close(dirichlet_walk(grid, 10_000, drift, 2), exact, 0, 0.05)
    times = np.asarray(dirichlet_time(grid, drift, 2))
    close(times[times >= 0], by_sparse_lu(grid, drift, 2, 1)[times >= 0], atol=1e-9)


def test_a_walk_that_would_take_hours_is_refused():
    refused("expected steps is past the limit", "DIRICHLET_WALK", [[1, *["?"] * 60]], 10, "E")
