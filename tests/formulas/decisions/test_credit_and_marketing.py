import numpy as np
import pytest
from helpers import close, data_rows, labelled, listing, random_matrix, refused
from scipy import stats

import xlmarkov as xm
from xlmarkov import samples


def sp_one_year():
    top, *rows = data_rows("sp_1981_2016_percent.csv")
    return xm.mc_normalize([top[1:], *(row[1:] for row in rows if row[0] == "1")], "NR")


@pytest.mark.parametrize("layers", [1, 3, 9])
def test_curves_equal_products_of_stopped_matrices(layers):
    rng = np.random.default_rng(layers)
    stack = [random_matrix(rng, 5) for _ in range(layers)]
    product, expected = np.eye(5), []
    for step in range(6):
        stopped = stack[min(step, layers - 1)].copy()
        stopped[[1, 4]] = np.eye(5)[[1, 4]]
        product = product @ stopped
        expected.append(product[[0, 2, 3]][:, [1, 4]].sum(axis=1))
    found = xm.mc_curves(stack, [2, 5], 6)
    assert found.top == ["step", 1, 3, 4]
    close(found.values[:, 1:], expected)
    close(xm.mc_curves(stack, [2, 5], 6, "marginal").values[:, 1:].cumsum(axis=0), expected)


def test_curves_of_rates_and_of_stays():
    by_year = [xm.mc_from_generator(samples.ILLNESS_RATES, t)["ill", "dead"] for t in (1, 2, 3)]
    close(xm.mc_curves(samples.ILLNESS_RATES, "dead", 3)["ill"], by_year)
    block = xm.smc_fit(samples.DAYS, 6)
    close(
        xm.mc_curves(block, "wet", 5)["dry"],
        xm.mc_hit_times(block, "dry", "wet", 5)["cumulative"][1:],
    )


def test_rest_serves_in_any_matrix():
    typed = labelled("ABD", [["rest", 0.073, 0.002], [0.051, "C", 0.058]], left="AB")
    close(xm.mc_curves(typed, "D", 4), xm.mc_curves(samples.GRADES, "D", 4))


def test_the_stressed_default_chance_of_bbb():
    matrix = sp_one_year()
    close(matrix["BBB", "D"], 0.00192, 0, 5e-6)
    close(xm.mc_stress(matrix, -1.5, 0.12)["BBB", "D"], 0.005735, 0, 5e-7)
    close(xm.mc_stress(matrix, -1.5, 0), matrix)


def test_stressed_matrices_average_to_the_matrix():
    points, weights = np.polynomial.hermite_e.hermegauss(30)
    layers = np.array(xm.mc_stress(samples.GRADES, points, 0.2).layers)
    close(layers.sum(axis=2), 1, 1e-14)
    close(np.average(layers, 0, weights), xm.mc_normalize(samples.GRADES))


def test_tiny_chances_keep_their_digits_at_both_ends():
    matrix = [[1, 0, 0], [1e-20, 1, 1e-30], [0, 0, 1]]
    found = np.asarray(xm.mc_stress(matrix, -1, 0.36))[1]
    close(
        found[[0, 2]],
        stats.norm.cdf((stats.norm.ppf([1e-20, 1e-30]) - np.array([0.6, -0.6])) / 0.8),
        atol=0,
    )


def test_a_column_of_z_is_a_chain_that_varies():
    stack = xm.mc_stress(samples.GRADES, [["z"], [-2], [1]], 0.12)
    bad, good = (np.asarray(xm.mc_stress(samples.GRADES, z, 0.12)) for z in (-2, 1))
    close(xm.mc_curves(stack.cells, "D", 3)["A"][-1], (bad @ good @ good)[0, 2])


def test_a_matrix_out_of_order_is_refused():
    frame = sp_one_year().to_pandas()
    alphabetical = sorted(frame.index)
    refused('"A" comes before "AA"', "MC_STRESS", frame.loc[alphabetical, alphabetical], -1, 0.1)
    refused("different orders", "MC_STRESS", frame[alphabetical].iloc[:-1], -1, 0.1)
    as_text = labelled(["R1", "R10", "R2"], [[0.5, 0.25, 0.25]] * 3)
    refused("neither rise nor fall", "MC_STRESS", as_text, -1, 0.1)
    rows = [[1, 0, 0], [0.2, 0.7, 0.1], [0.01, 0.09, 0.9]]
    refused("not last", "MC_STRESS", labelled(["bad", "late", "good"], rows), -1, 0.1)
    rows = [[0.7, 0.1, 0.2], [0.09, 0.9, 0.01]]
    late_first = labelled(["arrears", "current", "lost"], rows, left=["arrears", "current"])
    refused("riskiest", "MC_STRESS", late_first, -1, 0.1)
    refused("MC_NORMALIZE", "MC_STRESS", labelled(["A", "D", "NR"], [[0.9, 0.05, 0.05]]), -1, 0.1)


def test_revenue_and_touches_of_the_published_paths():
    headings = {"conversions": "total_conversions", "nulls": "total_null"}
    found = xm.mc_removal(
        data_rows("attribution_paths.csv"), **headings, values="total_conversion_value"
    ).to_pandas()
    alpha = found.set_index("channel").loc["alpha"]
    close(alpha[["first_touch", "last_touch", "linear"]], [6308, 8447, 7574.7], 0, 0.05)
    close(alpha[["conversions", "value"]], [5357, 18_643], 0.02)  # The package simulates.


def test_revenue_by_hand():
    paths = ["start > ad > mail > ad", "mail", "start > conv"]
    found = listing("MC_REMOVAL", paths, [2, 1, 1], [0, 1, 0], values=[10, 30, 5])
    # From ad, half convert at 5 and half go to mail. From mail, half go to ad; 1/4 convert at 30.
    lost = np.array([9 - (0.4 * 7.5 + 1), 9 - (0.4 * 2.5 + 1)])
    close(found["value"], 45 * lost / lost.sum())
    close(
        [found[k] for k in ("first_touch", "last_touch", "linear")],
        [[2, 1], [2, 1], [4 / 3, 5 / 3]],
    )
    refused("not one plain step", "MC_REMOVAL", ["a \u00d7 2 > b", "b"], [1, 1])
    refused("revenue with no conversion", "MC_REMOVAL", ["a", "b"], [1, 0], [1, 1], values=[1, 2])
