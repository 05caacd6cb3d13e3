"""The folder of real data beside the checkout."""

import importlib
import sys
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = SHARED / "data"


def shifts():
    """The module that plants changes in real tables."""
    if not DATA.is_dir():
        sys.exit("This benchmark needs the real data in ../shared/data.")
    sys.path.append(str(SHARED))
    return importlib.import_module("shifts")
