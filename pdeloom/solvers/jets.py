"""Forward derivatives. A jet is a tensor whose first dimension holds a value and its derivatives.

A `Basis` says which derivative each channel holds. Linear maps act on all channels alike, so a
layer stays one matrix product; only products and activations mix channels, by the two rules here.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

Derivative = tuple[int, ...]
"""Sorted axis numbers, repeated by order: (0, 1, 1) is ∂³/∂t∂x², and () is the value."""

Laplacian = tuple[tuple[int, float], ...]
"""Pairs (axis, weight) for Σ weight ∂²/∂axis², which needs one channel whatever its length."""

Channels = tuple[Tensor, ...]

Term = tuple[int, int, float]
"""Two channels and a coefficient: one term of the product rule or of the chain rule."""


@dataclass(frozen=True)
class Basis:
    """The channels of a jet: `derivatives`, lowest order first, then `laplacians`."""

    derivatives: tuple[Derivative, ...] = ((),)
    laplacians: tuple[Laplacian, ...] = ()

    @classmethod
    def holding(
        cls, derivatives: Iterable[Derivative], laplacians: Iterable[Laplacian] = ()
    ) -> "Basis":
        """The smallest basis with these channels and all that the product rule needs for them."""
        sums = tuple(dict.fromkeys(laplacians))
        wanted = [(), *derivatives, *((axis,) for terms in sums for axis, _ in terms)]
        closed = {part for derivative in wanted for part, _, _ in _splits(derivative)}
        return cls(tuple(sorted(closed, key=lambda part: (len(part), part))), sums)

    @classmethod
    def along_one_axis(cls, order: int) -> "Basis":
        return cls(tuple((0,) * count for count in range(order + 1)))

    def __len__(self) -> int:
        return len(self.derivatives) + len(self.laplacians)

    @cached_property
    def channel(self) -> dict[Derivative | Laplacian, int]:
        keys: list[Derivative | Laplacian] = [*self.derivatives, *self.laplacians]
        return {key: number for number, key in enumerate(keys)}

    @cached_property
    def order(self) -> int:
        return max(len(self.derivatives[-1]), 2 if self.laplacians else 0)

    @cached_property
    def axis_order(self) -> int:
        """The highest order taken along any one axis."""
        orders = [each.count(axis) for each in self.derivatives for axis in each]
        return max([*orders, 2 if self.laplacians else 0])

    @cached_property
    def cross_terms(self) -> list[list[Term]]:
        """Per channel c, the terms of (ab)_c = a₀ b_c + a_c b₀ + Σ coefficient aᵢ bⱼ."""
        at = self.channel
        return [
            [(at[left], at[right], count) for left, right, count in _splits(each) if left and right]
            for each in self.derivatives
        ] + [[(at[(axis,)], at[(axis,)], 2 * w) for axis, w in each] for each in self.laplacians]

    @cached_property
    def chain_terms(self) -> list[list[Term]]:
        """Per channel c, the terms of f(z)_c = s₀ z_c + Σ coefficient sᵢ zⱼ, where s = f'(z)."""
        at = self.channel
        return [
            [
                (at[left], at[each[:1] + right], count)
                for left, right, count in _splits(each[1:])
                if left
            ]
            for each in self.derivatives
        ] + [[(at[(axis,)], at[(axis,)], w) for axis, w in each] for each in self.laplacians]


def _splits(derivative: Derivative) -> Iterator[tuple[Derivative, Derivative, float]]:
    """Each way to share a derivative between two factors, with its binomial coefficient."""
    orders = Counter(derivative)
    for taken in itertools.product(*(range(order + 1) for order in orders.values())):
        left = Counter(dict(zip(orders, taken, strict=True)))
        count = math.prod(math.comb(orders[axis], left[axis]) for axis in orders)
        yield tuple(left.elements()), tuple((orders - left).elements()), count


def multiply(basis: Basis, a: Tensor, b: Tensor) -> Tensor:
    """The product of two jets with equally many dimensions, which broadcast."""
    return _Product.apply(basis, a, b)


def tanh(basis: Basis, z: Tensor) -> Tensor:
    return _Riccati.apply(basis, z, "tanh")


def sin(basis: Basis, z: Tensor) -> Tensor:
    return _Sine.apply(basis, z)


ACTIVATIONS = {"tanh": tanh, "sin": sin}


def softmax(basis: Basis, logits: Tensor) -> Tensor:
    """Softmax over the dimension before the last."""
    shifted = logits.clone()
    shifted[0] -= logits[0].detach().amax(-2, keepdim=True)
    powers = _Riccati.apply(basis, shifted, "exp")
    return multiply(basis, powers, _Riccati.apply(basis, powers.sum(-2, True), "reciprocal"))


def _pull_back(basis: Basis, factor: Tensor, gradient: Tensor) -> Tensor:
    """The transpose of multiplying by the jet `factor`: the one backward rule that jets need."""
    result = gradient * factor[0]
    pulled, factors, gradients = result.unbind(), factor.unbind(), gradient.unbind()
    for channel in range(1, len(basis)):
        pulled[0].addcmul_(factors[channel], gradients[channel])
        for i, j, coefficient in basis.cross_terms[channel]:
            pulled[j].addcmul_(factors[i], gradients[channel], value=coefficient)
    return result


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, basis: Basis, a: Tensor, b: Tensor) -> Tensor:
        product = a[0] * b
        product[1:].addcmul_(a[1:], b[0])
        for channel, terms in enumerate(basis.cross_terms):
            for i, j, coefficient in terms:
                product[channel].addcmul_(a[i], b[j], value=coefficient)
        ctx.basis = basis
        ctx.save_for_backward(a, b)
        return product

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        a, b = ctx.saved_tensors
        _, needs_a, needs_b = ctx.needs_input_grad
        return (
            None,
            _pull_back(ctx.basis, b, gradient).sum_to_size(a.shape) if needs_a else None,
            _pull_back(ctx.basis, a, gradient).sum_to_size(b.shape) if needs_b else None,
        )


class _Elementwise(torch.autograd.Function):
    """A function a = f(z) with slope s = f'(z), where s and a determine each other.

    Each channel of a then follows from lower channels of s, and the same channel of s from a.
    """

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (slope,) = ctx.saved_tensors
        return None, _pull_back(ctx.basis, slope, gradient), None


def _chain(basis: Basis, channel: int, slope: Channels, z: Channels, out: Channels) -> Tensor:
    result = torch.mul(slope[0], z[channel], out=out[channel])
    for i, j, coefficient in basis.chain_terms[channel]:
        result.addcmul_(slope[i], z[j], value=coefficient)
    return result


class _Sine(_Elementwise):
    @staticmethod
    def forward(ctx: Any, basis: Basis, z: Tensor) -> Tensor:
        result, slope = torch.empty_like(z), torch.empty_like(z)
        a, s, inner = result.unbind(), slope.unbind(), z.unbind()
        torch.sin(inner[0], out=a[0])
        torch.cos(inner[0], out=s[0])
        for channel in range(1, len(basis)):
            _chain(basis, channel, s, inner, out=a)
            if ctx.needs_input_grad[1] or channel < len(basis) - 1:
                _chain(basis, channel, a, inner, out=s).neg_()
        ctx.basis = basis
        ctx.save_for_backward(slope)
        return result


class _Riccati(_Elementwise):
    """The slope is a polynomial in the value: 1 − a² for tanh, −a² for 1/z, and a for exp."""

    @staticmethod
    def forward(ctx: Any, basis: Basis, z: Tensor, name: str) -> Tensor:
        result = torch.empty_like(z)
        slope = result if name == "exp" else torch.empty_like(z)
        a, s, inner = result.unbind(), slope.unbind(), z.unbind()
        zero = z.new_zeros(())
        if name == "exp":
            torch.exp(inner[0], out=a[0])
        elif name == "tanh":
            # In float64, torch's sigmoid is three times faster than its tanh.
            torch.mul(inner[0], 2, out=a[0]).sigmoid_()
            torch.add(zero - 1, a[0], alpha=2, out=a[0])
            torch.addcmul(zero + 1, a[0], a[0], value=-1, out=s[0])
        else:
            torch.reciprocal(inner[0], out=a[0])
            torch.addcmul(zero, a[0], a[0], value=-1, out=s[0])
        for channel in range(1, len(basis)):
            _chain(basis, channel, s, inner, out=a)
            if name != "exp" and (ctx.needs_input_grad[1] or channel < len(basis) - 1):
                torch.addcmul(zero, a[0], a[channel], value=-2, out=s[channel])
                for i, j, coefficient in basis.cross_terms[channel]:
                    s[channel].addcmul_(a[i], a[j], value=-coefficient)
        ctx.basis = basis
        ctx.save_for_backward(slope)
        return result
