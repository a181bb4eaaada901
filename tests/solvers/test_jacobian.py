import numpy as np
import pytest
import torch

from pdeloom.solvers.fast import system as system_module
from pdeloom.solvers.fast.system import System

HOLE = {"holes": {"pipe": {"center": [0.5, 0.5], "radius": 0.2}}}
RING = {"t": [0, 1], "x": [0, 2], "periodic": ["x"]}
PROBLEMS = {
    "system": (["u_t = v*u_x", "v_t = sin(u)*x"], "tx", {"initial": ["u = x", "v = 1"]}, "uv", {}),
    "complex": ("1j*u_t + u_xx + abs(u)^2*u = 0", RING, {"initial": "u = cos(pi*x)"}, "u", {}),
    "fourth and mixed": ("lap(lap(u)) + u*u_xy = 1", "xy", ["u = 0", "lap(u) = x"], "u", {}),
    "robin hole": ("lap(u) = 1", "xy", {"boundary": "u = 0", "pipe": "dn(u) = u"}, "u", HOLE),
    "periodic pairs": ("u_t = u_xx", RING, {"initial": "u = x^2"}, "u", {}),
}


@pytest.fixture
def system_for(state, random_model):
    def build(name, method, *, frozen=False):
        equations, domain, conditions, fields, keys = PROBLEMS[name]
        conditions = {"boundary": conditions} if isinstance(conditions, list) else conditions
        model, blocks = random_model(state(equations, domain, conditions, fields, **keys), method)
        if frozen:
            model.network.router.requires_grad_(False)
        rng = np.random.default_rng(0)
        model.scales.copy_(model.tensor(rng.uniform(1, 2, len(fields))))
        batches = [block.batch(model, 3, rng) for block in blocks]
        factors = [model.tensor(rng.uniform(1, 2, block.rows_per_point)) for block in blocks]
        return System(model, batches, factors), batches, factors

    return build


def by_autograd(model, batches, factors):
    """One backward pass for each residual."""
    trained = [each for each in model.parameters() if each.requires_grad]
    pairs = zip(batches, factors, strict=True)
    values = torch.cat([(b.residuals(model) * factor[:, None]).flatten() for b, factor in pairs])
    rows = [torch.autograd.grad(value, trained, retain_graph=True) for value in values]
    return torch.stack([torch.cat([each.flatten() for each in row]) for row in rows]), values


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize(
    ("method", "frozen"), [("3d", False), ("3d", True), ("3d-unshared", False), ("pinn", False)]
)
def test_the_jacobian_matches_autograd(system_for, name, method, frozen):
    system, batches, factors = system_for(name, method, frozen=frozen)
    jacobian, values = by_autograd(system.model, batches, factors)
    ((slab, residuals),) = system.jacobian_slabs()
    torch.testing.assert_close(slab, jacobian, rtol=1e-9, atol=1e-12 * float(jacobian.abs().max()))
    torch.testing.assert_close(residuals, values)
    torch.testing.assert_close(system.residuals(), values)
    torch.testing.assert_close(system.transposed_product(residuals), residuals @ jacobian)


@pytest.mark.parametrize("name", ["system", "periodic pairs"])
def test_slabs_stay_small_as_points_grow_and_make_up_the_whole(system_for, monkeypatch, name):
    small, batches, factors = system_for(name, "pinn")
    model, rng = small.model, np.random.default_rng(1)
    for count in 100, 400:
        batches = [batch.block.batch(model, count, rng) for batch in batches]
        ((whole, values),) = System(model, batches, factors).jacobian_slabs()
        with monkeypatch.context() as patch:
            patch.setattr(system_module, "SLAB_SIZE", 2000)
            system = System(model, batches, factors)
        slabs = list(system.jacobian_slabs())
        assert max(slab.numel() for slab, _ in slabs) <= 2000 < whole.numel()
        # Chunks reorder the rows, which these products do not notice.
        torch.testing.assert_close(sum(slab.T @ slab for slab, _ in slabs), whole.T @ whole)
        torch.testing.assert_close(system.transposed_product(system.residuals()), values @ whole)
