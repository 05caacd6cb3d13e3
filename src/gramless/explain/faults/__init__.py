"""The usual faults of a column, one to a module. `gramless.explain.fault` finds them all."""
