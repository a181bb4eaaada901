import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

import pdeloom


def test_every_public_name_resolves():
    assert all(getattr(pdeloom, name) for name in pdeloom.__all__)
    assert set(pdeloom.__all__) <= set(dir(pdeloom))
    with pytest.raises(AttributeError, match="solv"):
        pdeloom.solv  # noqa: B018


def test_the_metrics_need_numpy_alone():
    script = (
        "import sys, pdeloom.metrics;"
        "print(sorted({'sympy', 'scipy', 'torch', 'h5py', 'click'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_every_imported_library_is_a_stated_dependency():
    package = Path(pdeloom.__file__).parent
    project = tomllib.loads((package.parent / "pyproject.toml").read_text())["project"]
    stated = " ".join([*project["dependencies"], *project["optional-dependencies"]["cluster"]])
    source = "\n".join(path.read_text(encoding="utf-8") for path in package.rglob("*.py"))
    found = re.findall(r"^ *(?:from (\w+)\S* import |import (\w+)\S*(?: as \w+)?$)", source, re.M)
    imported = set(map("".join, found)) - {"pdeloom", *sys.stdlib_module_names}
    providers = packages_distributions()
    needed = {providers[name][0].lower().replace("_", "-") for name in imported}
    assert {"torch", "scikit-fem"} <= needed <= set(re.findall(r"[\w-]+", stated))
