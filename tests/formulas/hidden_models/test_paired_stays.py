"""Stays that depend on the previous or the next state, against sums over every path."""

from functools import cache
from itertools import groupby, product

import numpy as np
import pytest
from scipy import optimize, stats

import xlmarkov as xm

NAMES = ["a", "b", "c"]
JUMPS = np.array([[0, 0.7, 0.3], [0.4, 0, 0.6], [1, 0, 0]])
ENDING = np.array([[0, 0.7, 0.3], [0.4, 0, 0.6], [0, 0, 1]])
ONE_WAY = np.array([[0, 0.7, 0.3], [0, 0, 1], [0, 1, 0]])
MEANS = np.array([[2.5, 1.3, 5.0], [6.0, 2.0, 1.6], [1.8, 4.0, 3.0]])
FIRST, RATES = np.array([0.5, 0.3, 0.2]), np.array([1.0, 6.0, 15.0])
SIDES = ["previous", "next"]
every_form = pytest.mark.parametrize(
    ("depends", "kind"), list(product(SIDES, ["poisson", "negbin", 3]))
)
either = pytest.mark.parametrize("depends", SIDES)


def same(found, expected, tolerance=1e-9):
    np.testing.assert_allclose(np.array(found, float), expected, tolerance, tolerance)


class Truth:
    """The model from its definition."""

    def __init__(self, depends, kind, jumps=JUMPS, means=MEANS):
        self.depends, self.kind, self.jumps, self.means = depends, kind, jumps, means
        self.law = cache(self._law)

    def _law(self, i, k):
        extra, u = self.means[i, k] - 1, np.arange(400)
        if self.kind == 3:
            return np.pad(stats.binom.pmf(u[:3], 2, extra / 6), (0, 397))
        if self.kind == "poisson":
            return stats.poisson.pmf(u, extra)
        return stats.nbinom.pmf(u, 1.0 + k, (1 + k) / (1 + k + extra))

    def neighbours(self, i):
        if self.jumps[i, i]:
            return []
        return list(
            np.flatnonzero(self.jumps[i] if self.depends == "next" else self.jumps[:, i])
        ) or [i]

    def block(self, hidden=False):
        columns = {"initial": FIRST, **dict(zip(NAMES, self.jumps.T))}
        columns |= {"rate": RATES} if hidden else {}
        for i in range(3):
            for k in self.neighbours(i):
                cells = {"stay_mean": self.means[i, k]}
                cells |= {"stay_size": 1 + k} if self.kind == "negbin" else {}
                if self.kind == 3:
                    cells = {f"stay:{u + 1}": self.law(i, k)[u] for u in range(3)}
                for name, value in cells.items():
                    columns.setdefault(f"{name}:{self.depends}:{NAMES[k]}", [None] * 3)[i] = value
        rows = map(list, zip(NAMES, *columns.values()))
        return [["poisson" if hidden else "semi-markov", *columns], *rows]

    def stay(self, before, i, after, length):
        """The chance of a stay and its jump. None is the edge of the record."""
        if self.jumps[i, i]:
            return float(after is None)
        if self.depends == "next":
            weights = {k: self.jumps[i, k] for k in (range(3) if after is None else [after])}
        else:
            own = self.neighbours(i) if before is None else [before]
            weights = dict.fromkeys(own, (1 if after is None else self.jumps[i, after]) / len(own))
        span = slice(length - 1, None if after is None else length)
        return sum(weight * self.law(i, k)[span].sum() for k, weight in weights.items())

    def chance(self, path):
        states, lengths = zip(*((i, len(list(run))) for i, run in groupby(path)))
        return np.prod(list(map(self.stay, (None, *states), states, (*states[1:], None), lengths)))

    def paths(self, steps):
        paths = np.array(list(product(range(3), repeat=steps)))
        return paths, np.array([FIRST[path[0]] * self.chance(path) for path in paths])

    def draw(self, steps, rng):
        path, before, i = [], self.neighbours(0)[0], 0
        while len(path) < steps:
            after = rng.choice(3, p=self.jumps[i])
            law = self.law(i, after if self.depends == "next" else before)
            path += [i] * (1 + rng.choice(len(law), p=law / law.sum()))
            before, i = i, after
        return np.array(path[:steps])


def named(path):
    return [None if i is None else NAMES[i] for i in path]


def by_state(paths, weights):
    return np.array([np.bincount(step, weights, 3) for step in paths.T]) / weights.sum()


def columns(table, names=NAMES):
    return np.column_stack([table[name] for name in names])


@every_form
@pytest.mark.parametrize("jumps", [JUMPS, ONE_WAY])
def test_hidden_inference_equals_enumeration(depends, kind, jumps):
    truth = Truth(depends, kind, jumps)
    model, (paths, prior) = truth.block(hidden=True), truth.paths(6)
    model_rates = np.array([2.0, 3.0, 4.5])  # So close that the stays decide the best path.
    for row, rate in zip(model[1:], model_rates):
        row[5] = rate
    same(prior.sum(), 1)
    for x in np.random.default_rng(1).poisson(3, (25, 6)).astype(float):
        x[2] = np.nan
        terms = np.nan_to_num(stats.poisson.pmf(x, model_rates[paths]), nan=1.0)
        joint = prior * terms.prod(axis=1)
        same(xm.hmm_loglik(x, model), np.log(joint.sum()))
        best = [NAMES.index(state) for state in np.ravel(xm.hmm_viterbi(x, model))]
        same(joint[np.ravel_multi_index(best, [3] * 6)] / joint.max(), 1)
    same(xm.hmm_posterior(x, model), by_state(paths, joint))
    early = by_state(paths, prior * terms[:, :4].prod(axis=1))
    same(np.array(xm.hmm_posterior(x, model, kind="filtered"))[3], early[3])
    same(columns(xm.hmm_forecast(x[:4], model, 2)), early[4:])
    below = stats.poisson.cdf(x[4], model_rates) - stats.poisson.pmf(x[4], model_rates) / 2
    same(np.ravel(xm.hmm_residuals(x, model))[4], stats.norm.ppf(early[4] @ below))


@every_form
@pytest.mark.parametrize("jumps", [JUMPS, ENDING, ONE_WAY])
def test_observed_paths_equal_enumeration(depends, kind, jumps):
    truth = Truth(depends, kind, jumps)
    model, (paths, chances) = truth.block(), truth.paths(6)
    start = [list(pair) for pair in zip(NAMES, FIRST)]
    for k in np.random.default_rng(2).choice(np.flatnonzero(chances), 8):
        path = named(paths[k])
        same(xm.mc_loglik(path, model, initial=start), np.log(chances[k]))
        same(np.ravel(xm.mc_density(path, model, start))[-1], np.log(chances[k] * 3**6))
        alike = (paths[:, :5] == paths[k, :5]).all(axis=1)
        same(np.ravel(xm.mc_predict(model, path[:5])), by_state(paths, chances * alike)[5])
    same(columns(xm.mc_forecast(model, start, 5)), by_state(paths, chances))
    arrivals = np.bincount(
        np.argmax(np.pad(paths == 2, ((0, 0), (0, 1)), constant_values=1), 1), chances
    )
    same(xm.mc_hit_times(model, start, "c", 5)["probability"], arrivals[:6])
    visits = np.bincount((paths[:, 1:] == 1).sum(axis=1), chances, 6)
    same(xm.mc_visits(model, "b", 5, start)["probability"], visits)
    drawn = np.array(xm.mc_simulate(model, 5, start, 1500, seed=1))
    shares = np.column_stack([(drawn == name).mean(axis=1) for name in NAMES])
    same(shares[-1], by_state(paths, chances)[len(shares) - 1], 0.04)


@either
def test_a_stay_after_a_gap_counts_only_for_its_jump(depends):
    truth = Truth(depends, "negbin")
    path = [0, 0, 1, None, 1, 1, 2, 2, 0]
    later = JUMPS[1, 2] * truth.stay(1, 2, 0, 2) * truth.stay(2, 0, None, 1)
    same(xm.mc_loglik(named(path), truth.block()), np.log(truth.chance(path[:3]) * later))
    assert xm.mc_loglik(named([2, 1]), truth.block()) == -np.inf


@every_form
def test_means_and_values_equal_sums_of_forecasts(depends, kind):
    model, steps = Truth(depends, kind, ENDING).block(), np.arange(601)
    rewards = [["a", 1], ["b", 3], ["a > b", 5], ["b > c", 7]]
    hit, value = xm.mc_hit(model, "b"), np.ravel(xm.mc_value(model, rewards, 0.05))
    for i, name in enumerate(NAMES[:2]):
        present = columns(xm.mc_forecast(model, name, 600))
        same(np.array(xm.mc_fundamental(model))[i], present[:, :2].sum(axis=0))
        same(np.array(xm.mc_passage(model))[i, 2], present[:, :2].sum())
        times = np.array(xm.mc_hit_times(model, name, "b", 600)["probability"])
        same(hit["probability"][i], times.sum())
        same(hit["mean_steps_given_hit"][i], times @ steps / times.sum())
        same(
            value[i], np.array(xm.mc_cohort(model, name, 600, rewards, 0.05, "start").body)[-1, -1]
        )
    same(xm.mc_absorb(model), [[1], [1]])
    same(np.ravel(xm.mc_harmonic(model, [["b", 1], ["c", 0]])), [0.7, 1, 0])


@every_form
def test_the_long_run_equals_a_long_simulation(depends, kind):
    truth = Truth(depends, kind)
    model, hidden = truth.block(), truth.block(hidden=True)
    shares = np.ravel(xm.mc_stationary(model))
    same(shares, columns(xm.mc_forecast(model, "a", 900))[-1], 1e-7)
    same(xm.mc_sum_moments(model, [["a", 1]])["mean"], shares[0])
    path = xm.hmm_simulate(hidden, 60_000)["state"].tolist()
    same([path.count(name) / len(path) for name in NAMES], shares, 0.015)
    laws, runs = xm.hmm_stays(hidden, 3), [(name, len(list(run))) for name, run in groupby(path)]
    lengths = np.array([length for name, length in runs if name == "a"])
    same(laws["a"], [np.mean(lengths == u) for u in (1, 2, 3)], 0.025)
    same(laws["a before b" if depends == "next" else "a after b"], truth.law(0, 1)[:3])
    spells = xm.mc_spells(path, "a", model=model)
    same(spells["model"][:3], 1 - np.cumsum(laws["a"]))


def fitted_means(block, depends):
    return np.array(columns(block, [f"stay_mean:{depends}:{name}" for name in block.left]), float)


@either
def test_the_observed_fit_equals_a_general_optimiser(depends):
    """Short records, so that most stays are a first or a last."""
    rng, truth = np.random.default_rng(3), Truth(depends, "poisson")
    paths = [truth.draw(20, rng)[-9:] for _ in range(40)]
    data, ids = named(np.concatenate(paths)), np.repeat(np.arange(40), 9)
    used = (JUMPS if depends == "next" else JUMPS.T) > 0

    def loss(point):
        (p, q), means = point[:2], np.ones((3, 3))
        means[used] = point[2:]
        trial = Truth(
            depends, "poisson", np.array([[0, p, 1 - p], [q, 0, 1 - q], [1, 0, 0]]), means
        )
        return -np.log([trial.chance(path) for path in paths]).sum()

    bounds = [(0.01, 0.99)] * 2 + [(1.001, 30)] * 5
    best = optimize.minimize(loss, [0.7, 0.4, *MEANS[used]], bounds=bounds, tol=1e-13)
    block = xm.smc_fit(data, "poisson", ids, states=NAMES, depends=depends)
    same(xm.mc_loglik(data, block, ids), -best.fun, 1e-8)
    same(fitted_means(block, depends)[used], best.x[2:], 1e-3)
    plain = xm.mc_loglik(data, xm.smc_fit(data, 9, ids), ids)
    for kind, floor in (("negbin", -best.fun - 1e-3), (9, plain)):
        assert xm.mc_loglik(data, xm.smc_fit(data, kind, ids, depends=depends), ids) > floor


def test_rare_pairs_are_named_and_one_with_no_whole_stay_takes_its_states_law():
    path = list("aabbb" * 8 + "ccaaaaa")
    block = xm.smc_fit(path, "poisson", depends="previous")
    assert "under 5 stays: c after b; as the state's: a after c" in block.corner
    same(block["stay_mean:previous:c"][0], xm.smc_fit(path, "poisson")["stay_mean"][0])


@every_form
def test_a_fit_leaves_an_absorbing_state_blank(depends, kind):
    lives = ["aabbaccc", "abbbcc", "aaacc", "aaabb", "abaabbc"]
    data, ids = list("".join(lives)), np.repeat(range(5), list(map(len, lives)))
    block = xm.smc_fit(data, kind, ids, depends=depends)
    assert block.blank[2, 4:].all()
    plain = xm.smc_fit(data, kind, ids)
    assert xm.mc_loglik(data, block, ids) > xm.mc_loglik(data, plain, ids) - 1e-9


@every_form
def test_the_hidden_fit_of_plain_states_equals_the_observed_fit(depends, kind):
    path = Truth(depends, kind).draw(400, np.random.default_rng(4))
    x = 20 * path + np.random.default_rng(5).normal(size=400)
    block = xm.hsmm_fit(x, 3, "normal", kind, restarts=2, depends=depends)
    seen = xm.smc_fit([f"S{i + 1}" for i in path], kind, depends=depends)
    shared = [name for name in seen.top if "size" not in name]
    same(block.to_pandas()[shared], np.array(seen.to_pandas()[shared], float), 2e-3)
    # The start, the jumps, two for each emission, and five pairs.
    each = 1 if kind == "poisson" else 2
    assert xm.hmm_summary(x, block)["parameters"] == 2 + 3 + 6 + 5 * each
    table = xm.hmm_ci(x, block)
    rows = [k for k, name in enumerate(table["parameter"]) if name.startswith("stay")]
    assert len(rows) == 5 * {"poisson": 1, "negbin": 2, 3: 3}[kind]
    lower, estimate, upper = (
        np.array(table[n], float)[rows] for n in ("lower", "estimate", "upper")
    )
    assert ((lower <= estimate) & (estimate <= upper) & (lower < upper)).all()


@either
def test_a_guess_may_have_stays_by_state_or_by_the_same_pairs(depends):
    rng, truth = np.random.default_rng(6), Truth(depends, "poisson")
    x = rng.poisson(RATES[truth.draw(300, rng)])
    plain = xm.hsmm_fit(x, 3, "poisson", "poisson")
    scores = [
        xm.hmm_loglik(x, xm.hsmm_fit(x, 3, "poisson", "poisson", guess=guess, depends=depends))
        for guess in (None, plain, truth.block(hidden=True))
    ]
    same(scores, [scores[0]] * 3, 1e-5)
    assert scores[0] > max(xm.hmm_loglik(x, plain), xm.hmm_loglik(x, truth.block(hidden=True)))
    with pytest.raises(xm.InputError, match="its stay columns"):
        xm.hsmm_fit(x, 3, "poisson", "poisson", guess=truth.block(hidden=True))


@pytest.mark.parametrize(
    ("heading", "cells", "cause"),
    [
        ("stay_mean:next:b", [None, None], "that jump can happen"),
        ("stay_mean:next:b", [2, 3], "with itself"),
        ("stay_mean:next:z", [2, None], "is not one of"),
        ("stay_mean:previous:b", [2, None], "not both"),
        ("stay_mean: Next : A", [2, None], "repeated"),
        ("stay_mean", [2, None], "needs a heading like"),
        ("stay:1:next:b", [1, None], "not both"),
    ],
)
def test_a_faulty_block_is_refused(heading, cells, cause):
    model = [
        ["semi-markov", "a", "b", "stay_mean:next:a", heading],
        ["a", 0, 1, None, cells[0]],
        ["b", 1, 0, 2, cells[1]],
    ]
    with pytest.raises(xm.InputError, match=cause):
        xm.mc_stationary(model)


@pytest.mark.parametrize("seed", [51, 55])
def test_many_first_stays_do_not_draw_the_hidden_fit_below_the_plain_one(seed):
    rng = np.random.default_rng(seed)
    path = np.repeat(rng.choice(4, 99, p=[0.4, 0.3, 0.2, 0.1]), 1 + rng.poisson(2, 99))[:120]
    x, ids = rng.normal(3 * path), np.arange(120) // 20
    x[rng.random(120) < 0.04] = np.nan
    plain, paired = (
        xm.hmm_loglik(x, xm.hsmm_fit(x, 4, "normal", 10, ids, depends=depends), ids)
        for depends in ("state", "previous")
    )
    assert paired > plain
