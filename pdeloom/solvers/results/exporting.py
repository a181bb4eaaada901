"""A solution as a `torch.export` program, which runs wherever torch does."""

import io
import json
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pdeloom.datasets import atomic_path
from pdeloom.errors import InputError, UnsupportedError
from pdeloom.problems import partial
from pdeloom.solvers.model import lifted
from pdeloom.solvers.results.solution import Solution

_PROBES = 67
_ROUNDING = 1e-8
"""Large terms may cancel in a field, and NumPy's functions round otherwise than torch's."""


def export_program(solution: Solution, path: Path) -> None:
    """From float64 points (N, axes) to fields (N, fields), and NaN outside the axes' ranges."""
    problem = solution.problem
    points = problem.sample(_PROBES, np.random.default_rng(0))
    try:
        program = _traced(solution, solution.model.tensor(points[:7].copy()))
    except InputError:
        raise
    except Exception as error:  # An own module may do anything, and torch has no one error for it.
        cause = str(error).strip().partition("\n")[0]
        raise UnsupportedError(f"torch.export cannot trace this network: {cause}") from error
    archive = io.BytesIO()  # The disk is left to `atomic_path`.
    names = {"axes": problem.axis_names, "fields": problem.fields}
    torch.export.save(program, archive, extra_files={"names.json": json.dumps(names)})
    found = torch.export.load(archive).module()(solution.model.tensor(points)).numpy(force=True)
    wanted = np.stack(list(solution.evaluate(points).values()), 1)
    if not (np.abs(found - wanted).max(0) <= _ROUNDING * np.abs(wanted).max(0)).all():
        raise UnsupportedError("The traced network does not give the run's values.")
    with atomic_path(path) as temporary:
        temporary.write_bytes(archive.getbuffer())


@torch.no_grad()
def _traced(solution: Solution, points: Tensor) -> torch.export.ExportedProgram:
    shapes = [{0: torch.export.Dim("N", min=1)}]
    return torch.export.export(_Fields(solution), (points,), dynamic_shapes=shapes)


class _Fields(nn.Module):
    """The models are not submodules, so their weights become the program's constants."""

    def __init__(self, solution: Solution) -> None:
        super().__init__()
        problem, tensor = solution.problem, solution.model.tensor
        slack = np.array([axis.slack for axis in problem.axes])[:, None] * [-1, 1]
        self._pieces = []
        for model in (solution.model, *solution.later):
            own = model.problem.bounds
            box = tensor((own + slack * (own == problem.bounds)).T.copy())
            fields = [partial(field) for field in problem.fields]
            self._pieces.append((model, lifted(model.problem, model.built_in.lifts, fields), box))

    def forward(self, points: Tensor) -> Tensor:
        # A trace holds none of the layers' backward rules, so a gradient would be wrong.
        points, values = points.detach(), None
        for model, formula, (low, high) in reversed(self._pieces):
            fixed = torch.cat([formula.fixed_tensors(points), model.known_values(formula, points)])
            own = model(formula, points, fixed).T
            is_own = ((low <= points) & (points <= high)).all(1, keepdim=True)
            values = own.where(is_own, own * torch.nan if values is None else values)
        assert values is not None
        return values
