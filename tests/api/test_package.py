import subprocess
import sys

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
