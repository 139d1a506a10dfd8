from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from helpers import body, case, close, labelled, listing, refused, report, solve_exactly, values

import xlmarkov as xm
from xlmarkov import samples
from xlmarkov.core.grids import approximate, laplacian, networks
from xlmarkov.core.grids.networks import Network


def test_wheatstone_bridge():
    given, expected = case("wheatstone")
    resistances = [
        ["From", "To", "Resistance (ohm)"],
        *([a, b, 1 / c] for a, b, c in samples.BRIDGE[1:]),
    ]
    for network in (labelled(given["nodes"], given["conductance"]), samples.BRIDGE, resistances):
        close(values("NET_VOLTAGE", network, given["fixed"]), expected["voltage"])
        close(body("NET_CHAIN", network), expected["P"])
        currents = listing("NET_CURRENT", network, given["fixed"])
        close(currents["current"], np.array(expected["current"])[np.triu(given["conductance"]) > 0])
        found = report("NET_RESISTANCE", network, "a", "b")
        close(
            list(found.values()),
            [
                1 / expected["effective_conductance"],
                expected["escape_probability"],
                expected["commute_time"],
            ],
        )
    close(xm.mc_stationary(xm.net_chain(network)), expected["stationary"])


def edge_list(a, b, conductance):
    return pd.DataFrame({"from": a, "to": b, "conductance": conductance})


def test_a_long_chain_of_very_unequal_resistors():
    resistances = 10 ** np.random.default_rng(0).uniform(-12, 12, 100_000)
    chain = edge_list(np.arange(100_000), np.arange(100_000) + 1, 1 / resistances)
    close(xm.net_resistance(chain, 0, 100_000)["resistance"], resistances.sum(), 1e-12)


@pytest.mark.parametrize("kind", ["lattice", "random"])
def test_currents_balance_on_100_000_edges(kind):
    rng, nodes = np.random.default_rng(0), np.arange(224**2).reshape(224, 224)
    a, b = np.append(nodes[1:], nodes[:, 1:]), np.append(nodes[:-1], nodes[:, :-1])
    if kind == "random":
        a, b = rng.integers(20_000, size=(2, 100_000))
    current = xm.net_current(edge_list(a, b, rng.uniform(0.1, 10, len(a))), {0: 1, 19_999: 0})[
        "current"
    ]
    net = np.bincount(a, current, nodes.size) - np.bincount(b, current, nodes.size)
    assert net[0] > 0.1
    close(np.delete(net, [0, 19_999]), 0, atol=1e-10)


def cubic_lattice(side):
    nodes = np.arange(side**3).reshape(side, side, side)
    turned = np.array([np.moveaxis(nodes, axis, 0) for axis in range(3)])
    return turned[:, :-1].ravel(), turned[:, 1:].ravel()


def scale_free(size, rng):
    """Each new node joins three others, chosen in proportion to their edges."""
    ends = [0, 1]
    for node in range(2, size):
        for pick in rng.integers(len(ends), size=3):
            ends += [ends[pick], node]
    return np.array(ends[::2]), np.array(ends[1::2])


@pytest.fixture
def iterating(monkeypatch):
    """Calling it sends even a small network to the solver of large ones."""

    def switch():
        monkeypatch.setattr(networks, "_DENSE_AT_ONCE", np.inf)
        monkeypatch.setattr(networks, "_DENSE_AT_MOST", 0)

    return switch


def test_voltage_falls_evenly_through_a_cube():
    layers = np.arange(30**3) // 30**2
    faces = {node: layer for node, layer in enumerate(layers.tolist()) if layer in (0, 29)}
    close(xm.net_voltage(edge_list(*cubic_lattice(30), 1.0), faces), layers, 1e-12)


@pytest.mark.parametrize("spread", [1, 1e6, 1e15])
@pytest.mark.parametrize("weak", ["anywhere", "cut"])
@pytest.mark.parametrize("shape", ["lattice", "scale-free"])
def test_iteration_agrees_with_elimination(shape, weak, spread, iterating):
    rng = np.random.default_rng(0)
    a, b = cubic_lattice(10) if shape == "lattice" else scale_free(1000, rng)
    weakness = rng.random(len(a)) if weak == "anywhere" else (a < 200) != (b < 200)
    network = edge_list(a, b, spread ** -weakness.astype(float))

    def answers():
        voltages = xm.net_voltage(network, {0: 1, 999: 0})
        return [*np.asarray(voltages), xm.net_resistance(network, 0, 999)["resistance"]]

    exact = answers()
    iterating()
    found = answers()
    close(found, exact, 1e-10, 1e-12 / spread)
    assert found == answers()


def awkward(shape, rng):
    a, b = cubic_lattice(11)
    if shape == "dumbbell":  # Sweeps alone would never balance its two ends.
        a, b = (np.append(ends, ends + 700) for ends in scale_free(700, rng))
        return np.append(a, 699), np.append(b, 700)
    if shape == "grounded":  # No node needs a coarser level.
        return np.append(a, np.repeat(np.arange(1, 1331), 30)), np.append(b, [0, 1330] * 19_950)
    if shape == "islands":  # Each soon becomes one node with no links.
        a, b = (np.add.outer(1 + 8 * np.arange(150), ends).ravel() for ends in cubic_lattice(2))
        firsts = 1 + 8 * np.arange(150)
        return np.r_[a, firsts, firsts + 7], np.r_[b, [0] * 150, [1330] * 150]
    return a, b


@pytest.mark.parametrize("spread", [1, 1e6])
@pytest.mark.parametrize("shape", ["cube", "dumbbell", "grounded", "islands"])
def test_multigrid_alone_agrees_with_elimination(shape, spread, iterating, monkeypatch):
    rng = np.random.default_rng(0)
    a, b = awkward(shape, rng)
    network = edge_list(a, b, spread ** rng.random(len(a)))
    exact = xm.net_voltage(network, {0: 1, 1330: 0})
    iterating()
    monkeypatch.delattr(approximate, "preconditioner")
    close(xm.net_voltage(network, {0: 1, 1330: 0}), exact, 1e-12, 1e-13 / spread)


def test_a_network_that_multigrid_does_not_settle_is_still_solved(iterating, monkeypatch):
    network = edge_list(*cubic_lattice(10), 1.0)
    exact = xm.net_voltage(network, {0: 1, 999: 0})
    iterating()
    monkeypatch.setattr(laplacian, "_MOST_CYCLES", 8)
    close(xm.net_voltage(network, {0: 1, 999: 0}), exact, 1e-12)


def test_loops_count_once_and_edges_that_do_not_conduct_join_nothing():
    network = edge_list([1, 1, 2, 3], [1, 2, 3, 4], [2.0, 1, 1, 0])
    close(list(report("NET_RESISTANCE", network, 1, 3).values()), [2, 1 / 6, 12])
    close(values("NET_VOLTAGE", network, {1: 1, 3: 0}), [1, 0.5, 0, None])
    close(np.asarray(xm.net_chain(network))[0], [2 / 3, 1 / 3, 0, 0])
    close(values("NET_VOLTAGE", network, {1: 1, 2: 5, 3: 0, 4: 2}), [1, 5, 0, 2])


def test_iteration_refuses_what_it_cannot_resolve(iterating):
    a, b = cubic_lattice(10)
    network = edge_list(a, b, 10.0 ** (60 * (np.random.default_rng(0).random(len(a)) < 0.3)))
    iterating()
    refused("such different sizes", "NET_RESISTANCE", network, 0, 999)
    close(xm.net_voltage(network, {0: 2, 999: 2}), 2)


def test_too_many_edges():
    refused("rows is past the limit", "NET_VOLTAGE", np.broadcast_to(1.0, (6_000_001, 3)), {1: 1})


def test_parallel_edges_and_islands():
    network = [
        ["from", "to", "resistance"],
        ["a", "b", 2],
        ["B ", "a", 2],
        [None] * 3,
        ["c", "d", 1],
    ]
    refused("differ only in case", "NET_CHAIN", network)
    network[2][0] = "b "
    close(list(report("NET_RESISTANCE", network, "a", "b").values()), [1, 1, 2])
    close(values("NET_VOLTAGE", network, [["a", 3]]), [3, 3, None, None])
    refused("disconnected", "NET_RESISTANCE", network, "a", "c")
    refused("third column", "NET_CHAIN", [["from", "to", "weight"], *network[1:]])
    refused("symmetric", "NET_CHAIN", [[0, 1], [2, 0]])


@pytest.mark.parametrize("seed", range(12))
def test_currents_through_near_perfect_conductors_equal_exact_fractions(seed):
    rng, size = np.random.default_rng(seed), 9
    pairs = [*pairwise(range(size)), *(rng.choice(size, 2, False).tolist() for _ in range(seed))]
    edges = [(a, b, 10.0 ** rng.choice([-9, -3, 0, 6, 15]) * rng.uniform(1, 2)) for a, b in pairs]
    fixed = {0: 5, size - 1: 2, 4: 5} if seed % 2 else {0: 5, size - 1: 2}
    system = [[Fraction(0)] * size for _ in range(size)]
    for a, b, conductance in edges:
        for node, other in ((a, b), (b, a)):
            system[node][node] += Fraction(conductance)
            system[node][other] -= Fraction(conductance)
    for node in fixed:
        system[node] = [int(k == node) for k in range(size)]
    voltages = solve_exactly(system, [fixed.get(node, 0) for node in range(size)])
    exact = [float(Fraction(g) * (voltages[a] - voltages[b])) for a, b, g in edges]
    found = xm.net_current([["from", "to", "conductance"], *edges], fixed)["current"]
    close(found, exact, 0, 1e-10 * max(map(abs, exact)))


def test_a_long_line_carries_one_current_and_is_solved_twice(monkeypatch):
    conductances, passes = np.random.default_rng(0).uniform(1, 3, size := 100_000), []
    solve = Network._ohms_law
    monkeypatch.setattr(Network, "_ohms_law", lambda *given: passes.append(1) or solve(*given))
    line = {"from": np.arange(size), "to": np.arange(size) + 1, "conductance": conductances}
    found = xm.net_current(pd.DataFrame(line), {0: 1, size: 0})["current"]
    close(found, np.full(size, 1 / (1 / conductances).sum()), 1e-11, 0)
    assert len(passes) == 2
