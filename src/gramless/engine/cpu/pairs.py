"""Pair quantities in compiled code: how their operands are laid out, and how they are computed.

The columns of the Gram matrix are taken a *panel* at a time, which holds each feature of one
vector's worth of them, and stays in the cache. Most quantities are read straight from it. A dot
product of many features is faster several rows at a time, and goes through a *tile* of one vector
for each row.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gramless.common.types import Floats
from gramless.engine import precision
from gramless.engine.jit import Array, Value, Variable, loop, when
from gramless.engine.jit.machine_code import REGISTER_BYTES
from gramless.kernels._pairs import Difference, Dot, PairDistance, PairQuantity, row_dots

VECTOR_BYTES = 4 * REGISTER_BYTES
"""A vector is four registers wide, so that four independent chains are always in flight."""
_ROWS = 6
"""The rows whose running sums stay in registers, as in BLIS's kernels (Low et al., 2016)."""
_SLAB_BYTES = VECTOR_BYTES if REGISTER_BYTES == 64 else VECTOR_BYTES // 2
"""The width of those sums. Only processors with the widest registers have 32 of them."""
_WIDEST_WITHOUT_A_TILE = 16
"""Dot products of more features go through a tile. It is a round figure that trades the tile's
extra stores against reuse of the panel."""

Term = Callable[[Any, Any], Any]
_TERMS: dict[str, Term] = {
    "difference": np.subtract,
    "l1": lambda u, v: abs(u - v),
    "squared": lambda u, v: (step := u - v) * step,
    "dot": np.multiply,
    "expanded": np.multiply,
}


class Method(NamedTuple):
    """How a pair quantity is computed."""

    name: str
    """What is added up over the features, or "given" if Python supplies the values. An "expanded"
    distance is ‖u‖² + ‖v‖² + ⟨u, −2v⟩."""
    is_tiled: bool = False


class PanelOperands(NamedTuple):
    """The rows (rows, features), the panels (panels, features, lanes), and their squared norms."""

    rows: Any
    panels: Any
    norms: tuple[Any, ...] = ()


def lanes_of(dtype: Any) -> int:
    return int(VECTOR_BYTES // np.dtype(dtype).itemsize)


def lay_out(
    pair: PairQuantity, rows: slice, columns: slice, dtype: Any
) -> tuple[Method, PanelOperands | None]:
    """Return how to compute a pair quantity, and its operands unless Python supplies its values."""
    name = _method_of(pair, dtype)
    if name == "given":
        return Method(name), None
    left = np.ascontiguousarray(pair.operands[0][rows], dtype)
    right = np.asarray(pair.operands[1][columns], dtype)
    method = Method(name, _TERMS[name] is np.multiply and left.shape[1] > _WIDEST_WITHOUT_A_TILE)
    if name != "expanded":
        return method, PanelOperands(left, _panels(right))
    panels = _panels(right)
    panels *= -2
    norms = row_dots(left, left), _panels(row_dots(right, right)[:, None])
    return method, PanelOperands(left, panels, norms)


def _method_of(pair: PairQuantity, dtype: Any) -> str:
    if isinstance(pair, Difference):
        return "difference"
    if isinstance(pair, Dot) and isinstance(pair.left, np.ndarray):
        return "dot"
    if not isinstance(pair, PairDistance) or not isinstance(pair.points, np.ndarray):
        return "given"
    if pair.power == 1:
        return "l1"
    features = pair.points.shape[1]
    if dtype == np.float32:
        return "expanded" if features > 3 and pair.reach <= precision.EXPANDED_REACH else "squared"
    return "expanded" if features > precision.WIDEST_FOR_DIFFERENCES else "squared"


def aligned(shape: tuple[int, ...], dtype: Any) -> Floats:
    """Return an empty array that starts on a cache line, so that no vector straddles two."""
    size, line = math.prod(shape), 64
    room: Floats = np.empty(size + line, dtype)
    return room[-room.ctypes.data % line // room.itemsize :][:size].reshape(shape)


def _panels(rows: Floats) -> Floats:
    """Transpose each vector's worth of rows. Zeros fill up the last panel."""
    lanes, features = lanes_of(rows.dtype), rows.shape[1]
    whole, rest = divmod(len(rows), lanes)
    panels = aligned((whole + 1, features, lanes), rows.dtype)
    panels[:whole] = rows[: whole * lanes].reshape(whole, lanes, features).transpose(0, 2, 1)
    panels[whole] = 0
    panels[whole, :, :rest] = rows[whole * lanes :].T
    return panels


class PanelReader:
    """Traces one pair quantity between the first `height` rows of a block and one panel."""

    def __init__(
        self, method: Method, operands: PanelOperands, panel: Value, height: Value, tile: Array
    ) -> None:
        self._method, self._operands, self._place, self._tile = method, operands, panel, tile
        self._lanes = lanes_of(tile.dtype)
        if method.is_tiled:
            multiply(operands.rows[:height], operands.panels[panel], tile)

    def read(self, rows: Sequence[Value]) -> list[Any]:
        """Return a vector for each of some rows. Their work is interleaved."""
        name, lanes = self._method.name, self._lanes
        if name == "given":
            return [self._operands.rows[row, self._place * lanes :].load(lanes) for row in rows]
        if self._method.is_tiled:
            found = [self._tile[row].load(lanes) for row in rows]
        else:
            found = self._summed(_TERMS[name], rows)
        return list(map(self._distance, found, rows)) if name == "expanded" else found

    def _summed(self, term: Term, rows: Sequence[Value]) -> list[Any]:
        left = [self._operands.rows[row] for row in rows]
        return _over_features(term, left, self._operands.panels[self._place], self._lanes)

    def _distance(self, product: Any, row: Value) -> Any:
        """Add the norms. In double precision, mend what lost four digits to cancellation."""
        of_rows, of_panels = self._operands.norms
        found = product + (of_rows[row] + of_panels[self._place, 0].load(self._lanes))
        if found.dtype == np.float32:
            return np.maximum(found, 0)
        mended, is_close = Variable(found), found < 1e-4 * of_rows[row]
        with when(is_close.any()):
            (exact,) = self._summed(lambda u, v: _TERMS["squared"](u, -0.5 * v), [row])
            mended.set(np.where(is_close, exact, found))
        return Value.of(mended)


def multiply(left: Array, panel: Array, out: Array) -> None:
    """Trace out = left @ panel."""
    lanes, slab, done = lanes_of(out.dtype), _SLAB_BYTES // out.dtype.itemsize, Variable(0)
    for count, width in (_ROWS, slab), (2, lanes), (1, lanes):
        for top in loop(done, left.length - count + 1, count):
            rows = [left[top + k] for k in range(count)]
            for lane in loop(0, lanes, width):
                totals = _over_features(np.multiply, rows, panel[:, lane:], width)
                for k, total in enumerate(totals):
                    out[top + k, lane:].store(total)
            done += count


def _over_features(term: Term, rows: Sequence[Array], panel: Array, lanes: int) -> list[Any]:
    """Trace the sum of a term over the features, between each of some rows and a panel."""
    totals = [Variable(0, panel.dtype, lanes) for _ in rows]
    for feature in loop(rows[0].length):
        columns = panel[feature].load(lanes)
        for total, row in zip(totals, rows, strict=True):
            total += term(row[feature], columns)
    return [Value.of(total) for total in totals]
