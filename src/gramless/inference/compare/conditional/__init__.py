"""Questions about conditional distributions: what else changed, why, and what it costs a model."""
