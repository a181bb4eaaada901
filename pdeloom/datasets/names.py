"""Matching the names we want to the names in a file."""

import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from pdeloom.errors import InputError

UNIT = r"\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\]"


def without_unit(heading: str) -> str:
    """`x (m)` and `x[m]` are `x`; `u (m/s) @ t=1` is `u @ t=1`."""
    return re.sub(rf"(?<=\S)\s*(?:{UNIT})(?=\s*@|$)", "", heading)


def match_names(wanted: Iterable[str], available: Iterable[str]) -> dict[str, str]:
    """Pair names exactly, then in any letter case where only one pairing is possible.

    Exact pairs go first so that a column `T` is not taken for the time `t` as well.
    """
    wanted, available = list(wanted), list(available)
    unclaimed = [name for name in available if name not in wanted]
    unmatched = [name.lower() for name in wanted if name not in available]
    pairs = {}
    for name in wanted:
        similar = [other for other in unclaimed if other.lower() == name.lower()]
        if name in available:
            pairs[name] = name
        elif len(similar) == 1 and unmatched.count(name.lower()) == 1:
            pairs[name] = similar[0]
    return pairs


def find_name(name: str, available: Collection[str]) -> str | None:
    """The one name that matches, as typed or else without its unit."""
    bare = without_unit(name)
    return match_names([name], available).get(name) or match_names([bare], available).get(bare)


def split_complex(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Replace each complex array `h` by the real arrays `h.re` and `h.im`."""
    parts: dict[str, np.ndarray] = {}
    for name, values in arrays.items():
        if np.iscomplexobj(values):
            parts |= {f"{name}.re": values.real, f"{name}.im": values.imag}
        else:
            parts[name] = values
    return parts


def join_complex(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The inverse of `split_complex`."""
    joined = {}
    for name, values in arrays.items():
        stem, _, part = name.rpartition(".")
        real, imaginary = arrays.get(f"{stem}.re"), arrays.get(f"{stem}.im")
        if part not in ("re", "im") or real is None or imaginary is None or stem in arrays:
            joined[name] = values
        elif real.shape != imaginary.shape or np.iscomplexobj(values):
            raise InputError(f"'{stem}.re' and '{stem}.im' must be real and of one shape.")
        elif part == "im":
            # `real + 1j * imaginary` would turn an infinite part into NaN.
            joined[stem] = real.astype(complex)
            joined[stem].imag = imaginary
    return joined
