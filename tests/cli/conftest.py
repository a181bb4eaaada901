import json

import pytest
from click.testing import CliRunner

from pdeloom.cli import main


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


class Cli:
    """The command, in this process. An exception that would be a traceback fails the test."""

    def __call__(self, *arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout, parse_constant=_refuse)

    def error(self, *arguments):
        result = self(*arguments, status=2)
        assert result.stdout == ""
        return result.stderr


@pytest.fixture(scope="session")
def cli():
    return Cli()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def wave_run(cli, tmp_path_factory):
    """A run of wave-1d, whose solution is sin(πx) cos(2πt), with its pictures."""
    folder = tmp_path_factory.mktemp("runs") / "wave"
    cli("solve", "wave-1d", "--method", "3d", "--tol", "1e-3", "--out", folder)
    return folder


@pytest.fixture
def rod(tmp_path):
    """Writes the problem -u'' = 2 with zero ends, with this formula as its [exact] table."""

    def write(exact="x*(1 - x)"):
        path = tmp_path / "rod.toml"
        path.write_text(
            'fields = ["u"]\nequations = ["-u_xx = 2"]\n[domain]\nx = [0, 1]\n'
            f'[conditions]\nboundary = "u = 0"\n[exact]\nu = "{exact}"\n'
        )
        return path

    return write
