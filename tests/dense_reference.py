"""What the engine's tests share. It needs only NumPy, as those of the GPU run without pandas."""

import numpy as np


def points(count, width, seed=0):
    """Random rows with some duplicates, where square roots and cancellation do their worst."""
    x = np.random.default_rng(seed).normal(size=(count, width)) / np.sqrt(width)
    x[count // 2 :: 7] = x[0]
    return x


def block_sums(matrix, edges, column_edges=None):
    """Without `column_edges`, the matrix is square and its diagonal is left out."""
    if column_edges is None:
        matrix, column_edges = matrix - np.diag(matrix.diagonal()), edges
    spans = [list(map(slice, e[:-1], e[1:])) for e in (edges, column_edges)]
    return np.array([[matrix[i, j].sum() for j in spans[1]] for i in spans[0]])
