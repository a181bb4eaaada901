"""A last look at a model whose estimate meets the tolerance, for what the estimate cannot see.

The estimate trusts its points to find every source, and the problem to have one solution.
"""

from collections.abc import Sequence

import numpy as np
import torch

from pdeloom.problems import derivative, partial
from pdeloom.problems.density import FEW_AXES
from pdeloom.problems.posedness import findings
from pdeloom.solvers.ansatz.evolution import rates
from pdeloom.solvers.ansatz.features import closing_in, guides, nearest
from pdeloom.solvers.blocks import Block, place_of
from pdeloom.solvers.fast.collocation import Collocation
from pdeloom.solvers.fast.system import System
from pdeloom.solvers.model import Model, lifted
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.networks.plain import Plain
from pdeloom.solvers.optimizers.linear import Linearisation

_POINTS = 256
_LEAST_EXCESS = 10
_RARE = 1000
"""What only one point in so many sees is not usual, and training may have missed it."""
_DAMPING = 1e-24
_MOST_E_FOLDS = 12
_FREELY = 1e5
"""How many times more easily than usual a change of the fields must pass the equations."""


def find_doubt(model: Model, blocks: Sequence[Block], margin: float) -> str | None:
    """A reason not to trust an estimate that is `margin` times below the tolerance, if any."""
    problem, rng = model.problem, np.random.default_rng(0)
    if missed := find_missed_feature(model, blocks, margin):
        return missed
    # In other problems, a front's position can be nearly free although all is sound.
    may_be_free = len(problem.axes) <= FEW_AXES and (
        (problem.is_linear and not problem.time)
        or len(problem.axes) == 1
        or any(findings(problem))
        or _e_folds(model, rng) > _MOST_E_FOLDS
    )
    if may_be_free and _is_undetermined(model, blocks, rng):
        return (
            "Quite different fields fit the problem just as well, so this is one solution of many."
            " A condition may be missing, a coefficient may be an eigenvalue, or errors may grow"
            " too fast."
        )
    return None


def find_missed_feature(model: Model, blocks: Sequence[Block], margin: float) -> str | None:
    rng = np.random.default_rng(0)
    for block in blocks:
        is_plain = block.across is None and not block.is_interface and block.targets is None
        if is_plain and (spot := _missed_spot(model, block, margin, rng)) is not None:
            place = place_of(model.problem, spot)
            return f"A feature of the {block.name} near {place} is too narrow for the points."
    return None


def _e_folds(model: Model, rng: np.random.Generator) -> float:
    """Roughly how often an error grows e-fold in time. The estimate cannot see very many."""
    problem = model.problem
    growths = [derivative(rate, partial(field)) for field, rate in rates(problem)]
    if not (problem.time and any(growths)):
        return 0.0
    formula = lifted(problem, model.built_in.lifts, growths)
    values = model.evaluate(formula, problem.sample(_POINTS, rng, "lattice")).real
    return float(values.clip(0).mean(1).max()) * (problem.time.high - problem.time.low)


def _missed_spot(
    model: Model, block: Block, margin: float, rng: np.random.Generator
) -> np.ndarray | None:
    """A place around which a small box holds far more of a residual than all the rest does."""
    problem, condition = model.problem, block.condition
    stated = [
        each.residual for each in (condition.equations if condition else problem.all_equations)
    ]
    if not (found := guides(problem, [*stated, *model.built_in.lifts.values()])):
        return None
    everywhere, normals, _ = block.draw(16 * _POINTS, rng)
    normals = np.zeros_like(everywhere) if normals is None else normals
    ranked = np.sort(np.abs(model.evaluate(block.formula, everywhere, normals)))[:, ::-1]
    usual = np.minimum(ranked.mean(1), _RARE * ranked[:, len(everywhere) // _RARE :].mean(1))
    for guide in found:
        index = nearest(problem, guide, everywhere)
        if np.count_nonzero(normal := normals[index]) > 1:
            continue  # A box cannot follow a curved boundary.
        is_fixed = (normal != 0) | np.isin(
            problem.axis_names, [*condition.fixed] if condition else []
        )
        for points, share in closing_in(problem, guide, everywhere[index], is_fixed):
            sizes = np.abs(model.evaluate(block.formula, points, np.tile(normal, (len(points), 1))))
            if (share * sizes.mean(1) / max(margin, _LEAST_EXCESS) > usual).any():
                return points[sizes.max(0).argmax()]
    return None


def _is_undetermined(model: Model, blocks: Sequence[Block], rng: np.random.Generator) -> bool:
    """Whether the fields can change by their own size at no cost in the linearised residual."""
    probe = _probe(model) if model.problem.is_linear else model
    # A field that is its lift alone needs a network, but only an imperceptible one.
    with probe.scaled(model.scales.where(model.scales != 0, 1e-40)):
        points = Collocation(probe, blocks, rng)
        points.balance()
        linear = Linearisation(points.system(), _DAMPING)
        units = probe.scales.abs().reciprocal().repeat(2 if model.problem.is_complex else 1)
        sample = points.batches[0][:_POINTS].of_fields(probe)
        changes = torch.cat([slab for slab, _ in System(probe, [sample], [units]).jacobian_slabs()])
    damped = linear.damped(_DAMPING)
    assert damped is not None
    gain = torch.linalg.solve_triangular(damped.lower, changes.T, upper=False).norm()
    usual_gain = changes.norm() / (linear.metric.sum() / 2).sqrt()
    # An ill-conditioned problem is still settled by a residual that is small enough.
    leeway = gain * System(model, points.batches, points.factors).residuals().norm()
    is_open = (
        not model.scales.any() or leeway > (units[:, None] * sample.evaluate(model)).norm() / 10
    )
    return bool(is_open and gain > _FREELY * usual_gain)


def _probe(model: Model) -> Model:
    """A sine network's weights can move it toward any smooth field, which a product's cannot."""
    with torch.device("cpu"):
        network = Plain(model.network.frame, Architecture(20, 2, activation="sin"))
        network.randomise(torch.Generator().manual_seed(0), detail=0.5)
        return model.around(network).to(model.scales.device)
