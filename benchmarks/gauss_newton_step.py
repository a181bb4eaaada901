"""What a Gauss-Newton step costs beside its linear algebra, and the memory of a large one.

    python benchmarks/gauss_newton_step.py [step] [memory] [--device cuda]

The networks are plain MLPs on Burgers. A step includes renewing points, the Jacobian, the Gram
product, the factorisation and every trial. It is set against one Gram product of a Jacobian of
the same shape, by the solver's own triangular routine, and one Cholesky factorisation.
Runs replace their entries in results/gauss_newton_step.json.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import torch
from runs import HERE, print_sections, seconds_per_step, solve_apart, store

import pdeloom
from pdeloom.solvers.optimizers.linear import _add_lower_gram

DEPTH = 4
# Width and points: three points for each parameter, as the solver would choose.
SIZES = {"1,000": (17, 3000), "5,000": (40, 15000)}
LARGE = 81, 100_000
STEPS = 12


def step(device):
    for name, (width, points) in SIZES.items():
        sizes = {"width": width, "depth": DEPTH, "points": points, "max_steps": STEPS}
        solution = pdeloom.solve("burgers", "pinn", **sizes, device=device, score=False)
        whole = seconds_per_step(solution.history)
        count = solution.report.trainable_parameters
        gram, factorisation = linear_algebra(count, points, torch.device(device))
        row = {"Parameters": count, "Points": points, "Step (s)": whole, "Gram (s)": gram}
        row |= {"Cholesky (s)": factorisation, "Ratio": whole / (gram + factorisation)}
        yield name, row | {"Target": 1.5}


def linear_algebra(count, points, device):
    """The median seconds of the Gram product and of its factorisation."""

    def now():
        torch.get_device_module(device).synchronize()
        return time.perf_counter()

    generator = torch.Generator().manual_seed(0)
    jacobian = torch.randn(count, points, dtype=torch.float64, generator=generator).to(device).T
    marks = []
    for _ in range(3):
        gram, started = jacobian.new_zeros(count, count), now()
        _add_lower_gram(gram, jacobian)
        formed = now()
        torch.linalg.cholesky(gram)
        marks.append((formed - started, now() - formed))
    return map(statistics.median, zip(*marks, strict=True))


def memory(device):
    """One step and one error estimate. The memory is the host's, for the whole process."""
    width, points = LARGE
    sizes = f"--width={width}", f"--depth={DEPTH}", f"--points={points}", "--max-steps=1"
    choices = "--method=pinn", "--time-limit=inf", f"--device={device}", "--no-score"
    with tempfile.TemporaryDirectory() as folder:
        report = solve_apart("burgers", folder, *sizes, *choices, check=True)
    row = {"Parameters": report["trainable_parameters"], "Points": points, "Steps": report["steps"]}
    row |= {"Seconds": round(report["process_seconds"]), "GB": report["peak_gigabytes"]}
    yield "20,000", row | {"Target": 8}


def main():
    sections = {"step": step, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", help="step or memory; none to print only")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--out", type=Path, default=HERE / "results" / "gauss_newton_step.json")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(sections):
        parser.error(f"no section is named {', '.join(unknown)}")
    for section in options.sections:
        for name, row in sections[section](options.device):
            store(options.out, f"{section} on {options.device}", name, row)
    print_sections(options.out, "Size")


if __name__ == "__main__":
    main()
