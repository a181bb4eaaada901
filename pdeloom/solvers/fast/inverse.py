"""Unknown constants from noisy readings.

A network is first fitted to the readings and the equations at once, which finds the constants
roughly from any guess. That fit bends toward the noise. So the constants are then refined as a
classical fit would do it: by Gauss-Newton steps on the readings alone, with a full solve for each.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sympy
import torch
from torch import Tensor

from pdeloom.problems import Equation, Problem, symbol
from pdeloom.problems.places import listed
from pdeloom.problems.posedness import findings
from pdeloom.problems.structure import free_constants
from pdeloom.solvers.ansatz.built_in import build_in
from pdeloom.solvers.blocks import Batch, readings_block
from pdeloom.solvers.enrichment.holes import near_holes
from pdeloom.solvers.enrichment.interfaces import across_interfaces
from pdeloom.solvers.fast.candidate import Candidate
from pdeloom.solvers.fast.scales import root_mean_square
from pdeloom.solvers.fast.system import System
from pdeloom.solvers.fast.training import WHOLE, Aim, Trained, Training
from pdeloom.solvers.journal import Answer, Journal
from pdeloom.solvers.methods.base import Method
from pdeloom.solvers.methods.pinn import Pinn
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.constants import moved
from pdeloom.solvers.optimizers.linear import Linearisation

_SETTLED, _SETTLING_STEPS, _MOST_JOINT_STEPS = 0.02, 8, 120
_ROUGH = 1e-3
_JOINT, _TRIAL = "joint", "trial"
"""Names of parts of training. A trial solve that fits the readings better becomes the `WHOLE`."""

_MOST_SOLVES = 30
_NEGLIGIBLE = 0.02
"""A step of so many standard errors is not worth another solve."""

_DAMPING = 1e-15
_DEPENDENT = 1e-3
"""Constants whose effects are alike to within this cannot be told apart."""


class _Fit(NamedTuple):
    """The readings' least squares, linearised about one set of constants."""

    misfits: Tensor  # (row, reading)
    step: Tensor
    errors: Tensor
    noise: Tensor  # (row,)
    is_final: bool
    lost: list[bool]
    """For each constant, whether the readings leave it open."""


def fit_unknowns(method: Method, journal: Journal) -> Trained:
    problem, tol = method.problem, journal.settings.tol
    forward = problem.restated(readings=None)
    is_open = any(findings(forward)) or free_constants(forward) != free_constants(problem)
    if is_open or not problem.readings:
        return _fit_at_once(method, journal)
    values, last, aim = _first_values(problem, journal), None, Aim(max(tol, _ROUGH))
    best: tuple[Trained, _Fit, Tensor] | None = None
    status = "stalled"
    for _ in range(_MOST_SOLVES):
        guesses = dict(zip(problem.unknowns, values.tolist(), strict=True))
        solver = (last.method if last else method).at_constants(forward.restated(unknowns=guesses))
        name = _TRIAL if best else WHOLE
        last = Training(solver.entries(journal.settings), journal, aim, last, name).run()
        fit = _linearised_fit(problem, last)
        if best and aim.tol == tol and _is_worse(fit, best[1]):
            values = (values + best[2]) / 2
        else:
            best = last, fit, values
            journal.parts[WHOLE] = journal.parts.pop(name)
            journal.best = Answer(last.models, last.estimate.error)
            if (fit.is_final or any(fit.lost)) and aim.tol == tol:
                status = last.status
                break
            values = moved(values, fit.step)
            aim = Aim(tol) if (fit.step.abs() < 0.05 * values.abs() + fit.errors).all() else aim
            aim = Aim(tol) if any(fit.lost) else aim
        if last.status not in ("converged", "stalled") or journal.limit_reached(0):
            status = journal.limit_reached(0) or last.status
            break
    assert best is not None
    return _with_verdict(problem, best[0]._replace(status=status), best[1], journal)


def _fit_at_once(method: Method, journal: Journal) -> Trained:
    """Where the problem has no solution, or many, until its constants or its readings are used."""
    trained = Training(method.entries(journal.settings), journal).run()
    if method.problem.readings:
        journal.notes.append(
            "The readings stand in for a missing condition, so the fields follow their noise, and"
            " there are no standard errors. State the condition with [unknowns] in it."
        )
    return trained


def constants_of(model: Model) -> dict[str, dict[str, float | None]]:
    """As a report gives them, with no standard errors."""
    values = model.constants.values().tolist() if model.constants else []
    found = zip(model.problem.unknowns, values, strict=True)
    return {name: {"value": value, "std": None} for name, value in found}


def _first_values(problem: Problem, journal: Journal) -> Tensor:
    """A resumed run goes on from its best constants, unless its first fit was cut short."""
    steps, values = len(journal.history), _rough_values(problem, journal)
    if len(journal.history) > steps:
        journal.earlier.clear()
    kept = journal.earlier.get(WHOLE)
    return values.new_tensor(list(kept["unknowns"].values())) if kept else values


def _rough_values(problem: Problem, journal: Journal) -> Tensor:
    if not problem.unknowns:
        return torch.zeros(0, dtype=torch.float64, device=journal.device)
    rng = np.random.default_rng(journal.settings.seed + len(journal.history))
    # Layers and waves depend on the constants, of which nothing is known yet.
    enrichment = near_holes(problem) + across_interfaces(problem)
    problem = problem.restated(equations=tuple(_unscaled(e, problem) for e in problem.equations))
    pinn = Pinn(problem, build_in(problem, enrichment))
    candidate = Candidate(pinn, pinn.window_starts()[-1], rng, journal.device)
    model = candidate.model
    assert model.constants is not None
    past = [model.constants.values()]
    if kept := journal.earlier.pop(_JOINT, None):
        trained = pinn.model_with(model.network.architecture, kept["weights"])
        candidate.restore(trained.to(journal.device), kept)
        past = list(kept["past"].to(journal.device))
    journal.parts[_JOINT] = lambda: candidate.state() | {"past": torch.stack(past)}
    while len(past) <= _MOST_JOINT_STEPS and not (_has_settled(past) or journal.limit_reached(0)):
        journal.best = Answer([model])
        residual = candidate.step()
        past.append(model.constants.values())
        journal.record_step(model, residual, attempt=0)
    return past[-1]


def _unscaled(equation: Equation, problem: Problem) -> Equation:
    """If every term holds an unknown factor, the fit must not gain by shrinking them all."""
    held = [each for each in map(symbol, problem.unknowns) if equation.residual.has(each)]
    if not held or equation.residual.xreplace(dict.fromkeys(held, sympy.S.Zero)) != 0:
        return equation
    guess = problem.unknowns[held[0].name] or 1
    return replace(equation, residual=equation.residual * guess / held[0])


def _has_settled(past: list[Tensor]) -> bool:
    spread = torch.stack(past[-_SETTLING_STEPS:]).std(0, correction=0)
    return len(past) > 3 * _SETTLING_STEPS and bool((spread <= _SETTLED * past[-1].abs()).all())


def _linearised_fit(problem: Problem, trained: Trained) -> _Fit:
    assert problem.readings is not None
    (model,), block = trained.models, readings_block(problem, trained.method.built_in)
    batch = block.batch(model, 0, np.random.default_rng(0))
    misfits = batch.evaluate(model)
    effects = _effects(trained, batch) if problem.unknowns else misfits.new_zeros(*misfits.shape, 0)
    count, free = misfits.numel(), len(problem.unknowns)
    # Fields in other units have other noise, and the misfits show it.
    floor = trained.estimate.errors.min()
    noise = root_mean_square(misfits).clamp_min(max(float(floor), 1e-300))
    if problem.readings.sigma:
        noise = torch.full_like(noise, problem.readings.sigma)
    matrix, right = (effects / noise[:, None, None]).flatten(0, 1), (misfits / noise[:, None])
    sizes = matrix.norm(dim=0).clamp_min(1e-300)
    left, singular, directions = torch.linalg.svd(matrix / sizes, full_matrices=False)
    is_seen = singular > _DEPENDENT
    inverse = directions[is_seen].T / singular[is_seen] / sizes[:, None]
    explained = left[:, is_seen].T @ right.flatten()
    rest = float(right.square().sum() - explained.square().sum())
    spread = math.sqrt(max(rest, 0) / max(count - free, 1))
    if problem.readings.sigma is None:
        noise, errors = spread * noise, spread * inverse.norm(dim=1)
    else:
        errors, spread = inverse.norm(dim=1), 1.0
    unresolved = math.sqrt(count) * float((floor / noise.clamp_min(1e-300)).max()) * spread
    is_final = float(explained.norm()) <= max(_NEGLIGIBLE * spread, unresolved)
    lost = directions[is_seen].square().sum(0) < 1 - 1e-3
    return _Fit(misfits, -inverse @ explained, errors, noise, is_final, lost.tolist())


def _effects(trained: Trained, readings: Batch) -> Tensor:
    """Each constant's effect on the solution at the readings, (row, reading, constant)."""
    (model,), points = trained.models, trained.candidate.points
    assert model.constants is not None
    model.constants.requires_grad_(True)
    try:
        system = System(model, points.fresh_batches(2), points.factors)
        linear, count = Linearisation(system, _DAMPING), len(model.constants.anchors)
        damped = linear.damped(_DAMPING)
        assert damped is not None
        # The constants come last. With JᵀJ = LLᵀ, the weights follow them as −L₁₁⁻ᵀ L₂₁ᵀ.
        own = system.width - 2 * count
        follow = torch.linalg.solve_triangular(
            damped.lower[:own, :own].mT, -damped.lower[-count:, :own].mT, upper=True
        )
        seen = System.of(model, readings)
        effects = [seen.response(torch.nn.functional.pad(c, (0, 2 * count))) for c in follow.T]
    finally:
        model.constants.requires_grad_(False)
    return torch.stack(effects, -1) / model.constants.units


def _is_worse(fit: _Fit, best: _Fit) -> bool:
    now, before = ((each.misfits / best.noise[:, None]).square().sum() for each in (fit, best))
    return bool(now > 1.01 * before + 1)


def _with_verdict(problem: Problem, trained: Trained, fit: _Fit, journal: Journal) -> Trained:
    assert problem.readings is not None
    values, misfit = trained.method.problem.unknowns, root_mean_square(fit.misfits)
    journal.notes.append(
        "The solution misses the readings by"
        f" {listed([f'{each:.3g}' for each in misfit.tolist()])} (root mean square)."
    )
    errors, excess = fit.errors, float(root_mean_square(misfit / fit.noise.clamp_min(1e-300)))
    if problem.readings.sigma and excess > 1 + 5 / math.sqrt(2 * fit.misfits.numel()):
        errors = errors * excess
        journal.notes.append(
            f"That is {excess:.3g} times sigma: the noise is larger than stated, or the equations"
            " do not fit the readings. The standard errors are widened by as much."
        )
    if lost := [name for name, is_lost in zip(values, fit.lost, strict=True) if is_lost]:
        trained = trained._replace(status="unidentifiable")
        journal.notes.append(
            f"The readings cannot tell {listed(lost)} apart: a change in one can undo a change in"
            " another. Give one of them a value in [parameters], or measure something else."
            if len(lost) > 1
            else f"The readings do not depend on {lost[0]}. Measure where it has an effect."
        )
    if is_exact := not (problem.readings.sigma or lost) and fit.misfits.numel() <= len(values):
        journal.notes.append(
            "With no more readings than constants, the noise cannot be seen. Give sigma in [data]"
            " to get standard errors."
        )
    found = zip(values.items(), errors.tolist(), fit.lost, strict=True)
    unknowns = {
        name: {"value": value, "std": None if is_lost or is_exact else error}
        for (name, value), error, is_lost in found
    }
    journal.record_estimate(trained.estimate.error)
    return trained._replace(unknowns=unknowns)
