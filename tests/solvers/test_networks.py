import math

import numpy as np
import pytest
import torch

from pdeloom.solvers.jets import Basis
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.networks.frame import Frame
from pdeloom.solvers.networks.mixture import Mixture, UnsharedMixture
from pdeloom.solvers.networks.plain import Plain

SMALL = Architecture(width=5, depth=2, rank=3, experts=3, router_width=4, router_depth=2)
SINGLE = Architecture(width=5, depth=2, rank=2)
NETWORKS = [(Mixture, SMALL), (Mixture, SINGLE), (UnsharedMixture, SMALL), (Plain, SMALL)]


def bare_frame(dimension, outputs=1):
    bounds = np.tile([0.0, 1.0], (dimension, 1))
    return Frame(bounds, [False] * dimension, np.zeros((outputs, dimension, 2), int))


def full_frame(dimension):
    """Unequal lengths, a periodic axis, and two outputs that vanish in different ways."""
    bounds = np.array([[-1.0 + axis, 0.5 + 2 * axis] for axis in range(dimension)])
    vanishing = np.zeros((2, dimension, 2), int)
    vanishing[0, 0] = 2, 1
    vanishing[1, 0] = 0, 1
    return Frame(bounds, [axis == 1 for axis in range(dimension)], vanishing)


def started(kind, frame, architecture, seed=0):
    network = kind(frame, architecture)
    generator = torch.Generator().manual_seed(seed)
    network.randomise(generator)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.1 * torch.randn(parameter.shape, generator=generator)
    return network


def points_in(frame, count=7):
    unit = torch.rand(count, frame.dimension, generator=torch.Generator().manual_seed(1)).double()
    return frame.middle.T + frame.half_length.T * (2 * unit - 1)


def perceptron(mlp, group, inputs):
    *hidden, last = mlp.layers
    for layer in hidden:
        inputs = torch.tanh(inputs @ layer.weight[group].T + layer.bias[group])
    return inputs @ last.weight[group].T + last.bias[group]


def by_the_paper(network, points):
    """Equations 3.1 to 3.3 in plain torch, which nested autograd can differentiate."""
    frame, architecture, dimension = network.frame, network.architecture, network.frame.dimension
    z = (points - frame.middle.T) / frame.half_length.T
    inputs = [
        torch.stack([(torch.pi * x).sin(), (torch.pi * x).cos()] if wraps else [x, 0 * x], -1)
        for x, wraps in zip(z.T, frame.is_periodic, strict=True)
    ]
    inputs = [each[:, : frame.features] for each in inputs]
    powers = z[..., None] ** torch.arange(len(frame.polynomials))
    multiplier = math.prod(torch.einsum("pan,nao->apo", powers, frame.polynomials[..., 0]))
    if isinstance(network, Plain):
        return multiplier * perceptron(network.mlp, 0, torch.cat(inputs, 1))

    def factor(expert, axis):
        if not network.shares_axes:
            return perceptron(network.experts, expert * dimension + axis, inputs[axis])
        index = torch.linspace(-1, 1, dimension, dtype=z.dtype)[axis].expand(len(z), 1)
        return perceptron(network.experts, expert, torch.cat([inputs[axis], index], 1))

    experts = torch.stack(
        [
            math.prod(factor(expert, axis) for axis in range(dimension))
            for expert in range(architecture.experts)
        ],
        1,
    )
    experts = experts.unflatten(-1, (architecture.rank, -1)).sum(2) / architecture.rank
    if network.router is not None:
        experts = (
            experts * perceptron(network.router, 0, torch.cat(inputs, 1)).softmax(1)[..., None]
        )
    return multiplier * experts.sum(1)


def nested(values, points, derivative):
    for axis in derivative:
        values = torch.autograd.grad(values.sum(), points, create_graph=True)[0][:, axis]
    return values


@pytest.mark.parametrize(("kind", "architecture"), NETWORKS)
@pytest.mark.parametrize(
    ("dimension", "derivatives", "laplacians"),
    [
        (1, [(0, 0, 0, 0)], []),
        (2, [(0, 0, 1, 1), (1, 1, 1, 1), (0, 0, 0)], []),
        (3, [(0, 1, 2), (0, 0)], [((0, 1.0), (1, -4.0), (2, 0.5))]),
        (7, [(0,), (3, 6)], [tuple((axis, 1.0) for axis in range(1, 7))]),
    ],
)
def test_jets_and_their_gradients_match_nested_autograd(
    kind, architecture, dimension, derivatives, laplacians
):
    network = started(kind, full_frame(dimension), architecture)
    basis = Basis.holding(derivatives, laplacians)
    points = points_in(network.frame).requires_grad_()
    jets = network(basis, points.detach())

    def channels(values):
        sums = [
            sum(weight * nested(values, points, (axis, axis)) for axis, weight in laplacian)
            for laplacian in basis.laplacians
        ]
        return torch.stack([*(nested(values, points, each) for each in basis.derivatives), *sums])

    expected = torch.stack([channels(values) for values in by_the_paper(network, points).T], 1)
    torch.testing.assert_close(jets, expected, rtol=1e-9, atol=1e-10)
    parameters = list(network.parameters())
    size = expected.detach().abs().amax(2, keepdim=True)
    torch.testing.assert_close(
        torch.autograd.grad((jets / size).square().sum(), parameters),
        torch.autograd.grad((expected / size).square().sum(), parameters),
        rtol=1e-8,
        atol=1e-9,
    )


@pytest.mark.parametrize(
    ("kind", "dimension", "rank", "experts", "count"),
    [
        (Mixture, 5, 16, 1, 5392),
        (Mixture, 10, 16, 1, 5392),
        (Mixture, 2, 16, 2, 23586),
        (Mixture, 2, 16, 3, 29043),
        (Mixture, 2, 16, 4, 34500),
        (UnsharedMixture, 5, 16, 1, 26640),
        (UnsharedMixture, 10, 16, 1, 53280),
        (UnsharedMixture, 2, 16, 1, 10656),
        (UnsharedMixture, 3, 16, 1, 15984),
        (UnsharedMixture, 2, 16, 2, 34114),
        (UnsharedMixture, 2, 16, 3, 44835),
        (UnsharedMixture, 2, 16, 4, 55556),
        (UnsharedMixture, 5, 1, 1, 21765),
        (Mixture, 5, 1, 1, 4417),
        (Mixture, 10, 5, 1, 4677),
    ],
)
def test_parameter_counts_are_the_papers(kind, dimension, rank, experts, count):
    architecture = Architecture(64, 2, rank, experts, router_width=64, router_depth=4)
    assert sum(p.numel() for p in kind(bare_frame(dimension), architecture).parameters()) == count


@pytest.mark.parametrize(("dimension", "count"), [(5, 21249), (10, 21569)])
def test_the_vanilla_pinn_has_the_papers_parameter_count(dimension, count):
    network = Plain(bare_frame(dimension), Architecture(64, 6))
    assert sum(p.numel() for p in network.parameters()) == count


@pytest.mark.parametrize(("kind", "architecture"), NETWORKS)
def test_a_wider_network_inherits_the_same_function(kind, architecture):
    small = started(kind, full_frame(2), architecture)
    wider = Architecture(
        9, 2, architecture.rank, architecture.experts, 7, architecture.router_depth
    )
    large = started(kind, full_frame(2), wider, seed=5)
    large.inherit(small)
    points = points_in(small.frame)
    torch.testing.assert_close(large(Basis(), points), small(Basis(), points))


def test_the_gate_loss_is_the_squared_coefficient_of_variation():
    network = started(Mixture, bare_frame(2), Architecture(4, 1, 1, 2, 4, 1))
    last = network.router.layers[-1]
    with torch.no_grad():
        last.weight.zero_()
        last.bias[0] = torch.tensor([0.75, 0.25]).log()
    assert network.gate_loss(points_in(network.frame)).item() == pytest.approx(0.25)
