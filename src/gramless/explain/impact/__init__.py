"""A model's metric, and the metric that its inputs lead to expect."""
