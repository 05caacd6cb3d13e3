"""Solves, low-rank factors and eigenvectors. Internal."""
