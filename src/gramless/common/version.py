"""The version of gramless, where any layer can read it."""

__version__ = "0.1.0"
