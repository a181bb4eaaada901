"""Exported programs, run in a process that cannot import pdeloom."""

import json
import logging
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import pdeloom
from pdeloom.errors import UnsupportedError
from pdeloom.solvers.fast.windows import cut
from pdeloom.solvers.methods import load_method
from pdeloom.solvers.methods.own import OwnMethod
from pdeloom.solvers.networks.base import Architecture

WITHOUT_PDELOOM = """
import sys
sys.modules["pdeloom"] = None
import numpy as np, torch

for stem in sys.argv[1:]:
    names = {"names.json": ""}
    fields = torch.export.load(f"{stem}.pt2", extra_files=names).module()
    points = torch.from_numpy(np.load(f"{stem}.npy"))
    parts = [fields(each) for each in (points[:1], points[1:])]
    np.savez(stem, values=torch.cat(parts).numpy(), names=names["names.json"])
"""
SMALL = {"max_steps": 0, "score": False, "device": "cpu"}
PAPER = {"recipe": "paper", "points": 16, "boundary_points": 16, "width": 4, "depth": 2, **SMALL}


@pytest.fixture(autouse=True)
def no_trace_log(monkeypatch):
    """Once pytest listens, torch describes every tensor that it traces, which takes long."""
    monkeypatch.setattr("torch._logging._internal.trace_log", logging.Logger("unheard"))


def shaken(solution):
    """With no weight at zero, so that every term shows."""
    generator = torch.Generator().manual_seed(0)
    for model in (solution.model, *solution.later):
        for each in model.parameters():
            each.data += 0.1 * torch.randn(each.shape, generator=generator, dtype=each.dtype)
    return solution


def in_windows(solution):
    models = []
    for low, high in [(0, 0.25), (0.25, 0.5), (0, 1)]:
        method = load_method("pinn")(cut(solution.problem, "t", low, high))
        models.append(method.model(Architecture(3, 1)))
    return replace(solution, model=models[0], later=models[1:])


def test_every_kind_of_run_gives_its_values_without_pdeloom(state, tmp_path):
    solve = pdeloom.solve
    rod = state("-u_xx = 1", "x", {"x = 0": "u = 1", "x = 1": "dn(u) = 2"})
    solutions = {
        "periodic mixture": solve("schrodinger", "3d", experts=2, **PAPER),
        "windows": in_windows(solve(state("u_t = -u", "t", {"initial": "u = 1"}), **SMALL)),
        "corner": solve("poisson-lshape", "pinn", **SMALL),
        "hc": solve(rod, "hc", **SMALL),
        "cells": solve(rod, "fbpinn", **SMALL),
    }
    assert solutions["corner"].model.built_in.enrichment.expressions
    points = {}
    for name, solution in solutions.items():
        shaken(solution).export(tmp_path / f"{name}.pt2")
        low, high = solution.problem.bounds.T
        inside = solution.problem.sample(200, np.random.default_rng(1))
        inside[0, 0] = 0.25  # Where two windows meet.
        points[name] = np.vstack([inside, low, low - 1, high + 1e-3])
        np.save(tmp_path / name, points[name])
    subprocess.run([sys.executable, "-c", WITHOUT_PDELOOM, *solutions], cwd=tmp_path, check=True)

    for name, solution in solutions.items():
        found, wanted = np.load(tmp_path / f"{name}.npz"), solution.evaluate(points[name])
        names = json.loads(found["names"].item())
        assert names["axes"] == list(solution.problem.axis_names)
        for field, column in zip(names["fields"], found["values"].T, strict=True):
            assert column.dtype == wanted[field].dtype
            assert np.isnan(column[-2:]).all()
            known = ~np.isnan(wanted[field])
            np.testing.assert_allclose(
                column[known], wanted[field][known], 1e-11, 1e-13, True, name
            )


def test_a_module_that_cannot_be_traced_is_refused(state, tmp_path):
    class Branching(torch.nn.Linear):
        def forward(self, inputs):
            return super().forward(inputs if inputs.sum() > 0 else -inputs).sin()

    method = OwnMethod("branching", Branching)
    solution = pdeloom.solve(state("-u_xx = 1", "x", "u = 0"), method, recipe="paper", **SMALL)
    with pytest.raises(UnsupportedError, match="cannot trace"):
        solution.export(tmp_path / "u.pt2")
    assert not list(tmp_path.iterdir())
