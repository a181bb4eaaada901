import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples" / "problems"


@pytest.fixture(scope="session")
def published():
    folder = os.environ.get("PDELOOM_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("PDELOOM_DATA does not name the folder of published results")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PDELOOM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def refused_problem(tmp_path):
    """A file that no neural method takes, since an unknown constant places its jump."""
    path = tmp_path / "switch.toml"
    path.write_text(
        'fields = ["u"]\nequations = ["u_t = where(t < s, 1, 0)"]\nunknowns = { s = 0.5 }\n'
        'domain = { t = [0, 1] }\nconditions = { initial = "u = 0", "t = 1" = "u = 0.3" }\n'
    )
    return path
