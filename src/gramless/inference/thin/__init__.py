"""The few rows that best stand for a table."""
