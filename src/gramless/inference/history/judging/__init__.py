"""Forecasts of the statistics, scores of the periods, and runs of unusual ones."""
