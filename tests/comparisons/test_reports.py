"""The arithmetic of the table, and its files, from outcomes that are written out here."""

import csv
import json
from html.parser import HTMLParser

import pytest

from pdeloom import Problem
from pdeloom.comparisons import Comparison, Outcome, Row
from pdeloom.comparisons.plan import plan

NAME = "=a_b|<i>$x^2$ & 5% \\input{z}\n[c]*"
REASON = "<script>boom</script>\n\\end{tabular} | \x1b[31m"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def finished(error, curve, memory, hardware="A"):
    machine = {"hardware": hardware, "versions": {"torch": "2"}}
    sizes = {"seconds": curve[-1][1], "parameters": 1200, "peak_memory_bytes": memory}
    return Outcome("converged", relative_l2=error, curve=curve, machine=machine, **sizes)


@pytest.fixture(scope="module")
def comparison(rod, tmp_path_factory):
    problem = Problem.from_text(f"# </pre><i>\n{rod.text}", name=NAME)
    first, second = plan(problem, ["3d", "pinn"], [1, 2, 3], {"time_limit": float("inf")})
    outcomes = [
        finished(1e-3, [(1, 1.0, 0.5), (2, 2.0, 5e-3), (3, 5.0, 1e-3)], 4e8),
        finished(3e-3, [(1, 1.0, 0.5), (2, 4.0, 3e-3)], 5e8, hardware="B"),
        Outcome("failed", REASON),
    ]
    rows = [Row(first, outcomes), Row(second, [Outcome("refused", "it has holes")] * 3)]
    comparison = Comparison(rows, {NAME: "The closed form."}, [1e-2, 1e-3, 2.5e-4], 6, 0)
    comparison.save(tmp_path_factory.mktemp("reports"))
    return comparison


@pytest.fixture(scope="module")
def texts(comparison):
    return {path.suffix: path.read_text(encoding="utf-8") for path in comparison.files}


def test_a_row_sums_up_the_runs_that_finished(comparison):
    table = comparison.table()
    assert table.header[3:6] == ["s to 1e-2", "s to 1e-3", "s to 2.5e-4"]
    assert table.body[0][1:] == [
        *("3d", "2.00e-03 ± 1.4e-03", "3.00 (2/3)", "5.00 (1/3)", "–", "4.5", "1,200", "500", "–"),
        "2 converged, 1 failed",
    ]
    assert set(table.body[1][2:]) == {"–", "refused"}
    text = str(comparison)
    assert "pinn, refused: it has holes" in text
    assert "3d, seed 3 failed: <script>" in text
    assert "budgets were not equal" in text
    assert "\x1b" not in text


def test_csv_and_json_hold_the_figures_in_full(texts):
    first, second = csv.DictReader(texts[".csv"].splitlines(keepends=True))
    assert first["problem"] == f"'{NAME}"
    assert float(first["error_std"]) == pytest.approx(2**0.5 * 1e-3, rel=1e-12)
    assert (second["error_mean"], second["reason"]) == ("", "refused: it has holes")
    stored = json.loads(texts[".json"], parse_constant=pytest.fail)
    assert stored["rows"][0]["problem"] == NAME
    assert stored["rows"][0]["runs"][2]["reason"] == REASON


def test_html_stands_alone_and_shows_text_as_text(texts):
    page = Page(texts[".html"])
    assert not {"script", "i", "link", "a"} & {tag for tag, _ in page.tags}
    assert NAME in page.text
    assert "<script>boom</script>" in page.text
    (image,) = (attributes for tag, attributes in page.tags if tag == "img")
    assert image["src"].startswith("data:image/png;base64,iVBOR")


def test_markdown_shows_text_as_text(texts):
    from markdown_it import MarkdownIt

    page = Page(MarkdownIt().enable("table").render(texts[".md"]))
    assert {tag for tag, _ in page.tags} == {
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "ul",
        "li",
    }
    assert f"\n{' '.join(NAME.split())}\n3d\n" in page.text


def test_latex_shows_text_as_text(texts):
    lines = [line for line in texts[".tex"].splitlines() if not line.startswith("%")]
    assert len(lines) == 8
    assert lines[4].startswith(
        r"=a\_b\textbar{}\textless{}i\textgreater{}\$x\textasciicircum{}2\$ \& 5\% "
        r"\textbackslash{}input\{z\} {[}c{]}{*} & 3d & 2.00e-03 $\pm$ 1.4e-03 & "
    )
