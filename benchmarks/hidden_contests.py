"""Hidden Markov jobs, on normal observations."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from deeptime.markov.hmm import GaussianOutputModel, HiddenMarkovModel
from dynamax.hidden_markov_model import hmm_filter, hmm_posterior_mode, hmm_smoother
from hmmlearn.hmm import GaussianHMM

import xlmarkov

jax.config.update("jax_enable_x64", True)


def models(size, shift=0.0, **options):
    """One model as our block and as hmmlearn's."""
    matrix = 0.8 * np.eye(size) + 0.2 * np.random.default_rng(size).dirichlet(np.ones(size), size)
    states, initial = list(range(1, size + 1)), np.full(size, 1 / size)
    means, sds = 1.5 * np.arange(size) + shift, np.ones(size)
    block = pd.DataFrame(matrix, pd.Index(states, name="normal"), states)
    peer = GaussianHMM(size, implementation="scaling", init_params="", **options)
    peer.startprob_, peer.transmat_ = initial, matrix
    peer.means_, peer.covars_ = means[:, None], sds[:, None]
    return block.assign(initial=initial, mean=means, sd=sds), peer


def hidden(job, size):
    block, peer = models(size)
    x = xlmarkov.hmm_simulate(block, 1_000_000 if size < 16 else 100_000)["value"].copy()
    start, matrix, means = peer.startprob_, peer.transmat_, peer.means_[:, 0]
    deep = HiddenMarkovModel(matrix, GaussianOutputModel(size, means, np.ones(size)), start)

    def by_dynamax(function):
        @jax.jit
        def run(values):
            logs = jax.scipy.stats.norm.logpdf(values[:, None], means)
            return function(jnp.asarray(start), jnp.asarray(matrix), logs)

        return lambda: np.asarray(run(x))

    if job == "likelihood":
        peers = {
            "hmmlearn": lambda: peer.score(x[:, None]),
            "dynamax": by_dynamax(lambda *given: hmm_filter(*given).marginal_loglik),
            "deeptime": lambda: deep.compute_observation_likelihood(x),
        }
        return lambda: xlmarkov.hmm_loglik(x, block), peers, 1e-10
    if job == "Viterbi":
        peers = {
            "hmmlearn": lambda: peer.predict(x[:, None]),
            "dynamax": by_dynamax(hmm_posterior_mode),
        }
        return lambda: np.asarray(xlmarkov.hmm_viterbi(x, block)) - 1, peers, 0
    peers = {
        "hmmlearn": lambda: peer.predict_proba(x[:, None]),
        "dynamax": by_dynamax(lambda *given: hmm_smoother(*given).smoothed_probs),
    }
    return lambda: np.asarray(xlmarkov.hmm_posterior(x, block)), peers, 1e-9


def fit(size):
    """From the same guess to the same optimum."""
    x = xlmarkov.hmm_simulate(models(size)[0], 20_000)["value"].copy()
    x[0] = -3  # A first state in doubt gives two optima, and hmmlearn may stop at the lower.
    guess = models(size, 0.6)[0]

    def by_hmmlearn():
        peer = models(size, 0.6, n_iter=10_000, tol=1e-6, covars_prior=0)[1]
        return peer.fit(x[:, None]).score(x[:, None])

    def ours():
        return xlmarkov.hmm_loglik(x, xlmarkov.hmm_fit(x, size, "normal", restarts=1, guess=guess))

    return ours, {"hmmlearn": by_hmmlearn}, 1e-8
