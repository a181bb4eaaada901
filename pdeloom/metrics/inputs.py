"""Turns what users pass into checked float64 blocks, without copying it whole."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pdeloom.errors import InputError

Values = Any
"""A NumPy array, a nested list or a torch tensor."""

_BLOCK_SIZE = 2**15


def as_array(values: Values, name: str) -> np.ndarray:
    if hasattr(values, "detach"):  # a tensor, which we can know without importing torch
        values = values.detach().cpu().resolve_conj().resolve_neg()
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()  # NumPy has no bfloat16
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"`{name}` is not an array of numbers: {error}") from None
    if array.dtype.kind not in "biufc":
        raise InputError(f"`{name}` must hold numbers, not values of the type {array.dtype}.")
    if not array.size:
        raise InputError(f"`{name}` is empty.")
    if np.any(getattr(values, "_mask", False)):
        raise InputError(f"`{name}` is a masked array. Pass its data, and `mask` to choose points.")
    return array


def wide_type(array: np.ndarray) -> type:
    return np.complex128 if array.dtype.kind == "c" else np.float64


def check_finite(array: np.ndarray, name: str, fix: str = "") -> None:
    if not np.isfinite(array).all():
        found = "NaN" if np.isnan(array).any() else "an infinite value"
        raise InputError(f"`{name}` holds {found}. {fix}".strip())


class Comparison:
    """Predicted and true values of one shape, with the weights and the mask of their points."""

    def __init__(self, predicted: Values, true: Values, weights: Values, mask: Values) -> None:
        given = {"predicted": predicted, "true": true}
        given |= {k: v for k, v in [("weights", weights), ("mask", mask)] if v is not None}
        self._arrays = {name: as_array(values, name) for name, values in given.items()}
        shape = self._arrays["true"].shape
        for name, array in self._arrays.items():
            if array.shape != shape:
                raise InputError(
                    f"`{name}` has the shape {array.shape}, but `true` has {shape}."
                    " They must be the same: nothing is broadcast."
                )
        if mask is not None and self._arrays["mask"].dtype != bool:
            raise InputError("`mask` must be boolean: True where a point counts.")
        if weights is not None and self._arrays["weights"].dtype.kind == "c":
            raise InputError("`weights` must be real.")

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray | None]]:
        """Blocks of |error|, |true| and the weights, at the points that count."""
        arrays = self._arrays
        blocks = np.nditer(
            list(arrays.values()),
            flags=["external_loop", "buffered"],
            op_dtypes=[bool if name == "mask" else wide_type(a) for name, a in arrays.items()],
            casting="same_kind",
            buffersize=_BLOCK_SIZE,
        )
        any_counted = False
        for columns in blocks:
            block = dict(zip(arrays, columns, strict=True))
            if "mask" in block:
                block = _select(block, block.pop("mask"))
            for name, values in block.items():
                check_finite(values, name, "Pass `mask` to leave such points out.")
            if "weights" in block and not (block["weights"] > 0).all():
                if (block["weights"] < 0).any():
                    raise InputError("`weights` must not be negative.")
                block = _select(block, block["weights"] > 0)
            if len(block["true"]):
                any_counted = True
                error = np.abs(block["predicted"] - block["true"])
                yield error, np.abs(block["true"]), block.get("weights")
        if not any_counted:
            raise InputError("No point is left to score: the mask or the weights exclude them all.")


def _select(block: dict[str, np.ndarray], chosen: np.ndarray) -> dict[str, np.ndarray]:
    return {name: values.compress(chosen) for name, values in block.items()}
