"""The maximum mean discrepancy: its estimates, its two-sample tests and its scores."""
