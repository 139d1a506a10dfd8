"""True nulls for the tests of a chain. A trial gives `p`, then the report's other p-values."""

import numba
import numpy as np

import xlmarkov as xm
from benchmarks.calibration.cases import Case

P_VALUES = ("p", "p_G2", "p_X2", "p_simulated", "p_one_sided", "p_one_sided_simulated")


def even(size):
    return np.full((size, size), 1 / size)


def alike(law):
    return np.tile(np.divide(law, np.sum(law)), (len(law), 1))


def zipf(size):
    return alike(1 / np.arange(1, size + 1))


def sticky(size, stay):
    return np.where(np.eye(size), stay, (1 - stay) / (size - 1))


def scaled(weights):
    return weights / weights.sum(axis=1, keepdims=True)


def no_repeats(matrix):
    return scaled(matrix * (1 - np.eye(len(matrix))))


def ladder(size, stay):
    steps = np.eye(size, k=1) + np.eye(size, k=-1)
    return stay * np.eye(size) + (1 - stay) * scaled(steps)


def stationary(matrix):
    return np.linalg.solve((np.eye(len(matrix)) - matrix + 1).T, np.ones(len(matrix)))


@numba.njit
def _walk(cumulative, starts, uniforms):
    paths = np.empty(uniforms.shape, np.int64)
    for k, state in enumerate(starts):
        for t in range(paths.shape[1]):
            paths[k, t] = state
            state = min(np.searchsorted(cumulative[state], uniforms[k, t]), len(cumulative) - 1)
    return paths


def paths(rng, matrix, steps, count=1, start=None):
    """One to a row, from the stationary law unless a start is given."""
    if start is None:
        starts = rng.choice(len(matrix), count, p=stationary(matrix))
    else:
        starts = np.full(count, start)
    return _walk(matrix.cumsum(axis=1), starts, rng.random((count, steps)))


def sequences(matrix, steps, count=1, start=None, until=None):
    """Draws the arguments that give the data. A sequence stops once it enters `until`."""

    def draw(rng):
        drawn = paths(rng, matrix, steps, count, start)
        if count == 1:
            return {"data": drawn[0] + 1}
        kept = np.cumsum(drawn == until, axis=1) <= 1
        return {"data": drawn[kept] + 1, "ids": np.nonzero(kept)[0]}

    return draw


def table(matrix, totals):
    return lambda rng: {"data": rng.multinomial(totals, matrix, len(matrix))}


def counted(matrix, steps, count=1, each=1):
    """Stacked count tables, each of that many paths."""

    def draw(rng):
        drawn, tables = paths(rng, matrix, steps, count * each), np.zeros((count, *matrix.shape))
        np.add.at(
            tables, (np.arange(count * each)[:, None] % count, drawn[:, :-1], drawn[:, 1:]), 1
        )
        return {"data": stacked(tables) if count > 1 else tables[0]}

    return draw


def stacked(tables):
    return [row for each in tables for row in labelled(each.tolist())]


def labelled(rows):
    states = range(1, len(rows) + 1)
    return [["from \\ to", *states], *([state, *row] for state, row in zip(states, rows))]


def having(draw, **arguments):
    """Further arguments, which may be functions of the data's."""

    def drawn(rng):
        given = draw(rng)
        return given | {k: v(given) if callable(v) else v for k, v in arguments.items()}

    return drawn


def windows(matrix, length, count, records=1, fit=True, **more):
    """Windows cut from some records, and the true matrix or the one fitted to those records."""

    def draw(rng):
        drawn = paths(rng, matrix, length * count // records, records)
        visits = (drawn == 0).reshape(-1, length).sum(axis=1)
        moves = np.zeros(matrix.shape)
        np.add.at(moves, (drawn[:, :-1], drawn[:, 1:]), 1)
        with np.errstate(invalid="ignore"):
            given = scaled(moves) if fit else matrix
        return {
            "matrix": given,
            "targets": 1,
            "n": length,
            "observed": np.bincount(visits, minlength=length + 1),
            "fitted": fit * (matrix.size - len(matrix)),
        } | more

    return draw


def cases(formula, *settings):
    def trial_of(draw):
        def trial(rng):
            found = dict(xm.evaluate(formula, **draw(rng)))
            return [found.get(name, np.nan) for name in P_VALUES]

        return trial

    return [
        Case(formula, "size", text, trial_of(draw), *trials) for text, draw, *trials in settings
    ]


def fit(draw, matrix, *sizes, **options):
    return having(draw(matrix, *sizes, **options), model=labelled(matrix.tolist()))


def each_id(given):
    return given["ids"]


MEMORY = np.array([[0.6, 0.3, 0.1], [0.6, 0.3, 0.1], [0.2, 0.3, 0.5]])
RARE = np.array([[0.7, 0.2999, 0.0001], [0.4, 0.5999, 0.0001], [0.3, 0.3, 0.4]])
CHURN = np.array([[0.6, 0.25, 0.15], [0.2, 0.5, 0.3], [0, 0, 1]])
WEATHER = np.array([[0.602, 0.398], [0.166, 0.834]])
SYMMETRIC = labelled([["1-p", "p"], ["p", "1-p"]])
TWO_RATES = labelled([["1-p", "p"], ["q", "1-q"]])
STAYING = labelled([["1-7*p" if i == j else "p" for j in range(8)] for i in range(8)])
NEIGHBOURS = (ladder(8, 0) > 0) + np.eye(8)

CASES = [
    *cases(
        "MC_TEST_INDEPENDENCE",
        ("2 states, 15 steps", sequences(even(2), 15)),
        ("2 states, 60 steps", sequences(even(2), 60)),
        ("2 states, 250 steps", sequences(even(2), 250)),
        ("40 states, 9,000 steps", sequences(even(40), 9000), 400, 100),
        ("100 skewed states, 500 steps", having(sequences(zipf(100), 500), allowed="all"), 400),
        ("a rare state, 100,000 steps", sequences(alike([6000, 4000, 3]), 100_000), 400),
        ("5 states, 100 ids of 3 steps", sequences(zipf(5), 3, 100)),
        ("table, 2 states, 12 moves a row", table(even(2), 12), 1000, 300),
        ("table, 30 skewed states, 300 moves a row", table(zipf(30), 300), 300),
        ("table, 10 states, 15,000 moves a row", table(even(10), 15_000)),
        ("no repeats, 4 states, 25 steps", sequences(no_repeats(zipf(4)), 25)),
        ("no repeats, 4 states, 90 steps", sequences(no_repeats(zipf(4)), 90), 500),
        ("no repeats, 12 states, 400 steps", sequences(no_repeats(zipf(12)), 400), 300),
        (
            "no repeats, table with a rare state",
            table(no_repeats(alike([900, 600, 500, 1])), [9000, 7000, 6000, 12]),
            400,
        ),
        (
            "moves to neighbours only, 200 steps",
            having(
                sequences(scaled(NEIGHBOURS), 200),
                allowed=labelled(NEIGHBOURS.tolist()),
                states=list(range(1, 9)),
            ),
            300,
        ),
    ),
    *cases(
        "MC_TEST_FIT",
        ("matrix, 3 states, 15 steps", fit(sequences, MEMORY, 15)),
        ("matrix, 30 states, 6,000 steps", fit(sequences, even(30), 6000), 300, 60),
        ("matrix, 50 sticky states, 1,000 steps", fit(sequences, sticky(50, 0.9), 1000), 400),
        ("matrix, a rare move, 50,000 steps", fit(sequences, RARE, 50_000), 300),
        ("matrix, 20 ids until absorbed", fit(sequences, CHURN, 12, 20, start=0, until=2)),
        ("matrix, table, 8 moves a row", fit(table, MEMORY, 8)),
        ("matrix, table of one sticky path", fit(counted, ladder(60, 0.8), 600), 400),
        ("matrix, table of 30 sticky paths", fit(counted, sticky(30, 0.8), 10, 1, 30), 200),
        ("matrix, table of 40 paths of 4 steps", fit(counted, sticky(30, 0.7), 4, 1, 40), 400),
        ("template, 20 steps", having(sequences(sticky(2, 0.8), 20), model=SYMMETRIC), 400),
        (
            "template near its boundary, 100 steps",
            having(sequences(sticky(2, 0.97), 100), model=SYMMETRIC),
            400,
        ),
        (
            "template, 8 states, 300 steps",
            having(sequences(sticky(8, 0.5), 300), model=STAYING),
            300,
        ),
        (
            "template within another, 40 steps",
            having(sequences(sticky(2, 0.8), 40), model=SYMMETRIC, within=TWO_RATES),
            300,
        ),
        (
            "matrix within a template, 30 steps",
            having(fit(sequences, sticky(2, 0.9), 30), within=SYMMETRIC),
            400,
        ),
    ),
    *cases(
        "MC_TEST_ROWS",
        ("3 states, 30 steps", having(sequences(MEMORY, 30), rows=[1, 2])),
        ("3 states, 200 steps", having(sequences(MEMORY, 200), rows=[1, 2])),
        (
            "10 of 40 states, 9,000 steps",
            having(sequences(even(40), 9000), rows=list(range(1, 11))),
            400,
        ),
        ("one-sided, 2 states, 25 steps", having(sequences(even(2), 25), rows=[1, 2], greater=2)),
        (
            "one-sided, 3 states, 60 steps",
            having(sequences(MEMORY, 60), rows=[2, 1], greater=3),
            1000,
            200,
        ),
        (
            "one-sided, table, rows of 10 and 500",
            having(table(alike([9, 1]), [10, 500]), rows=[1, 2], greater=1),
        ),
        (
            "one-sided, table, rows of 300 and 5,000",
            having(table(alike([9, 1]), [300, 5000]), rows=[1, 2], greater=1),
        ),
    ),
    *cases(
        "MC_TEST_HOMOGENEITY",
        ("3 states, 2 blocks, 30 steps", having(sequences(MEMORY, 30), groups=2)),
        ("2 sticky states, 2 blocks, 150 steps", having(sequences(sticky(2, 0.9), 150), groups=2)),
        (
            "8 states, 24 blocks, 10,750 steps",
            having(sequences(even(8), 10_750), groups=24),
            400,
            100,
        ),
        (
            "2 sticky states, 300 ids of 6 steps, a group each",
            having(sequences(sticky(2, 0.9), 6, 300), groups=each_id),
            500,
            200,
        ),
        (
            "40 sticky states, 3 ids of 400 steps, a group each",
            having(sequences(sticky(40, 0.8), 400, 3), groups=each_id),
            500,
        ),
        (
            "20 states, 100 ids of 4 steps, 2 groups",
            having(sequences(sticky(20, 0.6), 4, 100), groups=lambda given: given["ids"] % 2),
            500,
        ),
        (
            "5 states, 60 ids, 4 periods",
            having(sequences(ladder(5, 0.7), 5, 60, start=0), groups=np.tile([1, 2, 3, 4, 4], 60)),
            500,
        ),
        (
            "100 ids until absorbed, a group each",
            having(sequences(CHURN, 12, 100, start=0, until=2), groups=each_id),
            500,
        ),
        (
            "100 ids until absorbed, 10 groups",
            having(
                sequences(CHURN, 12, 100, start=0, until=2), groups=lambda given: given["ids"] % 10
            ),
            500,
        ),
        (
            "40 tables, each of one sticky path",
            having(counted(sticky(2, 0.85), 10, 40), groups=40),
            400,
        ),
        (
            "6 tables, each of 5 sticky paths",
            having(counted(sticky(10, 0.8), 10, 6, 5), groups=6),
            400,
        ),
        (
            "4 tables of 30 sticky states, each of 40 paths of 4 steps",
            having(counted(sticky(30, 0.7), 4, 4, 40), groups=4),
            300,
            60,
        ),
        (
            "5 states, 100 ids of 5 steps, a group each",
            having(sequences(even(5), 5, 100), groups=each_id),
            400,
        ),
        (
            "6 tables, 4 moves a row",
            lambda rng: {"data": stacked(rng.multinomial(4, MEMORY, (6, 3))), "groups": 6},
            500,
        ),
    ),
    *cases(
        "MC_TEST_ORDER",
        ("3 states, 30 steps", sequences(MEMORY, 30)),
        ("2 states, 100 steps", sequences(WEATHER, 100)),
        ("3 states, 10,000 steps", sequences(MEMORY, 10_000)),
        ("10 states, 7,000 steps", sequences(even(10), 7000), 400, 150),
        ("20 states, 56,000 steps", sequences(even(20), 56_000), 400),
        ("50 sticky states, 1,000 steps", sequences(ladder(50, 0.8), 1000), 500),
        ("20 sticky states, 300 ids of 5 steps", sequences(ladder(20, 0.8), 5, 300), 500),
        ("30 states in a row, 10 ids of 50 steps", sequences(ladder(30, 0), 50, 10), 500),
        ("60 skewed states, 1,000 ids of 4 steps", sequences(zipf(60), 4, 1000), 200),
        (
            "2 states, order 1 against 8, 500 steps",
            having(sequences(WEATHER, 500), high=8),
            500,
            200,
        ),
        (
            "2 sticky states, order 5 against 6, 500 steps",
            having(sequences(sticky(2, 0.85), 500), low=5),
            500,
        ),
    ),
    *cases(
        "MC_TEST_VISITS",
        ("given matrix, 144 weeks", windows(WEATHER, 7, 144, fit=False), 400),
        ("given sticky matrix, 200 weeks", windows(sticky(2, 0.97), 7, 200, fit=False), 400, 100),
        (
            "given alternating matrix, 100 windows apart",
            windows(sticky(2, 0.05), 3, 100, 100, fit=False),
            400,
        ),
        ("fitted matrix, 40 weeks", windows(WEATHER, 7, 40), 400),
        ("fitted matrix, 36 records of 4 weeks", windows(WEATHER, 7, 144, 36), 400),
        ("fitted sticky matrix, 200 weeks", windows(sticky(2, 0.95), 7, 200), 400),
        (
            "fitted sticky matrix, 200 weeks of one stated record",
            having(windows(sticky(2, 0.95), 7, 200), records=1),
            400,
        ),
        ("fitted sticky matrix, 200 weeks apart", windows(sticky(2, 0.95), 7, 200, 200), 400),
        ("fitted matrix of 3 states, 100 months", windows(MEMORY, 30, 100), 200),
        (
            "given sticky matrix, 20,000 weeks of one stated record",
            having(windows(sticky(2, 0.97), 7, 20_000, fit=False), records=1),
            150,
        ),
    ),
]
