"""The compiled reductions of a block of a Gram matrix.

Each takes the block's `data`, as `backend.py` arranges it, and the `blueprint` that it is compiled
for. Columns are counted from the start of the block's first panel, so the block has those from
`first` up to `last`. Other lanes are computed too, and never used.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gramless.engine.cpu import elementary, pairs
from gramless.engine.cpu.pairs import Method, PanelOperands, PanelReader
from gramless.engine.jit import Array, Value, Variable, compiled, loop, repeat, when
from gramless.kernels._formula import Step

_PRIMITIVES = {"exp": elementary.exp, "log": elementary.log}
"""Every other primitive is traced through NumPy's function of the same name."""


class Blueprint(NamedTuple):
    """The structure of a formula, and the method of each of its pair quantities."""

    steps: tuple[Step, ...]
    outputs: tuple[int, ...]
    methods: tuple[Method, ...]


class _Block:
    """Traces a formula on a block, one panel at a time."""

    def __init__(self, data: tuple[Any, ...], blueprint: Blueprint) -> None:
        parameters, operands, self._tiles, self.height, self.first, self.last = data
        self._blueprint, self._operands = blueprint, [PanelOperands(*own) for own in operands]
        self._parameters, self._readers = parameters, list[PanelReader]()
        self.dtype, self.lanes = parameters.dtype, pairs.lanes_of(parameters.dtype)

    def panels(self, diagonal: Any = None) -> Iterator[tuple[Any, Any]]:
        """Yield each panel's first column, and the number of rows that are wanted of it.

        If row i meets the `diagonal` in column i + `diagonal`, rows wholly below it aren't wanted.
        """
        place = Variable(0)
        for column in loop(0, self.last, self.lanes):
            height = self.height
            if diagonal is not None:
                height = np.minimum(height, column + self.lanes - diagonal)
            each = zip(self._blueprint.methods, self._operands, self._tiles, strict=True)
            self._readers = [PanelReader(how, own, place, height, tile) for how, own, tile in each]
            yield column, height
            place += 1

    def outputs(self, rows: Sequence[Value]) -> Iterator[tuple[int, list[Any]]]:
        """Yield each output's place and its vector for each row.

        The steps of two rows, taken in turn, hide the latency of a long profile. An output comes
        as soon as it is known, so that storing it frees its registers.
        """
        steps: list[list[Any]] = []
        for op, args, literal in self._blueprint.steps:
            if op == "pair":
                found = self._readers[args[0]].read(rows)
            elif op in ("literal", "parameter"):
                found = [literal if op == "literal" else self._parameters[args[0]]] * len(rows)
            else:
                primitive = _PRIMITIVES.get(op) or getattr(np, op)
                found = list(map(primitive, *(steps[arg] for arg in args)))
            steps.append([Value.of(one, self.dtype, self.lanes) for one in found])
            for place, step in enumerate(self._blueprint.outputs):
                if step == len(steps) - 1:
                    yield place, steps[-1]

    def store(self, out: Array) -> None:
        """Write the current panel's entries at the start of each row of (outputs, rows, ...)."""
        for top in loop(0, self.height, 2):
            rows = top, np.minimum(top + 1, self.height - 1)
            for place, vectors in self.outputs(rows):
                for row, vector in zip(rows, vectors, strict=True):
                    out[place, row].store(vector)

    def lanes_within(self, column: Any) -> tuple[Any, Any]:
        """Return the range of a panel's lanes that lie within the block."""
        return np.maximum(self.first - column, 0), np.minimum(self.last - column, self.lanes)


@compiled
def values(data: tuple[Any, ...], out: Array, *, blueprint: Blueprint) -> None:
    """Write the entries to `out`, which is (outputs, rows, the columns of whole panels)."""
    block = _Block(data, blueprint)
    for column, _ in block.panels():
        block.store(out[:, :, column:])


@compiled
def add_products(
    data: tuple[Any, ...],
    vectors: Array,
    starts: Array,
    entries: Array,
    sums: Array,
    out: Array,
    *,
    blueprint: Blueprint,
) -> None:
    """Add vectors @ block to `out`. `entries` and `sums` have room for those of one panel."""
    block = _Block(data, blueprint)
    for column, _ in block.panels():
        block.store(entries)
        for place in loop(entries.length):
            own = slice(starts[place], starts[place + 1])
            pairs.multiply(vectors[own], entries[place], sums[own])
        for vector in loop(vectors.length):
            for lane in loop(*block.lanes_within(column)):
                out[vector, column + lane - block.first] += sums[vector, lane]


@compiled
def add_bin_sums(
    data: tuple[Any, ...],
    row_bins: Array,
    column_bins: Array,
    diagonal: Value,
    mask: Array,
    sums: Array,
    out: Array,
    *,
    blueprint: Blueprint,
) -> None:
    """Add each entry above the `diagonal` to ``out[:, its row's bin, its column's bin]``.

    The inner loop goes down the rows of a bin with a running sum for each column. Lanes are added
    to each other only when the bin ends. `mask` is a vector of zeros and then one of ones, and
    `sums` has a vector for each output.
    """
    block = _Block(data, blueprint)
    lanes = block.lanes
    for column, height in block.panels(diagonal):
        row = Variable(0)
        with repeat() as only_while:
            only_while(row < height)
            own_bin, stop = row_bins[row], _end_of_run(row_bins, row, height)
            for own in sums:
                own.store(Value.of(0, block.dtype, lanes))
            unmasked = np.minimum(stop, column - diagonal)
            with repeat() as only_while:
                only_while(row + 1 < unmasked)
                for place, (one, other) in block.outputs([row, row + 1]):
                    sums[place].store(sums[place].load(lanes) + (one + other))
                row += 2
            for single in loop(row, stop):
                above = mask[np.minimum(column - diagonal - single + lanes - 1, lanes) :].load(
                    lanes
                )
                for place, (one,) in block.outputs([single]):
                    sums[place].store(sums[place].load(lanes) + one * above)
            row.set(stop)
            bins = column_bins[column - block.first :]
            _add_by_bins(sums, bins, *block.lanes_within(column), out[:, own_bin])


def _add_by_bins(sums: Array, bins: Array, first: Any, last: Any, out: Array) -> None:
    """Add lanes `first` up to `last` of each output's sums to their bins, in double precision."""
    lanes = pairs.lanes_of(sums.dtype)
    is_one_bin = (last - first == lanes) & (bins[first] == bins[last - 1])
    for place in loop(sums.length):
        with when(is_one_bin):
            out[place, bins[first]] += sums[place].load(lanes).astype(np.float64).sum()
        with when(~is_one_bin):
            for lane in loop(first, last):
                out[place, bins[lane]] += sums[place, lane]


def _end_of_run(bins: Array, start: Any, end: Any) -> Any:
    """Return where the sorted `bins` first differ from the one at `start`, or else `end`."""
    stop = Variable(end)
    with when(bins[start] != bins[end - 1]):
        stop.set(start + 1)
        with repeat() as only_while:
            only_while(bins[stop] == bins[start])
            stop += 1
    return Value.of(stop)
