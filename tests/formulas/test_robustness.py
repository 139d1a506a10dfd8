"""Whatever the input: a result or an InputError. And what must not matter does not."""

import numpy as np
import pandas as pd
import pytest
from fuzzing import pick, trial
from helpers import close, column, labelled, random_matrix, refused

import xlmarkov as xm
from xlmarkov import InputError, evaluate, samples
from xlmarkov.files import delimited, xlsx
from xlmarkov.formulas import CATALOGUE
from xlmarkov.hosts import notation
from xlmarkov.hosts.engine.syntax import parse
from xlmarkov.workbooks.builders import tour
from xlmarkov.workbooks.writer import workbook


def is_long_job(value):
    return type(value) is float and 1e5 < value < 1e9


@pytest.mark.parametrize("formula", CATALOGUE.values(), ids=CATALOGUE)
def test_spoiled_arguments(formula):
    rng = np.random.default_rng(list(formula.name.encode()))
    for given in (trial(rng, formula) for _ in range(100)):
        if any(map(is_long_job, given.values())):
            continue
        try:
            assert len({len(row) for row in evaluate(formula.name, **given)}) == 1
        except InputError as error:
            assert str(error).startswith(f"{formula.name}: ")
            assert len(str(error)) <= 255


PIECES = [
    *"()+-*/^,;:{}!=$.%'\" \t\n>", "p", "q", "1", "0", "2.5", "1e9", "1e999", "exp", "log", "sqrt",
    "poisson", "negbin", "geometric", "binomial", "MC_MLE(", "days", "A1", "A:A",
    "Chain", "stay", "²",
]  # fmt: skip
TOUR = workbook(tour.pages()[:1])
PARSERS = {
    "template": lambda text: xm.mc_fit([[5, 2], [3, 4]], [[f"1-({text})", text], ["q", "1-q"]]),
    "offspring": lambda text: xm.branch_extinction(pick_law(text)),
    "model block": lambda text: xm.hmm_loglik(
        [1], [[*samples.REGIMES[0][:-1], text], *samples.REGIMES[1:]]
    ),
    "magic": lambda text: notation.calculate(text, {"days": [1, 2, 1]}),
    "reference": lambda text: xlsx.stored_values(TOUR, "tour.xlsx", text),
    "sheet formula": parse,
    "csv": lambda text: xm.mc_counts(delimited.parse(text, "file")),
    "paste": lambda text: delimited.parse_pasted(text),
    "times": lambda text: xm.mc_counts([1, 2, 1], times=["2024-01-01", "2024-01-02", text]),
}


VALID = {
    "template": "p", "offspring": "2.50", "model block": "rate", "magic": "MC_MLE(days)",
    "reference": "A1:B2", "sheet formula": "1", "csv": "1\n2", "paste": "1", "times": "2024-01-03",
}  # fmt: skip


def pick_law(text):
    return f"{['poisson', 'negbin', 'geometric', 'binomial'][len(text) % 4]}({text})"


@pytest.mark.parametrize("name", PARSERS)
def test_parsers(name, trials=300):
    """Any other exception fails the test. So does a parser that takes or refuses everything."""
    rng, refusals = np.random.default_rng(0), 0
    PARSERS[name](VALID[name])
    for _ in range(trials):
        try:
            PARSERS[name]("".join(pick(rng, PIECES) for _ in range(rng.integers(1, 7))))
        except InputError:
            refusals += 1
    assert refusals or name == "sheet formula"  # That one is only rewritten.


@pytest.mark.parametrize("seed", range(5))
def test_relabelling_and_reordering_states_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    matrix, names = random_matrix(rng, 5), np.array(["雨", "Sun", "b 2", "b 10", "é"])
    rows, columns = rng.permutation(5), rng.permutation(5)
    shuffled = labelled(
        names[columns].tolist(), matrix[np.ix_(rows, columns)].tolist(), left=names[rows].tolist()
    )
    close(xm.mc_stationary(shuffled).to_pandas()[names], xm.mc_stationary(matrix))
    for formula in (xm.mc_passage, lambda given: xm.mc_power(given, 3)):
        close(formula(shuffled).to_pandas().loc[names, names], formula(matrix))
    path = np.asarray(xm.mc_simulate(matrix, 900, seed=seed))
    close(np.asarray(xm.mc_mle(names[path - 1])).sum(axis=1), 1)
    close(xm.mc_order(names[path - 1], 2)["BIC"], xm.mc_order(path, 2)["BIC"])
    close(xm.mc_test_order(names[path - 1])["G2"], xm.mc_test_order(path)["G2"])


@pytest.mark.parametrize(
    ("name", "arguments", "score"),
    [
        *(
            ("HMM_FIT", (3, family), "HMM_LOGLIK")
            for family in ("poisson", "normal", "gamma", "categorical", "mvnormal")
        ),
        *(("HSMM_FIT", (2, "poisson", stay), "HMM_LOGLIK") for stay in ("negbin", 9)),
        ("MTD_FIT", (3,), "MC_LOGLIK"),
        ("SMC_FIT", (40,), "MC_LOGLIK"),
    ],
)
def test_a_fit_rounded_to_four_decimals_still_reads(name, arguments, score):
    data = xm.hmm_simulate(samples.REGIMES, 300)["value"]
    data = data if score == "HMM_LOGLIK" and "categorical" not in arguments else data // 12
    model = evaluate(name, data, *arguments)
    rounded = [[round(c, 4) if isinstance(c, float) else c for c in row] for row in model]
    close(evaluate(score, data, rounded), evaluate(score, data, model), 0, 0.02)


def test_labels_and_numbers_as_typed_elsewhere():
    assert xm.mc_counts(["dry", "wet", "dry", "ｄｒｙ"])["dry", "dry"] == 1
    close(xm.mc_stationary([["０．５", "５０％"], [0.5, 0.5]]), [0.5, 0.5])
    refused("nearly the same", "MC_COUNTS", ["dry", "wet", "dry", "dry."])
    refused("nearly the same", "MC_COUNTS", [1, 2, 1], ["North", "North", "North."])
    refused(
        "nearly the same",
        "MC_STATIONARY",
        labelled(["a", "in arrears"], [[0.5, 0.5]] * 2, left=["a", "in  arrears"]),
    )
    assert delimited.parse("```csv\n1,2\n3,4\n```\n", "file") == [["1", "2"], ["3", "4"]]
    assert len(xm.mc_counts([*samples.ONEGIN, ["Provisional", None, None]])) == 2
    fit = xm.immigration_fit(column([1, 0, 1, 2, 2, 3, 1]), level=1e-9)
    assert fit["lower"] <= fit["survival"] <= fit["upper"]


@pytest.mark.parametrize("spoiled", ["12x", "1O", "1,234", "<5", "n/a", "-"])
def test_a_mistyped_first_number_is_not_a_heading(spoiled):
    cause = "not a number|decimal comma"
    for top in ([spoiled], ["count", spoiled]):
        refused(cause, "HMM_LOGLIK", column([*top, 3, 4]), samples.REGIMES)
    refused(cause, "MC_FORECAST", [[0.5, 0.5]] * 2, column([spoiled, 1, 2]), 1)
    refused(cause, "MC_FORECAST", [[0.5, 0.5]] * 2, [["x", spoiled], [2, 1]], 1)


def test_first_rows_that_are_data_are_kept():
    counts = xm.mc_counts(["path", "a > b", "b > a > b", "b"], layout="paths")
    close(counts, [[0, 2], [1, 0]])
    close(xm.mc_counts(["a > c", "b > a", "a > b"], layout="paths")["a", "c"], 1)
    refused("dyr", "MC_MERGE", labelled(["dry", "wet"], [[1, 2]] * 2), [["dyr", "x"], ["wet", "y"]])
    shares = [[70, 30], [55, 45], [48, 52], [44, 56]]
    months = [[month, *row] for month, row in zip(["Jan", "Feb", "Mar", "Apr"], shares)]
    assert evaluate("MC_FROM_TOTALS", months) == evaluate("MC_FROM_TOTALS", shares)


def test_pandas_periods_are_times():
    months = pd.period_range("2024-01", periods=5, freq="M").delete(2)
    close(xm.mc_counts(["a", "b", "b", "a"], times=months), [[0, 1], [1, 0]])


def test_rows_that_mix_percent_and_fractions_say_so():
    refused("Some rows are in percent", "MC_STATIONARY", [[90, 10], [0.5, 0.5]])
