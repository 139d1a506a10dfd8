"""The jobs outside hidden models that peers.py times, on inputs drawn from its seed.

`contests` yields (work, case, goal, prepare). `prepare()` gives our call, the peers' calls, and a
tolerance.
"""

import string
from functools import partial

import numpy as np
import pandas as pd
import pyamg
import pydtmc
import quantecon
import scipy.sparse
from deeptime.markov.tools.estimation import count_matrix

import xlmarkov

CLASSICAL = partial(pyamg.ruge_stuben_solver, CF=("RS", {"second_pass": True}))


def log_uniform(rng, low, high):
    return round(np.exp(rng.uniform(np.log(low), np.log(high))))


def sizes(rng, count, low=2, high=100):
    """One from each of `count` bands, so that every seed tries small and large."""
    edges = np.geomspace(low, high, count + 1)
    return [log_uniform(rng, *edges[k : k + 2]) for k in range(count)]


def random_matrix(rng, size):
    """From well mixed to sticky."""
    stay = rng.uniform(0, 0.95)
    return stay * np.eye(size) + (1 - stay) * rng.dirichlet(np.full(size, 2.0), size)


def random_path(rng, size, steps):
    return quantecon.MarkovChain(random_matrix(rng, size)).simulate(steps, 0, random_state=rng)


def random_names(rng, size):
    """Words of 5 to 12 letters, in the order in which every package lists them."""
    letters = list(string.ascii_lowercase)
    return sorted("".join(rng.choice(letters, rng.integers(5, 13))) for _ in range(size))


def counting(rng, size, steps, first):
    states = random_path(rng, size, steps) + first
    peers = {"deeptime": lambda: count_matrix(states, 1, sparse_return=False)[first:, first:]}
    return lambda: np.asarray(xlmarkov.mc_counts(states)), peers, 0


def text_cells(rng, size, steps):
    names = random_names(rng, size)
    # Each cell is its own string, as when a spreadsheet sends them.
    cells = [[word] for word in np.array(names)[random_path(rng, size, steps)].tolist()]

    def crosstab():
        days = pd.Series([word for [word] in cells])
        return pd.crosstab(days.to_numpy()[:-1], days.to_numpy()[1:], normalize="index")

    def by_pydtmc():
        return pydtmc.MarkovChain.fit_sequence("mle", names, [word for [word] in cells]).p

    def ours():
        return [row[1:] for row in xlmarkov.evaluate("MC_MLE", cells)[1:]]

    return ours, {"pandas": crosstab, "PyDTMC": by_pydtmc}, 1e-12


def shuffled_panel(rng, size, ids, periods):
    months = pd.date_range("2020-01-01", periods=periods, freq="MS")
    rows = rng.permutation(ids * periods)
    status = rng.choice(random_names(rng, size), len(rows))
    frame = pd.DataFrame({"id": rows // periods, "month": months[rows % periods], "status": status})

    def by_pandas():
        ordered = frame.sort_values(["id", "month"])
        following = ordered.groupby("id").status.shift(-1)
        return ordered.groupby(["status", following]).size().unstack(fill_value=0)

    return lambda: np.asarray(xlmarkov.mc_counts(frame, "id", "month")), {"pandas": by_pandas}, 0


def simulation(rng, size, steps):
    matrix = random_matrix(rng, size)

    def shares(path, first):
        sample = path[::100] - first
        return np.bincount(sample, minlength=size) / len(sample)

    peers = {"quantecon": lambda: shares(quantecon.MarkovChain(matrix).simulate(steps, 0), 0)}
    return lambda: shares(np.asarray(xlmarkov.mc_simulate(matrix, steps, 1)), 1), peers, 0.03


def stationary(rng, size):
    matrix = random_matrix(rng, size)
    peers = {"quantecon": lambda: quantecon.gth_solve(matrix)}
    return lambda: np.asarray(xlmarkov.mc_stationary(matrix)), peers, 1e-15


def multigrid(laplacian, values, solver):
    """pyamg's call for the NaNs among `values`. Building its system is not timed."""
    unknown = np.isnan(values)
    rows = scipy.sparse.csr_matrix(laplacian)[unknown]
    system, right = rows[:, unknown], -rows[:, ~unknown] @ values[~unknown]
    return lambda: solver(system).solve(right, tol=1e-11, maxiter=1000, accel="cg")


def grid(rng, height, width, obstacles):
    cells = np.full((height, width), np.nan)
    cells[0], cells[-1], cells[:, 0], cells[:, -1] = rng.random(4)
    for _ in range(obstacles):
        (row, column), (down, across) = rng.integers(cells.shape), rng.integers(1, 40, 2)
        cells[row : row + down, column : column + across] = rng.random()
    unknown = np.isnan(cells)
    peer = multigrid(pyamg.gallery.poisson(cells.shape), cells.ravel(), CLASSICAL)
    return lambda: np.asarray(xlmarkov.dirichlet_solve(cells))[unknown], {"pyamg": peer}, 1e-8


def lattice_edges(shape):
    nodes = np.arange(np.prod(shape)).reshape(shape)
    turned = [np.moveaxis(nodes, axis, 0) for axis in range(len(shape))]
    return np.hstack([[each[:-1].ravel(), each[1:].ravel()] for each in turned])


def scale_free_edges(rng, nodes, each):
    """Preferential attachment: a new node's edges go to random ends of earlier edges."""
    new = np.repeat(np.arange(1, nodes), each)
    ends = np.column_stack([new, np.zeros_like(new)]).ravel()
    copied = np.arange(len(ends))
    copied[2 * each + 1 :: 2] = rng.integers(2 * each * (new[each:] - 1))
    while (copied != copied[copied]).any():
        copied = copied[copied]
    return ends[copied].reshape(-1, 2).T


def network(rng, edges, spread, held, solvers):
    a, b = edges(rng)
    conductances, size = spread ** rng.random(len(a)), max(a.max(), b.max()) + 1
    listed = pd.DataFrame({"from": a, "to": b, "conductance": conductances})
    fixed = dict(zip(rng.choice(size, held, replace=False).tolist(), rng.random(held).tolist()))
    values = np.full(size, np.nan)
    values[list(fixed)] = list(fixed.values())
    links = scipy.sparse.coo_matrix((conductances, (a, b)), (size, size))
    laplacian = scipy.sparse.csgraph.laplacian(links + links.T)
    peers = {f"pyamg ({name})": multigrid(laplacian, values, how) for name, how in solvers.items()}
    unknown = np.isnan(values)
    return lambda: np.asarray(xlmarkov.net_voltage(listed, fixed))[unknown], peers, 1e-7


def networks(rng):
    """Each shape of about a million nodes, with the quickest of pyamg's methods for it."""
    height, (deep, high), each = (
        rng.integers(600, 1001),
        rng.integers(70, 121, 2),
        rng.integers(2, 5),
    )
    flat, solid = (height, 10**6 // height), (deep, high, 10**6 // (deep * high))
    smoothed = pyamg.smoothed_aggregation_solver
    # Smoothing the aggregates of a scale-free network makes its coarse levels dense.
    plain = partial(smoothed, smooth=None)
    yield (
        "lattice",
        flat,
        lambda _: lattice_edges(flat),
        {"classical": CLASSICAL, "smoothed": smoothed},
    )
    yield "3-D", solid, lambda _: lattice_edges(solid), {"smoothed": smoothed}
    yield (
        "scale-free",
        [f"{each} edges a node"],
        partial(scale_free_edges, nodes=10**6, each=each),
        {"plain": plain},
    )


def contests(rng):
    def drawn(job, *settings):
        # Its own stream, so that a case is the same whichever others are run.
        return partial(job, rng.spawn(1)[0], *settings)

    for size in sizes(rng, 4):
        steps, first = log_uniform(rng, 2e6, 2e7), rng.integers(2)
        case = f"{size} states from {first}, {steps:,} steps"
        yield "Counting integers", case, 12, drawn(counting, size, steps, first)
    for size in sizes(rng, 3):
        steps = log_uniform(rng, 3e5, 1e6)
        case = f"{size} states, {steps:,} cells"
        yield "MC_MLE on text cells", case, 3, drawn(text_cells, size, steps)
    for size in sizes(rng, 2):
        periods = log_uniform(rng, 6, 60)
        ids = log_uniform(rng, 3e5, 1e6) // periods
        case = f"{size} states, {ids:,} ids, {periods} months"
        yield "Counting a shuffled frame", case, 4, drawn(shuffled_panel, size, ids, periods)
    for size in sizes(rng, 4):
        steps = log_uniform(rng, 1e6, 1e7)
        yield "Simulation", f"{size} states, {steps:,} steps", 5, drawn(simulation, size, steps)
    for size in sizes(rng, 3, 1000, 2500):
        yield "Stationary distribution", f"{size:,} states", 15, drawn(stationary, size)
    for _ in range(3):
        height, obstacles = log_uniform(rng, 400, 1600), log_uniform(rng, 10, 300)
        width = log_uniform(rng, 5e5, 8e5) // height
        case = f"{height} x {width}, {obstacles} obstacles"
        yield "Grid with obstacles", case, 5, drawn(grid, height, width, obstacles)
    for name, shape, edges, solvers in networks(rng):
        spread, held = log_uniform(rng, 1, 100), log_uniform(rng, 2, 1000)
        case = f"{' x '.join(map(str, shape))}, conductances 1 to {spread}, {held} fixed nodes"
        yield f"Network, {name}", case, 2, drawn(network, edges, spread, held, solvers)
