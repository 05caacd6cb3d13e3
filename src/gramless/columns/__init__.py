"""The kinds of column, each in a module of its own, and the `Schema` that says which is which."""
