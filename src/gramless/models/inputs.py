"""What estimators take: arrays by scikit-learn's rules, and tables and documents by ours."""

import warnings
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from gramless.columns.schema import Roles
from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.limits import LARGEST_TO_SQUARE
from gramless.common.types import Floats
from gramless.kernels import FeatureMap, Kernel, _tree
from gramless.kernels._base import Mapped, OnColumns
from gramless.kernels._custom import UserKernel
from gramless.kernels._documents import Ngrams
from gramless.kernels._rows import Rows, are_bags, as_rows
from gramless.models.design import Design
from gramless.sources.memory import from_memory, in_memory
from gramless.sources.names import as_spelt, plain_name, require
from gramless.sources.table import Table


def first_rows(
    model: Any, data: Any, kernel: Kernel | None, roles: Roles, least: int = 1
) -> tuple[Rows, Design | None, Kernel | None]:
    """Read X for `fit`: return its rows, a table's encoding, and the kernel with named columns."""
    if not is_table(data := in_memory(data, "X")):
        return _array_rows(model, data, reset=True, least=least), None, kernel
    table = _table(data)
    if len(table) < least:
        raise InputError(f"{table.name} needs at least {least} row(s), but has {len(table)}.")
    names = list(table.columns)
    kernel = kernel and by_name(kernel, names, table.name)
    chosen = list(_chosen(kernel, names)) if kernel else []
    named = {name for leaf, own in chosen if isinstance(leaf, OnColumns) for name in own}
    as_text = {name for leaf, own in chosen if not isinstance(leaf, OnColumns) for name in own}
    if kernel is None and len(names) == 1 and hasattr(model, "kernel"):
        as_text = set(names)  # Strings alone are documents, however short.
    design = Design.fit(table, replace(roles, include={*roles.include, *named}), as_text)
    model.n_features_in_, model.feature_names_in_ = len(names), np.array(names, object)
    return design.encode(table, []), design, kernel


def more_rows(model: Any, data: Any, design: Design | None) -> Rows:
    """Read X after `fit`, in the way that the fitted rows were read."""
    data = in_memory(data, "X")
    if design is None:
        return _array_rows(model, np.asarray(data) if is_table(data) else data, reset=False)
    if not _has_names(data):
        data = _named(data, design.columns)
    elif _breaks_the_rule_of_names(data, design):
        from sklearn.utils.validation import validate_data

        try:
            validate_data(model, data, reset=False, skip_check_array=True)
        except ValueError as error:
            raise InputError(str(error)) from None
    return table_rows(_table(data), design)


def _breaks_the_rule_of_names(data: Any, design: Design) -> bool:
    """Return whether a pandas frame of numbers lacks a column, or has the fitted ones reordered.

    Such a frame is scikit-learn's usual input, and its checks want both refused in its own words.
    """
    is_of_pandas = hasattr(data, "iloc") and hasattr(data, "columns")
    if not is_of_pandas or any(getattr(own, "kind", "O") != "f" for own in data.dtypes):
        return False
    names = list(data.columns)
    if not all(isinstance(name, str) for name in names):
        return False
    lacks = any(as_spelt(field.name, names) not in names for field in design.fields)
    return lacks or (names != design.columns and sorted(names) == sorted(design.columns))


def table_rows(table: Table, design: Design) -> Rows:
    notices: list[str] = []
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    rows = design.encode(table, notices)
    for notice in notices:
        warnings.warn(notice, stacklevel=6)
    return rows


def targets(model: Any, y: Any, count: int) -> Floats:
    """Validate y, and return it with shape (rows,) or (rows, outputs)."""
    from sklearn.utils.validation import check_array

    values: Floats = check_array(
        given_target(model, y), ensure_2d=False, dtype=float, ensure_all_finite=False
    )
    require_one_each(values, count)
    _require_finite(values.reshape(count, -1), "y", "Leave such rows out.")
    return values


def given_target(model: object, y: Any) -> Any:
    """Return y on the host. The message for None has the words that scikit-learn's checks want."""
    if y is None:
        name = type(model).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    return in_memory(y, "y")


def require_one_each(y: Sized, count: int) -> None:
    if len(y) != count:
        raise InputError(f"X has {count:,} rows, and y has {len(y):,}.")


def sample_weights(weights: Any, count: int) -> Floats:
    values = np.asarray(
        np.ones(count) if weights is None else in_memory(weights, "sample_weight"), float
    )
    if values.shape not in ((), (count,)):
        raise InputError(f"sample_weight needs {count:,} numbers, but has shape {values.shape}.")
    if not (np.isfinite(values).all() and values.min() >= 0 and values.any()):
        raise InputError("sample_weight must be finite and not negative, and not all zero.")
    return np.broadcast_to(values, count)


def noise(given: Any) -> float | None:
    """Validate a noise, and return it or, if each row has its own, their mean."""
    if given is None or not np.ndim(given):
        return None if given is None else checks.positive("noise", given, or_zero=True)
    values = np.asarray(given, float)
    if not (values.size and np.isfinite(values).all() and values.min() >= 0):
        raise InputError("noise must be finite and not negative in every row.")
    return float(values.mean())


def noise_ratios(given: Any, count: int) -> Floats | None:
    """If each row has its own noise, return the ratio of each to their mean."""
    if not np.ndim(given):
        return None
    if np.shape(given) != (count,):
        raise InputError(f"noise needs one number or {count:,}, but has shape {np.shape(given)}.")
    return np.asarray(np.asarray(given, float) / (noise(given) or 1))


def is_table(data: Any) -> bool:
    if are_bags(data) or issparse(data):
        return False
    if isinstance(data, list | tuple) or getattr(data, "dtype", "") == "object":
        return any(isinstance(cell, str | Mapping) for cell in np.asarray(data, object)[:64].flat)
    if isinstance(data, np.ndarray):
        return data.dtype.kind in "UST" or data.dtype.names is not None
    return _has_names(data) or hasattr(data, "to_frame")


def _has_names(data: Any) -> bool:
    records = isinstance(data, list | tuple) and any(isinstance(row, Mapping) for row in data[:1])
    fields = getattr(getattr(data, "dtype", None), "names", None)
    return isinstance(data, Table | Mapping) or hasattr(data, "columns") or records or bool(fields)


def _named(data: Any, names: Sequence[str]) -> dict[str, Any]:
    """Give unnamed columns the names of the fitted ones, in order."""
    values = np.asarray(data, object if isinstance(data, list | tuple) else None)
    values = values[:, None] if values.ndim == 1 else values
    if values.shape[1:] != (len(names),):
        raise InputError(
            f"X has shape {values.shape}, but the model was fitted on {len(names)} column(s)."
        )
    return dict(zip(names, values.T, strict=True))


def _table(data: Any) -> Table:
    return data if isinstance(data, Table) else from_memory(data, "X")


def _array_rows(model: Any, data: Any, *, reset: bool, least: int = 1) -> Rows:
    from sklearn.utils.validation import validate_data

    if are_bags(data):
        model.n_features_in_ = 1
        return as_rows(data, "X", least=least)
    options = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}
    values = validate_data(model, data, reset=reset, ensure_min_samples=least, **options)
    if isinstance(values, np.ndarray):
        _require_finite(values, "X", "For missing values, pass a data frame.")
    return as_rows(values, "X")


def _require_finite(values: Floats, name: str, remedy: str) -> None:
    if not (usable := np.abs(values) < LARGEST_TO_SQUARE).all():
        row, column = np.argwhere(~usable)[0]
        raise InputError(
            f"{name} has {str(values[row, column]).replace('nan', 'NaN')} in row {row}, column "
            f"{column}. Values must be finite and below 1e150. {remedy}"
        )


def by_name(kernel: Kernel, names: Sequence[str], table: str) -> Kernel:
    """Replace the kernel's column positions by names, which survive the encoding of categories."""
    if isinstance(kernel, OnColumns):
        given = [c if isinstance(c, int) else plain_name(c) for c in kernel.columns]
        for name in (c for c in given if isinstance(c, str)):
            require(name, names, "The kernel", table)
        names = Rows(np.zeros((0, len(names))), tuple(names)).select(given).names or ()
        kernel = replace(kernel, columns=tuple(names))
    below = {} if isinstance(kernel, Mapped) else kernel._children()
    return _tree.with_fields(kernel, **{k: by_name(v, names, table) for k, v in below.items()})


def _chosen(kernel: Kernel, names: Sequence[Any]) -> Iterator[tuple[Kernel, Sequence[Any]]]:
    """Yield each part that selects columns or reads raw strings, with the columns that it sees."""
    if isinstance(kernel, Mapped | Ngrams | UserKernel | FeatureMap):
        yield kernel, names
        return
    if isinstance(kernel, OnColumns):
        yield kernel, (names := kernel.columns)
    for child in kernel._children().values():
        yield from _chosen(child, names)
