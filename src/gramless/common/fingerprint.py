"""A hash of gramless's own source, which keeps one release from using what another has cached."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def fingerprint() -> str:
    modules = sorted(map(str, Path(__file__).parents[1].rglob("*.py")))
    return hashlib.sha256(b"".join(Path(name).read_bytes() for name in modules)).hexdigest()
