import numpy as np
import pandas as pd
import pytest
from helpers import body, case, close, labelled, listing, refused, report, values

import xlmarkov as xm
from xlmarkov.formulas import samples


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
