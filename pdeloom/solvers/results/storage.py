"""A run on disk: `solution.h5`, which needs no other file and holds no code, and `report.json`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch

from pdeloom.datasets import atomic_path
from pdeloom.datasets.hdf5 import create_hdf5, open_hdf5, refuse_newer
from pdeloom.errors import InputError
from pdeloom.problems import Problem
from pdeloom.solvers.ansatz.built_in import BuiltIn
from pdeloom.solvers.ansatz.trees import from_tree, to_tree
from pdeloom.solvers.devices import find_device
from pdeloom.solvers.enrichment.parts import Enrichment
from pdeloom.solvers.fast.windows import cut
from pdeloom.solvers.methods.making import make_method
from pdeloom.solvers.methods.own import OwnMethod
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.networks.plain import Plain
from pdeloom.solvers.results.report import SOLUTION_FILE, Progress, Report
from pdeloom.solvers.results.solution import Solution
from pdeloom.solvers.results.states import State, pack, unpack
from pdeloom.solvers.settings import Settings

FORMAT_VERSION = 1
_FORMULAS = ("inputs", "factors", "start_factors")


def save_solution(solution: Solution, folder: Path) -> None:
    problem = solution.problem
    with create_hdf5(folder / SOLUTION_FILE) as file:
        file.attrs.update(
            format_version=FORMAT_VERSION,
            name=problem.name,
            problem=problem.text,
            files=json.dumps(problem.files),
            settings=json.dumps(solution.settings.as_json()),
            report=json.dumps(asdict(solution.report)),
        )
        if isinstance(own := solution.settings.method, OwnMethod):
            file.attrs["base"] = "" if own.module else own.base
        for name in Progress._fields:
            _write(file, f"history/{name}", [getattr(step, name) for step in solution.history])
        _write_model(file, solution.model)
        for number, model in enumerate(solution.later):
            group = file.create_group(f"later/{number}")
            group.attrs["method"] = "pinn" if isinstance(model.network, Plain) else "3d"
            group.attrs["architecture"] = json.dumps(asdict(model.network.architecture))
            _write_model(group, model)
        _write_state(file.create_group("checkpoint"), solution.checkpoint)
    with atomic_path(folder / "report.json") as path:
        path.write_text(json.dumps(solution.report.as_json(), indent=2) + "\n", encoding="utf-8")


def load_solution(
    path: str | Path, device: str = "auto", method: OwnMethod | None = None
) -> Solution:
    """Open a run's folder, or its `solution.h5`. A run of an own module needs its `method`."""
    path = Path(path) / SOLUTION_FILE if Path(path).is_dir() else Path(path)
    target = find_device(device)
    with open_hdf5(path) as file:
        refuse_newer(file, FORMAT_VERSION)
        if "weights" not in file:
            raise InputError(f"{path} is an HDF5 file, but not a pdeloom run.")
        stated = file.attrs
        problem = Problem.from_text(stated["problem"], json.loads(stated["files"]), stated["name"])
        report = Report(**json.loads(stated["report"]))
        choices = json.loads(stated["settings"])
        if "base" in stated:
            if not stated["base"] and not (method and method.module):
                raise InputError(
                    f"{path} was trained with an own module, and a run holds no code. Open it from"
                    f" Python: load_solution(path, method=OwnMethod('{report.method}', module))."
                )
            choices["method"] = method or OwnMethod(report.method, base=stated["base"])
        settings = Settings(**choices)
        chosen = settings.method if isinstance(settings.method, OwnMethod) else report.method
        stored = [(file, chosen, report.architecture)]
        for group in (file[f"later/{number}"] for number in range(len(file.get("later", ())))):
            stored.append((group, group.attrs["method"], json.loads(group.attrs["architecture"])))
        model, *later = (_read_model(*each, problem, settings).to(target) for each in stored)
        held = [name for name in Progress._fields if name in file["history"]]
        columns = (file["history"][name][...].tolist() for name in held)
        history = list(map(Progress, *columns))
        checkpoint = _read_state(file["checkpoint"]) if "checkpoint" in file else {}
    return Solution(problem, model, settings, report, history, later, checkpoint)


def _write(group: h5py.Group, name: str, values: Any) -> None:
    array = np.asarray(values)
    group.create_dataset(name, data=array, fletcher32=bool(array.ndim and array.size))


def _write_state(group: h5py.Group, state: State) -> None:
    group.attrs["state"], arrays = pack(state)
    for name, values in arrays.items():
        _write(group, name, values)


def _read_state(group: h5py.Group) -> State:
    return unpack(group.attrs["state"], {name: values[...] for name, values in group.items()})


def _write_model(group: h5py.Group, model: Model) -> None:
    built_in = model.built_in
    group.attrs["lifts"] = json.dumps({field: to_tree(f) for field, f in built_in.lifts.items()})
    group.attrs["enrichment"] = json.dumps(_enrichment_as_trees(built_in.enrichment))
    _write(group, "bounds", model.problem.bounds)
    _write(group, "built-in/vanishing", built_in.vanishing)
    _write(group, "built-in/periodic", built_in.periodic)
    for name, values in model.state_dict().items():
        _write(group, f"weights/{name}", values.cpu())


def _read_model(
    group: h5py.Group,
    chosen: str | OwnMethod,
    sizes: dict[str, Any],
    problem: Problem,
    settings: Settings,
) -> Model:
    bounds = group["bounds"][...] if "bounds" in group else problem.bounds
    for number in np.flatnonzero((bounds != problem.bounds).any(1)):
        problem = cut(problem, problem.axis_names[number], *bounds[number].tolist())
    vanishing, periodic = group["built-in/vanishing"][...], group["built-in/periodic"][...]
    lifts = {field: from_tree(tree) for field, tree in json.loads(group.attrs["lifts"]).items()}
    enrichment = _enrichment_from(json.loads(group.attrs.get("enrichment", "{}")))
    built_in = BuiltIn(lifts, vanishing, tuple(periodic.tolist()), enrichment=enrichment)
    model = make_method(chosen, problem, built_in, settings).model(Architecture(**sizes))
    try:
        model.load_state_dict({name: torch.tensor(a[()]) for name, a in group["weights"].items()})
    except RuntimeError as error:
        path = group.file.filename
        raise InputError(f"The weights in {path} do not fit {chosen}. {error}") from None
    return model


def _enrichment_as_trees(enrichment: Enrichment) -> dict[str, Any]:
    trees = {name: list(map(to_tree, getattr(enrichment, name))) for name in _FORMULAS}
    terms = {field: list(map(to_tree, each)) for field, each in enrichment.terms.items()}
    return trees | {"base": to_tree(enrichment.base), "terms": terms}


def _enrichment_from(trees: dict[str, Any]) -> Enrichment:
    inputs, factors, at_start = (tuple(map(from_tree, trees.get(name, ()))) for name in _FORMULAS)
    terms = {field: tuple(map(from_tree, each)) for field, each in trees.get("terms", {}).items()}
    return Enrichment(
        inputs, from_tree(trees.get("base", ["Rational", 1, 1])), factors, at_start, terms
    )
