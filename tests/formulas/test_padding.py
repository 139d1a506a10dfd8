import numpy as np
from helpers import refused

import xlmarkov as xm
from xlmarkov import samples


def test_a_result_keeps_its_cells_and_still_reads():
    hits = xm.evaluate("MC_HIT", samples.CUSTOMERS, "loyal")
    in_sheet = [[{"inf": "#NUM!", "nan": "#N/A"}.get(str(c), c) for c in row] for row in hits]
    for result in (hits, in_sheet, xm.mc_hit(samples.CUSTOMERS, "loyal")):
        np.testing.assert_equal(
            xm.mc_pad(result, 6, 5).cells, [*([*r, ""] for r in hits), [""] * 5]
        )
    assert xm.mc_pad([["007", "1-5"]], 1, 2).cells == [["007", "1-5"]]
    roomy = xm.mc_pad(samples.WEATHER, 9, 9).cells
    assert xm.evaluate("MC_STATIONARY", roomy) == xm.evaluate("MC_STATIONARY", samples.WEATHER)


def test_a_stack_and_empty_edges_fit():
    stack = xm.mc_stress(samples.GRADES, [-1, 1], 0.1)
    assert xm.mc_pad(stack, 8, 4).cells == stack.cells
    assert xm.mc_pad([[1, "", ""], ["", "", ""]], 1, 2).cells == [[1, ""]]


def test_a_result_is_never_cut():
    refused("3 rows and 3 columns, but room for 9 and 2", "MC_PAD", samples.WEATHER, 9, 2)
