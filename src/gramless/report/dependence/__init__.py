"""Dependence as text, plots and a page."""
