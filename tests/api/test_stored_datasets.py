"""The references in `datasets/` still solve the catalog's problems."""

from pathlib import Path

import pytest

import pdeloom

FOLDER = Path(__file__).parents[2] / "datasets"


@pytest.mark.parametrize(
    ("name", "stated", "fresh"),
    [("allen-cahn", 1e-8, 1e-6), ("burgers", 1e-12, 1e-10), ("poisson-lshape", 5e-7, 1e-5)],
)
def test_a_stored_dataset_matches_a_coarser_fresh_solve(name, stated, fresh):
    path = FOLDER / f"{name}.h5"
    stored = pdeloom.load_dataset(path)
    assert path.stat().st_size < 2e6
    assert stored.error_estimate <= stated
    score = pdeloom.score(path, name, tol=fresh)
    assert score.same_problem
    assert score.relative_l2 <= 3 * (score.reference_error + stored.error_estimate) <= 4 * fresh
