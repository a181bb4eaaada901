"""The problems and their minima are from Moré, Garbow and Hillstrom (1981)."""

import pytest
import torch

from pdeloom.solvers.optimizers.levenberg_marquardt import LevenbergMarquardt
from pdeloom.solvers.optimizers.linear import Linearisation


class LeastSquares:
    def __init__(self, function, start, slab_rows=100):
        self.function, self.slab_rows = function, slab_rows
        self.weights = torch.tensor(start, dtype=torch.float64)

    def residuals(self):
        return self.function(self.weights)

    def jacobian(self):
        return torch.autograd.functional.jacobian(self.function, self.weights)

    def jacobian_slabs(self):
        slabs = (each.split(self.slab_rows) for each in (self.jacobian(), self.residuals()))
        return zip(*slabs, strict=True)

    def transposed_product(self, vector):
        return vector @ self.jacobian()


def minimise(system, steps):
    optimizer = LevenbergMarquardt()
    return [optimizer.step(system) for _ in range(steps)]


def rosenbrock(w):
    return torch.stack([10 * (w[1] - w[0] ** 2), 1 - w[0]])


def beale(w):
    return w.new_tensor([1.5, 2.25, 2.625]) - w[0] * (1 - w[1] ** torch.arange(1, 4))


def jennrich_sampson(w):
    i = torch.arange(1, 11)
    return 2 + 2 * i - (i * w[0]).exp() - (i * w[1]).exp()


@pytest.mark.parametrize("slab_rows", [1, 100])
@pytest.mark.parametrize(
    ("function", "start", "minimum", "loss"),
    [
        (rosenbrock, [-1.2, 1], [1, 1], 0),
        (beale, [1, 1], [3, 0.5], 0),
        (jennrich_sampson, [0.3, 0.4], [0.2578, 0.2578], 124.362),
    ],
)
def test_classic_problems_reach_their_minima(function, start, minimum, loss, slab_rows):
    system = LeastSquares(function, start, slab_rows)
    norms = minimise(system, 25)
    assert norms == sorted(norms, reverse=True)
    assert norms[-1] ** 2 == pytest.approx(loss, rel=1e-5, abs=1e-24)
    assert system.weights.tolist() == pytest.approx(minimum, rel=1e-3)


@pytest.mark.parametrize("slab_rows", [7, 100])
def test_qr_goes_where_the_normal_equations_cannot(slab_rows):
    x = torch.linspace(0, 1, 60, dtype=torch.float64)
    powers = torch.linalg.vander(x, N=18)  # Its condition number is above 1e12.
    system = LeastSquares(lambda w: powers @ w - (8 * x).sin(), [0] * 18, slab_rows)
    assert Linearisation(system, 1e-2).damped(1e-24) is None
    assert minimise(system, 50)[-1] < 1e-9


def test_a_step_into_undefined_residuals_is_shortened():
    system = LeastSquares(torch.log, [20])
    minimise(system, 20)
    assert system.weights.item() == pytest.approx(1)
