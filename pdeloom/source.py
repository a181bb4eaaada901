"""Which code this is: the source changes more often than the version number."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def source_hash(*subpackages: str) -> str:
    """A hash of the Python files of these subpackages, or else of the whole package."""
    package = Path(__file__).parent
    folders = [package / name for name in subpackages] or [package]
    files = (path for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]
