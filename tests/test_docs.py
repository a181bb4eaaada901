"""Runs the code blocks of the README and the manual, as a reader who follows a page would.

The blocks of a page run from top to bottom, in one new folder and one Python namespace. The folder
starts with `datasets`, `examples` and the files of `readers_files`. Training is cut to one step.

    ```python   is executed; `pdeloom` is already imported.
    ```sh       has its `pdeloom …` lines run, which must end with status 0 or 3.
    ```toml     is loaded if it states a whole problem, and kept as `my.toml`.

Open a block with "```sh no-run" (or python, or toml) if it takes more than a second or two, or
needs what the page does not make. Readers do not see the word, and the block is still parsed,
options included. Blocks that call `compare` or `reproduce` start many runs, and need no mark.
"""

import re
import shlex
import shutil
import textwrap
import tomllib
from itertools import takewhile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import savemat

import pdeloom
from pdeloom.cli import main
from pdeloom.solvers.settings import Settings

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```(\w*)( no-run)?\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
MANY_RUNS = re.compile(r"pdeloom[ .](compare|reproduce)\b")


def check_python(code, run, namespace):
    compiled = compile(code, "<block>", "exec")
    if run:
        exec(compiled, namespace)


def check_sh(code, run, _):
    for line in re.findall(r"^pdeloom (.*)", code.replace("\\\n", " "), re.MULTILINE):
        words = list(takewhile(lambda w: w not in ("|", ">"), shlex.split(line, comments=True)))
        if run:
            result = CliRunner().invoke(main, words, catch_exceptions=False)
            assert result.exit_code in (0, 3), f"pdeloom {line}\n{result.output}"
        else:
            main.commands[words[0]].make_context(words[0], words[1:])


def check_toml(code, run, _):
    if "fields" in tomllib.loads(code) and run:
        Path("my.toml").write_text(code, encoding="utf-8")
        pdeloom.load_problem("my.toml")


CHECKS = {"python": check_python, "sh": check_sh, "toml": check_toml}


def blocks(text):
    """The line, language, mark and code of each block that can be checked."""
    found = list(BLOCK.finditer(text))
    assert 2 * len(found) == len(re.findall("^ *```", text, re.MULTILINE)), "A fence is mistyped."
    return [
        (text.count("\n", 0, block.start()) + 1, block[1], block[2], textwrap.dedent(block[3]))
        for block in found
        if block[1] in CHECKS
    ]


PAGES = {
    page.name: found
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (found := blocks(page.read_text(encoding="utf-8")))
}


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in "datasets", "examples":
        shutil.copytree(ROOT / folder, folder)
    Path("points.csv").write_text("t,x\n0.5,0.25\n")
    Path("my-solver.csv").write_text("t,x,u\n0,0.5,-1\n0,-0.5,1\n")
    savemat("burgers_shock.mat", {"t": [0, 0.5], "x": [-0.5, 0, 0.5], "usol": np.ones((3, 2))})


@pytest.fixture
def one_step(monkeypatch):
    def cut_short(settings, *arguments, make=Settings.__init__, **options):
        make(settings, *arguments, **options)
        vars(settings)["max_steps"] = 1

    monkeypatch.setattr(Settings, "__init__", cut_short)


@pytest.mark.usefixtures("readers_files", "one_step")
@pytest.mark.parametrize("page", PAGES)
def test_code_blocks(page):
    namespace = {"pdeloom": pdeloom}
    for line, language, mark, code in PAGES[page]:
        try:
            CHECKS[language](code, not mark and not MANY_RUNS.search(code), namespace)
        except Exception as error:
            error.add_note(f"In the block at line {line} of {page}.")
            raise
