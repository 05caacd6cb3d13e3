"""Weights that make one table look like another."""
