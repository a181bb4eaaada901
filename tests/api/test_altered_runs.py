"""A run from someone else may hold anything, and opening it must stay safe."""

import json
import shutil
from pathlib import Path

import h5py
import pytest

from pdeloom import InputError, load_solution

STORED = Path(__file__).parents[1] / "solvers" / "stored" / "version-1.h5"
CODE = "open('ran', 'w')"


@pytest.mark.parametrize(
    ("attribute", "value", "message"),
    [
        ("format_version", 999, r"version 999.*Upgrade"),
        ("problem", f'fields = ["u"]\nequations = ["u = {CODE}"]\ndomain.x = [0, 1]', "no meaning"),
        ("lifts", json.dumps({"u": ["sympify", CODE]}), "damaged"),
    ],
    ids=["a newer format", "code in the problem", "code in a lift"],
)
def test_it_is_refused_and_nothing_in_it_runs(tmp_path, monkeypatch, attribute, value, message):
    monkeypatch.chdir(tmp_path)
    with h5py.File(shutil.copy(STORED, "run.h5"), "r+") as file:
        file.attrs[attribute] = value
    with pytest.raises(InputError, match=message):
        load_solution("run.h5")
    assert not Path("ran").exists()
