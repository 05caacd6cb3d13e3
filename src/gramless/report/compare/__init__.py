"""A comparison as text, plots and a page."""
