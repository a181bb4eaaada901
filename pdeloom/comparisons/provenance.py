"""Which code ran, and on what."""

import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

from pdeloom.source import source_hash

_LIBRARIES = ("pdeloom", "torch", "numpy", "scipy", "sympy")


def code_version() -> str:
    return source_hash()


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in _LIBRARIES}
    return libraries | {"python": platform.python_version(), "code": code_version()}


def processor() -> str:
    """Python knows a processor's model only where there is no /proc to tell it."""
    path = Path("/proc/cpuinfo")
    lines = path.read_text().splitlines() if path.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(models, platform.processor() or platform.machine())
