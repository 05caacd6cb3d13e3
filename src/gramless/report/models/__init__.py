"""Fitted models, predictions and components, as text, tables, plots and HTML."""
