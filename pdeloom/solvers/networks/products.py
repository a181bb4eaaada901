"""From jets along single axes to jets in all axes."""

import torch
from torch import Tensor

from pdeloom.solvers.jets import Basis, multiply
from pdeloom.solvers.networks.frame import Frame


def side_by_side(basis: Basis, jets: Tensor) -> Tensor:
    """Functions of one axis each, (order, axis, feature, point), as (channel, function, point)."""
    result = jets.new_zeros(len(basis), *jets.shape[1:])
    result[0] = jets[0]
    for channel, derivative in enumerate(basis.derivatives):
        if len(set(derivative)) == 1:
            result[channel, derivative[0]] = jets[len(derivative), derivative[0]]
    for laplacian in basis.laplacians:
        for axis, weight in laplacian:
            result[basis.channel[laplacian], axis] = weight * jets[2, axis]
    return result.flatten(1, 2)


def product_over_axes(basis: Basis, factors: Tensor) -> Tensor:
    """Π fⱼ(xⱼ) as (channel, ...), from factors shaped (order, axis, ...), in O(axes)."""
    dimension = factors.shape[1]
    # Row order·dimension + axis: the product with only that axis's factor differentiated.
    pure = (factors * _products_of_the_others(factors[0])).flatten(0, 1)
    extra: list[Tensor] = []
    rows = []
    for derivative in basis.derivatives:
        if len(set(derivative)) <= 1:
            rows.append(len(derivative) * dimension + max(derivative, default=0))
        else:
            rows.append(len(pure) + len(extra))
            orders = [derivative.count(axis) for axis in range(dimension)]
            extra.append(factors[orders, range(dimension)].prod(0))
    for laplacian in basis.laplacians:
        rows.append(len(pure) + len(extra))
        weights = [0.0] * dimension
        for axis, weight in laplacian:
            weights[axis] = weight
        second = pure[2 * dimension : 3 * dimension]
        extra.append(torch.tensordot(pure.new_tensor(weights), second, 1))
    table = torch.cat([pure, torch.stack(extra)]) if extra else pure
    return table.index_select(0, torch.tensor(rows, device=table.device))


def with_multipliers(basis: Basis, frame: Frame, points: Tensor, outputs: Tensor) -> Tensor:
    """Jets shaped (channel, output, point), made to vanish where the frame says."""
    if not frame.vanishes:
        return outputs
    multiplier = product_over_axes(basis, frame.multipliers(points, basis.axis_order))
    return multiply(basis, multiplier, outputs)


def _products_of_the_others(values: Tensor) -> Tensor:
    """Pairs the values up and recurses, so that it never divides by a factor that is zero."""
    count = len(values)
    if count <= 2:
        return values.flip(0) if count == 2 else torch.ones_like(values)
    if count % 2:
        values = torch.cat([values, torch.ones_like(values[:1])])
    halves = values.unflatten(0, (2, -1))
    return (halves.flip(0) * _products_of_the_others(halves[0] * halves[1])).flatten(0, 1)[:count]
