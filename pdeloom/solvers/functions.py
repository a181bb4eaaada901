"""The functions of the problem format, on tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pdeloom.problems import NUMPY


def _taking_numbers(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Most of torch's functions refuse a plain number, and the others round it to float32."""

    def apply(*operands: Any) -> Tensor:
        device = next(each.device for each in operands if isinstance(each, Tensor))
        return function(
            *(
                each if isinstance(each, Tensor) else torch.tensor(np.asarray(each), device=device)
                for each in operands
            )
        )

    return apply


_OWN_NAMES: dict[str, Callable[..., Tensor]] = {
    "sign": torch.sgn,
    "re": torch.real,
    "im": lambda z: z.imag if z.is_complex() else torch.zeros_like(z),
    "conj": torch.conj_physical,
}

TORCH = {
    name: _taking_numbers(_OWN_NAMES.get(name) or getattr(torch, name))
    for name in NUMPY
    if name != "apply_numpy"  # Tables depend on coordinates alone, so NumPy has read them already.
}
