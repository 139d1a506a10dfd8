from decimal import Decimal, localcontext

import numpy as np
import pytest
from helpers import body, case, close, listing, number, refused, report
from scipy import stats

import xlmarkov as xm
from xlmarkov.cells.records.populations import read_moves
from xlmarkov.cells.source import Source


def test_poisson_extinction():
    given, expected = case("poisson_extinction")
    for mean, major, threshold in zip(given["m"], *expected.values()):
        close(1 - number("BRANCH_EXTINCTION", f"Poisson( {mean} )"), major)
        close(number("BRANCH_EXTINCTION", f"poisson({mean})", vaccinated=threshold), 1)


def test_extinction_at_the_extremes():
    with localcontext(prec=60):
        mean, survival = Decimal("1.000001"), Decimal("3e-6")
        for _ in range(30):
            rest = (-mean * survival).exp()
            survival -= (1 - rest - survival) / (mean * rest - 1)
    close(1 - xm.branch_extinction("poisson(1.000001)"), float(survival), 1e-9, 0)
    close(xm.branch_extinction("poisson(50)"), np.exp(-50), 1e-12, 0)
    assert xm.branch_extinction([0, 1]) == xm.branch_extinction("binomial(2, 1)") == 0
    assert xm.branch_extinction([0.5, 0, 0.5]) == xm.branch_extinction("negbin(1; 0,2)") == 1
    close(xm.branch_extinction([0, 0, 1], vaccinated=0.25, ancestors=2), 1 / 9)
    assert listing("BRANCH_MOMENTS", "poisson(1)", 3)["variance"] == [0, 1, 2, 3]


def test_generations():
    given, expected = case("branching_generations")
    law = given["offspring_pmf"]
    found = listing("BRANCH_MOMENTS", law, 4)
    close(
        [found[key][1:] for key in ("extinct", "mean", "variance")],
        [expected[key] for key in ("extinct_by", "mean", "variance")],
    )
    close(listing("BRANCH_LAW", law, 2)["probability"], expected["pmf_generation_2"])
    close(
        [xm.branch_extinction(law), xm.branch_extinction(xm.branch_law(law, 1), 3)],
        [0.5, expected["extinct_by"][2]],
    )
    _, expected = case("modified_geometric")
    close(xm.branch_law("geometric(1.02, 1.5)", 5)["probability"][:5], expected["pmf_Zt_0_to_4"])
    close(xm.branch_extinction("geometric(1.02,1.5)"), expected["extinction"])
    close(xm.branch_moments("geometric(1.02, 1.5)", 1)["variance"][1], expected["variance"])


@pytest.mark.parametrize(
    "law",
    ["poisson(1)", "binomial(3, 0.45)", "negbin(1.5, 0.2)", "geometric(2, 1)", [0.2, 0.5, 0, 0.3]],
)
def test_laws_agree_with_moments_and_simulation(law):
    chances, moments = xm.branch_law(law, 4, 2)["probability"], xm.branch_moments(law, 4, 2)
    sizes = np.arange(len(chances))
    close(
        [chances.sum(), chances @ sizes, np.cov(sizes, aweights=chances, ddof=0)],
        [1, moments["mean"][4], moments["variance"][4]],
    )
    drawn = np.asarray(xm.branch_simulate(law, 4, 2, 40_000))[4]
    close(np.cumsum(np.bincount(drawn, minlength=len(sizes))) / 40_000, np.cumsum(chances), 0, 0.01)


def test_smallpox():
    given, expected = case("vila_guarani_mean")
    sizes = given["generation_sizes"]
    found = report("BRANCH_FIT", sizes)
    close(
        [found[key] for key in ("mean", "se", "variance", "vaccination_threshold")],
        [
            expected[key]
            for key in ("m", "se_m", "variance_divisor_n_minus_1", "vaccination_fraction")
        ],
    )
    _, expected = case("vila_guarani_environment")
    for variance, wanted in ((4.18, expected), (None, expected["with_moment_variance"])):
        found = listing("BRANCH_RESIDUALS", sizes, variance)
        close([found["se"], found["residual"]], [wanted["se"], wanted["residuals"]])
    _, expected = case("vila_guarani_npmle")
    for restarts, key in ((1, "em_from_uniform_start"), (None, "best_found")):
        chances = listing("BRANCH_OFFSPRING", sizes, restarts)["probability"]
        close(chances, [expected[key]["pmf"].get(str(k), 0) for k in range(25)], 1e-6)


def test_bad_populations():
    refused('row 3: "2" follows a generation of 0', "BRANCH_FIT", [1, 0, 2])
    refused("sums to 0.9", "BRANCH_EXTINCTION", [0.4, 0.5])
    refused("is not a distribution", "BRANCH_EXTINCTION", "normal(1)")
    refused("at most 1 \\+ 1/h", "BRANCH_EXTINCTION", "geometric(3, 1)")
    refused("past the limit", "BRANCH_SIMULATE", [0, 0, 1], 80)
    refused("past the limit", "BRANCH_LAW", "poisson(3)", 40)


def test_age_of_a_mutation():
    _, expected = case("yanomama_age")
    level, growing = (report("BRANCH_AGE", 875, mean, 1.5) for mean in (1, 1.02))
    close(
        [level["age"], *growing.values()],
        [*expected["age"], *expected["exact95_m1p02"], *expected["asymptotic95_m1p02"]],
    )
    close(
        [level["lower"], level["upper"]],
        [report("BRANCH_AGE", 875, 1 + 1e-13, 1.5)[k] for k in ("lower", "upper")],
    )
    assert report("BRANCH_AGE", 875, 0.9, 1.5)["age"] == np.inf
    for mean in (1, 1.02):
        law = xm.branch_law(f"geometric({mean}, 1.5)", 5)["probability"]
        close(body("BRANCH_AGE_LOGLIK", 3, mean, 5, 1.5), np.log(law[3] / (1 - law[0])))


def test_furth_pedestrians():
    given, expected = case("furth_mle")
    found = report("IMMIGRATION_FIT", given["counts"])
    close(
        [found[key] for key in ("survival", "mean", "arrivals", "aftereffect", "loglik")],
        [expected[key] for key in ("m", "mu", "immigration_rate", "aftereffect", "loglik")],
    )
    close(
        body("IMMIGRATION_MATRIX", expected["mu"], expected["m"], 8)[:3], expected["P_rows_0_to_2"]
    )
    close(
        body("IMMIGRATION_LOGLIK", given["counts"], expected["mu"], expected["m"]),
        expected["loglik"],
    )
    _, limits = case("furth_interval")
    close([found["lower"], found["upper"]], limits["m_profile95"])
    cut = found["loglik"] - stats.chi2.ppf(0.95, 2) / 2
    close(
        read_moves(Source(given["counts"])).profile_limits(found["survival"], cut),
        limits["m_joint95_projection"],
    )


def test_residual_test():
    given, expected = case("residual_test_small")
    close(
        list(report("IMMIGRATION_TEST", given["series"]).values()),
        [expected["T"], 1, expected["p"]],
    )


def test_immigration_recovers_simulated_counts_and_the_boundaries():
    counts = xm.branch_simulate("binomial(1, 0.7)", 3000, 1000, immigration=300)
    found = xm.immigration_fit(counts, level=0.999)
    assert found["lower"] < 0.7 < found["upper"] < found["lower"] + 0.12
    assert xm.immigration_fit([0, 4, 0, 5, 0, 3, 1, 4])["survival"] == 0
    assert xm.immigration_fit([1, 2, 3, 4, 5, 6])["survival"] == 1
    assert xm.immigration_fit([3, 2, 1, 1, 0, 0])["arrivals"] == 0
