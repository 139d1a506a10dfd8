"""Random hidden models as blocks, and their answers by enumerating every path."""

import itertools

import numpy as np
from helpers import labelled, random_matrix
from scipy import special, stats


def block(kind, transition, initial=None, **parameters):
    states = [f"S{k + 1}" for k in range(len(transition))]
    columns = ({} if initial is None else {"initial": initial}) | parameters
    rows = np.column_stack([transition, *columns.values()]).tolist()
    return labelled([*states, *columns], rows, kind, states)


def random_emission(family, rng, size, steps):
    """Parameter columns, data with gaps, and each step's log density in each state."""
    a, b = rng.uniform(0.5, 6, (2, 2, size))
    missing = rng.random((steps, 2)) < 0.2
    if family == "mvnormal":
        x, corr = (
            np.where(missing, np.nan, rng.normal(3, 3, (steps, 2))),
            rng.uniform(-0.8, 0.8, size),
        )
        logs = np.zeros((steps, size))
        for t, s in np.ndindex(logs.shape):
            if (seen := ~missing[t]).any():
                covariance = np.outer(b[:, s], b[:, s]) * [[1, corr[s]], [corr[s], 1]]
                logs[t, s] = stats.multivariate_normal.logpdf(
                    x[t, seen], a[seen, s], covariance[seen][:, seen]
                )
        return (
            {"mean:1": a[0], "mean:2": a[1], "sd:2": b[1], "sd:1": b[0], "corr:2:1": corr},
            x,
            logs,
        )
    p = a / 7
    named, law = {
        "poisson": ({"rate": a}, stats.poisson(a)),
        "normal": ({"mean": a, "sd": b}, stats.norm(a, b)),
        "student": ({"mean": a, "scale": b, "df": 1 + a}, stats.t(1 + a, a, b)),
        "gamma": ({"shape": a, "scale": b}, stats.gamma(a, scale=b)),
        "negbin": ({"mean": a, "size": b}, stats.nbinom(b, b / (a + b))),
        "lognormal": (
            {"meanlog": a / 3, "sdlog": b / 3},
            stats.lognorm(b / 3, scale=np.exp(a / 3)),
        ),
        "zigamma": ({"shape": a, "scale": b, "zero": p}, stats.gamma(a, scale=b)),
        "bernoulli": ({"p": p}, stats.bernoulli(p)),
        "categorical": (
            {"p:0": (1 - p) ** 2, "p:1": 2 * p * (1 - p), "p:2": p**2},
            stats.binom(2, p),
        ),
    }[family]
    x = law.rvs((steps, 2, size), rng)[:, :, 0] * 1.0
    if family not in ("bernoulli", "categorical"):
        x[3, 0] = 900
    logs = (getattr(law, "logpmf", None) if hasattr(law.dist, "pmf") else law.logpdf)(x[:, :, None])
    if family == "zigamma":
        x[::3] = 0
        logs = np.where(x[:, :, None] > 0, logs + np.log1p(-p), np.log(p))
    columns = {f"{name}:{k + 1}": values[k] for name, values in named.items() for k in range(2)}
    return columns, np.where(missing, np.nan, x), (logs * ~missing[:, :, None]).sum(axis=1)


def random_stays(kind, rng, size, steps):
    """Stay columns, and each state's chance of each length, with all longer ones in the last."""
    mean, shape = rng.uniform(1.2, 4, size), rng.uniform(0.3, 4, size)
    if kind == "free":
        chances = random_matrix(rng, size, 0.3)
        return {f"stay:{u + 1}": chances[:, u] for u in range(size)}, np.pad(
            chances, ((0, 0), (0, steps))
        )
    law = (
        stats.poisson(mean - 1)
        if kind == "poisson"
        else stats.nbinom(shape, shape / (shape + mean - 1))
    )
    chances = np.vstack([law.pmf(np.arange(steps)[:, None]), law.sf(steps - 1)]).T
    return {"stay_mean": mean} | ({"stay_size": shape} if kind == "negbin" else {}), chances


def path_chance(path, initial, transition, stays=None):
    if stays is None:
        return initial[path[0]] * np.prod([transition[a][b] for a, b in itertools.pairwise(path)])
    runs = [(state, len(list(run))) for state, run in itertools.groupby(path)]
    chance = initial[path[0]] * np.sum(stays[runs[-1][0]][runs[-1][1] - 1 :])
    for (state, length), (following, _) in itertools.pairwise(runs):
        chance *= stays[state][length - 1] * transition[state][following]
    return chance


def enumerate_paths(logs, initial, transition, stays=None):
    """The log-likelihood, the smoothed chances, and each path's log joint chance."""
    paths = np.array(list(itertools.product(range(logs.shape[1]), repeat=len(logs))))
    with np.errstate(divide="ignore"):
        joint = np.log([path_chance(path, initial, transition, stays) for path in paths.tolist()])
    joint += logs[np.arange(len(logs)), paths].sum(axis=1)
    loglik = special.logsumexp(joint)
    smoothed = np.tensordot(np.exp(joint - loglik), np.eye(logs.shape[1])[paths], 1)
    return loglik, smoothed, dict(zip(map(tuple, paths.tolist()), joint))
