"""A run of format version 1, which every later release must open."""

from pathlib import Path

import pytest

from pdeloom import load_solution


def test_a_version_1_run_gives_the_values_it_gave_when_it_was_saved():
    solution = load_solution(Path(__file__).parent / "stored" / "version-1.h5")
    values = solution(t=[0.01, 0.5, 1.0], x=[-0.99, 0.1, 0.6])["u"]
    assert values == pytest.approx(
        [-0.9838837982458833, 0.15511592085140696, -0.990296158174237], rel=1e-9
    )
    assert solution.report.steps == len(solution.history) == 40
    assert solution.problem.name == "allen-cahn"
