"""One Adam step at the 3D paper's sizes: ours beside nested autograd, in the same process.

    python benchmarks/adam_step.py [PROBLEM ...] [--steps 10] [--device cpu]

The baseline is the model as the paper states it, in plain torch layers. It gets our weights and
points, and its loss must agree with ours before anything is timed. Our step includes drawing new
points where the recipe does so; the baseline's does not. On a CPU, both use one thread.
"""

import argparse
import math
import statistics
import time

import torch
from torch import nn

from pdeloom import load_problem
from pdeloom.solvers.devices import find_device
from pdeloom.solvers.journal import Journal
from pdeloom.solvers.methods.three_d import ThreeD
from pdeloom.solvers.paper.conditions import paper_built_in
from pdeloom.solvers.paper.plan import plan_for
from pdeloom.solvers.paper.training import PaperTraining
from pdeloom.solvers.settings import Settings


def plain_layers(mlp, group):
    layers = []
    for ours in mlp.layers:
        layer = nn.Linear(*reversed(ours.weight.shape[1:]))
        layer.load_state_dict({"weight": ours.weight[group], "bias": ours.bias[group]})
        layers += [layer, nn.Tanh()]
    return nn.Sequential(*layers[:-1])


class Nested(nn.Module):
    def __init__(self, mixture):
        super().__init__()
        count = mixture.architecture.experts
        self.experts = nn.ModuleList(plain_layers(mixture.experts, k) for k in range(count))
        self.router = plain_layers(mixture.router, 0) if count > 1 else None
        self.middle, self.half_length = mixture.frame.middle.T, mixture.frame.half_length.T

    def forward(self, points):
        z = (points - self.middle) / self.half_length
        inputs = [torch.stack([x, torch.full_like(x, index)], 1) for index, x in enumerate(z.T)]
        values = [math.prod(map(expert, inputs)).mean(1) for expert in self.experts]
        if self.router is None:
            return values[0]
        return (self.router(z).softmax(1) * torch.stack(values, 1)).sum(1)


def slopes(values, points):
    return torch.autograd.grad(values.sum(), points, create_graph=True)[0]


def poisson(u, inside, boundary):
    dimension, first = inside.shape[1], slopes(u(inside), inside)
    laplacian = sum(slopes(first[:, axis], inside)[:, axis] for axis in range(dimension))
    source = dimension * math.pi**2 * (math.pi * inside.detach()).sin().prod(1)
    return (laplacian + source).square().mean() + 5000 * u(boundary).square().mean()


def burgers(u, inside, start, boundary):
    values = u(inside)
    u_t, u_x = slopes(values, inside).T
    residual = u_t + values * u_x - 0.01 / math.pi * slopes(u_x, inside)[:, 1]
    misfit = u(start) + (math.pi * start[:, 1]).sin()
    return residual.square().mean() + 10 * misfit.square().mean() + u(boundary).square().mean()


CASES = {"poisson-5d": (poisson, 5), "poisson-10d": (poisson, 5), "burgers": (burgers, 2)}


def steppers(name, device):
    """Two functions that each take an Adam step: ours, then the baseline's."""
    problem, settings = load_problem(name), Settings(recipe="paper")
    plan = plan_for(problem, settings)
    method = ThreeD(problem, paper_built_in(problem, plan))
    training = PaperTraining(method, plan, Journal(settings, device, print))
    nested = Nested(training.model.network).to(device)
    points = [torch.cat([part.points[0] for part in parts]) for parts in training.loss.samples]
    points[0].requires_grad_()
    loss = CASES[name][0]
    ours, theirs = training.loss.backward().full, loss(nested, *points).item()
    assert math.isclose(ours, theirs, rel_tol=1e-4), (ours, theirs)
    optimizer = torch.optim.Adam(nested.parameters(), plan.learning_rate)

    def baseline():
        optimizer.zero_grad()
        loss(nested, *points).backward(inputs=list(nested.parameters()))
        optimizer.step()

    return training.adam(0).__next__, baseline


def seconds(step, device):
    """CPU time on a CPU, so that other work on the machine counts for little."""
    clock = time.process_time if device.type == "cpu" else time.perf_counter
    began = clock()
    step()
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return clock() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("problems", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    device = find_device(arguments.device)
    torch.set_num_threads(1)
    print("| Problem | Ours (ms) | Nested autograd (ms) | Speed-up | Target |")
    print("|---|---|---|---|---|")
    for name in arguments.problems:
        pair, target = steppers(name, device), CASES[name][1]
        # They take turns, and the first turn only warms up.
        turns = [[seconds(step, device) for step in pair] for _ in range(arguments.steps + 1)][1:]
        ours, nested = (1e3 * statistics.median(each) for each in zip(*turns, strict=True))
        print(f"| {name} | {ours:.0f} | {nested:.0f} | {nested / ours:.1f} | {target} |")


if __name__ == "__main__":
    main()
