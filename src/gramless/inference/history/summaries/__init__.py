"""From the rows of a period to the summary that is kept of it."""
