"""From the summaries of all periods to statistics that can be followed through time."""
