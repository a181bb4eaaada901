"""Solves each problem in docs/gallery.md under default settings, and draws its picture again.

python benchmarks/gallery.py [PICTURE ...]
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from runs import EXAMPLES, HERE

import pdeloom
from pdeloom.plots import plot_run

DOCS = HERE.parent / "docs"
ENTRY = re.compile(r"```toml[^\n]*\n(.*?)```\s*!\[[^]]*\]\(([^)]*)\)", re.DOTALL)
WIDEST, COLOURS = 900, 128


def draw(statement, picture, folder):
    (path := folder / f"{picture.stem}.toml").write_text(statement)
    solution = pdeloom.solve(path)
    report = solution.report
    print(picture.stem, report.status, report.estimated_error, report.relative_l2, flush=True)
    plot_run(solution, folder)
    with Image.open(folder / "solution.png") as image:
        image.thumbnail((WIDEST, WIDEST))
        picture.parent.mkdir(exist_ok=True)
        image.convert("RGB").quantize(COLOURS).save(picture, optimize=True)


def main(names):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(EXAMPLES / "find-diffusivity.csv", folder)
        for statement, picture in ENTRY.findall((DOCS / "gallery.md").read_text()):
            if not names or Path(picture).stem in names:
                draw(statement, DOCS / picture, Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])
