from pathlib import Path

from pdeloom.problems import load_problem

PROBLEMS = Path(__file__).parents[2] / "benchmarks" / "problems"


def test_every_benchmark_problem_loads_and_each_kind_is_in_both_halves():
    kinds = {}
    for path in PROBLEMS.glob("*/*.toml"):
        load_problem(path)
        kinds.setdefault(path.parent.name, set()).add(path.stem.partition("-")[0])
    assert kinds["tuning"] == kinds["untouched"]
