"""How Adam's learning rate, and the equations' weight, change from step to step."""

import math

_LAST_COSINE_RATE = 1e-6
_RAMP_START, _RAMP_SHARE = 0.01, 0.75
_PLATEAU_FACTOR, _PATIENCE, _LAST_PLATEAU_RATE = 0.75, 100, 1e-5
_LEAST_GAIN = 1e-4


class Schedule:
    """Both stay as they are."""

    def rate(self, first: float, progress: float) -> float:
        return first

    def ramp(self, progress: float) -> float:
        return 1.0

    def observe(self, loss: float) -> None:
        """Told of each step's loss."""


class Cosine(Schedule):
    def rate(self, first: float, progress: float) -> float:
        last = min(first, _LAST_COSINE_RATE)
        return last + (first - last) * (1 + math.cos(math.pi * progress)) / 2

    def ramp(self, progress: float) -> float:
        return _RAMP_START + (1 - _RAMP_START) * min(progress / _RAMP_SHARE, 1)


class Plateau(Schedule):
    """The rule of torch's ReduceLROnPlateau, in a form that outlives an optimizer's rollback."""

    def __init__(self) -> None:
        self._least, self._waited, self._cuts = math.inf, 0, 0

    def rate(self, first: float, progress: float) -> float:
        return max(first * _PLATEAU_FACTOR**self._cuts, min(first, _LAST_PLATEAU_RATE))

    def observe(self, loss: float) -> None:
        self._waited += 1
        if loss < (1 - _LEAST_GAIN) * self._least:
            self._least, self._waited = loss, 0
        elif self._waited > _PATIENCE:
            self._cuts, self._waited = self._cuts + 1, 0


SCHEDULES = {"constant": Schedule, "cosine": Cosine, "plateau": Plateau}
