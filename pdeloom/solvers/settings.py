"""What a user may choose about a solve. Importing this does not import torch."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from pdeloom.errors import InputError, suggest
from pdeloom.solvers.methods import METHODS

_WHOLE_NUMBERS = {
    "max_steps": (0, 10**12),
    "seed": (0, 2**63 - 1),
    "rank": (1, 256),
    "experts": (1, 32),
}


@dataclass(frozen=True)
class Settings:
    """`rank` and `experts` are chosen by the solver where they are None."""

    method: str = "auto"
    tol: float = 1e-5
    time_limit: float = 300.0
    max_steps: int | None = None
    seed: int = 1234
    device: str = "auto"
    rank: int | None = None
    experts: int | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"There is no method '{self.method}'. {suggest(self.method, METHODS)}")
        for name in ("tol", "time_limit"):
            value = getattr(self, name)
            if not isinstance(value, Real) or math.isnan(value) or value <= 0:
                raise InputError(f"{name} must be a positive number, not {value!r}.")
            object.__setattr__(self, name, float(value))
        for name, (least, most) in _WHOLE_NUMBERS.items():
            value = getattr(self, name)
            if value is None and name != "seed":
                continue
            if not isinstance(value, Integral) or not least <= int(value) <= most:
                raise InputError(
                    f"{name} must be a whole number from {least} to {most}, not {value!r}."
                )
            object.__setattr__(self, name, int(value))
        object.__setattr__(self, "device", str(self.device))
