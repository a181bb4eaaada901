import pytest

from pdeloom import Problem


@pytest.fixture(scope="session")
def rod():
    """-u'' = k π² sin(πx), whose solution is k sin(πx)."""
    return Problem(
        name="rod",
        fields=["u"],
        equations=["-u_xx = k*pi^2*sin(pi*x)"],
        parameters={"k": 1},
        domain={"x": [0, 1]},
        conditions={"boundary": "u = 0"},
        exact={"u": "k*sin(pi*x)"},
    )


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
