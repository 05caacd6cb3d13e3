"""Series in time: their trends and cycles, and how far their forecasts can be trusted."""
