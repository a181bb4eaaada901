"""Which code ran, and on what."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

_LIBRARIES = ("pdeloom", "torch", "numpy", "scipy", "sympy")


@cache
def code_version() -> str:
    """A hash of the package's source, which changes more often than its version number."""
    package = Path(__file__).parents[1]
    sources = (path.read_bytes() for path in sorted(package.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]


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
