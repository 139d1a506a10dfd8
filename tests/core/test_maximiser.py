import numpy as np
import pytest
from helpers import close
from scipy import optimize

from xlmarkov.core.maximiser import Objective, covariance, maximise, with_differences


def test_a_curved_valley_from_where_it_is_not_concave():
    valley = with_differences(lambda x: (-optimize.rosen(x), -optimize.rosen_der(x)), np.ones(4))
    found = maximise(valley, np.array([0.5, 2.0, 0.0, 1.0]))
    assert found.converged
    close(found.point, np.ones(4), 1e-6)
    assert not maximise(valley, np.zeros(4), steps=2).converged


@pytest.mark.parametrize("seed", range(20))
def test_bounds_give_nonnegative_least_squares_in_any_units(seed):
    rng = np.random.default_rng(seed)
    design, y = rng.normal(size=(12, 6)) + 1, rng.normal(size=12) + 1
    units = 10 ** rng.uniform(-6, 6, 6)
    x = design * units
    fit = Objective(lambda b: -((y - x @ b) ** 2).sum() / 2, lambda b: ((y - x @ b) @ x, x.T @ x))
    close(maximise(fit, 1 / units, 0.0).point * units, optimize.nnls(design, y)[0], 0, 1e-8)
    close(covariance(x.T @ x) * np.outer(units, units), np.linalg.inv(design.T @ design))


def test_equal_bounds_hold_a_parameter():
    information = np.array([[2.0, 1], [1, 2]])
    bowl = Objective(lambda x: -x @ information @ x / 2, lambda x: (-information @ x, information))
    found = maximise(bowl, np.array([3.0, 5]), np.array([3, -np.inf]), np.array([3, np.inf]))
    close(found.point, [3, -1.5])
