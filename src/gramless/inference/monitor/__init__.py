"""Watching a stream for a change, by betting against its rows being exchangeable."""
