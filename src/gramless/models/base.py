"""What the estimators share: reading rows, and the kernel's fields as parameters.

Each public estimator adds scikit-learn's `BaseEstimator` to these, as its last base. Nothing here
imports scikit-learn, which would take longer than ``gramless fit`` needs for a thousand rows.
"""

import inspect
import os
import warnings
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np

from gramless.columns.schema import Roles
from gramless.common.errors import InputError
from gramless.common.types import Floats, Ints
from gramless.common.wording import listed
from gramless.kernels import Kernel, _tree
from gramless.kernels._parse import read_kernel
from gramless.kernels._rows import Rows
from gramless.models import inputs, storage
from gramless.models.design import Design
from gramless.models.scaling import numeric_columns, numeric_places
from gramless.models.solvers import Expansion


class KernelParameters:
    """An estimator whose kernel's fields are parameters, such as ``kernel__bandwidth``."""

    kernel: Any
    _design: Design | None
    rng: Any
    n_features_in_: int
    feature_names_in_: Any
    notices_: list[str]
    _STORED_AS: str
    """The name of the public class that opens this one's files."""
    _STORED: tuple[str, ...] = ()
    """The fitted attributes that a model file holds. Their names are part of its format."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model atomically, to a versioned file that holds no code.

        Parameters
        ----------
        path : str or path
            The file to write. It may hold rows of the fitted data.

        Raises
        ------
        InputError
            If the kernel or the basis contains a function of your own.
        """
        self._require_a_fit()
        storage.save(self._stored(), Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` or ``gramless fit`` wrote.

        Parameters
        ----------
        path : str or path
            The model's file.

        Returns
        -------
        estimator
            The fitted model.

        Raises
        ------
        InputError
            If the file is damaged, or holds a model of another class.
        """
        if (stored := storage.load(Path(path))).estimator != cls._STORED_AS:
            raise InputError(f"{path} holds a {stored.estimator}. Open it with that class's load.")
        return cls._from_stored(stored)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the estimator's parameters.

        Parameters
        ----------
        deep : bool, default True
            Also list the kernel's fields, as in ``kernel__left__bandwidth``.

        Returns
        -------
        dict
            The values by name.
        """
        own: dict[str, Any] = super().get_params(deep)  # type: ignore[misc]
        nested = {}
        with suppress(InputError):  # Only `fit` judges the arguments.
            nested = _tree.nested_fields(self._given_kernel()) if deep else {}
        return own | {f"kernel__{path}": value for path, value in nested.items()}

    def set_params(self, **params: Any) -> Self:
        """Set parameters, including the kernel's fields.

        Parameters
        ----------
        **params
            Values by the names of `get_params`. Kernels are immutable, so ``kernel__bandwidth=2``
            puts a changed copy in the kernel's place.

        Returns
        -------
        self
        """
        nested = sorted((name for name in params if name.startswith("kernel__")), key=len)
        super().set_params(**{name: params[name] for name in params if name not in nested})  # type: ignore[misc]
        for name in nested:
            path = name.removeprefix("kernel__")
            self.kernel = _tree.with_nested_field(self._given_kernel(), path, params[name])
        return self

    def _options(self) -> dict[str, Any]:
        names = sorted(inspect.signature(type(self)).parameters)
        seed = self.rng if isinstance(self.rng, Integral) else None
        return {name: getattr(self, name) for name in names} | {"rng": seed}

    def _stored(self) -> storage.Model | storage.Fitted:
        state = {name: getattr(self, name) for name in self._STORED if hasattr(self, name)}
        own = self.n_features_in_, self._design, state
        return storage.Fitted(self._STORED_AS, self._options(), *own)

    @classmethod
    def _from_stored(cls, stored: Any) -> Self:
        model = cls._restored(stored)
        for name in stored.state.keys() & cls._STORED:
            setattr(model, name, stored.state[name])
        return model

    @classmethod
    def _restored(cls, stored: storage.Model | storage.Fitted) -> Self:
        model = cls(**stored.options)
        model._design, model.n_features_in_, model.notices_ = stored.design, stored.width, []
        if stored.design:
            model.feature_names_in_ = np.array(stored.design.columns, object)
            model.notices_ = stored.design.notices
        return model

    def _require_a_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") and not name.startswith("__") for name in vars(self))

    def _given_kernel(self) -> Kernel | None:
        if (kernel := getattr(self, "kernel", None)) is None:
            return None
        if hasattr(kernel, "clone_with_theta") and getattr(self, "optimize", False):
            raise InputError(
                f"{kernel!r} is a kernel of scikit-learn, whose hyperparameters can't be tuned "
                "here. Use one of gramless.kernels, in which RBF is Gaussian and ExpSineSquared is "
                "Periodic. To keep its values as they are, pass Custom(kernel)."
            )
        return read_kernel(kernel)


class Estimator(KernelParameters):
    _roles = Roles()
    """The columns that the user included, excluded or gave a role on the command line."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def _first_rows(self, data: Any, least: int = 1) -> tuple[Rows, Kernel | None]:
        kernel = self._given_kernel()
        rows, self._design, kernel = inputs.first_rows(self, data, kernel, self._roles, least)
        self.notices_ = self._design.notices if self._design else []
        return rows, kernel

    def _more_rows(self, data: Any) -> Rows:
        self._require_a_fit()
        return inputs.more_rows(self, data, self._design)

    @property
    def _dates(self) -> list[str]:
        """The names of the fitted columns that hold dates or times."""
        return (
            [own.name for own in self._design.fields if own.kind == "time"] if self._design else []
        )

    def _by_name(self, kernel: Any) -> Kernel:
        """Read another kernel for the fitted rows."""
        kernel = read_kernel(kernel)
        return inputs.by_name(kernel, self._design.columns, "X") if self._design else kernel


class Predicting(Estimator):
    """An estimator that warns of rows far outside those on which it chose its hyperparameters."""

    _extent: Floats = np.zeros((2, 0))
    """The least and the greatest of each encoded input. Old files and sparse rows have none."""

    @property
    def _tunes_itself(self) -> bool:
        """Whether it chose anything. If not, how it extrapolates is the user's own choice."""
        return True

    def _reach(self) -> Floats:
        """Return the range of each encoded input within which predictions have been judged."""
        return self._extent

    def _more_rows(self, data: Any) -> Rows:
        rows = super()._more_rows(data)
        is_known = isinstance(rows.values, np.ndarray) and self._extent.shape[1] == rows.width
        if not (is_known and self._tunes_itself):
            return rows
        places, values = numeric_places(rows), numeric_columns(rows)
        low, high = self._extent[:, places]
        far = (low < high) & ((values < 2 * low - high) | (values > 2 * high - low))
        if far.any():
            names = [
                rows.names[p] if rows.names else f"column {p}" for p in places[far.any(axis=0)]
            ]
            warnings.warn(
                f"{far.any(axis=1).sum():,} row(s) lie far outside what the model has seen, in "
                f"{listed(dict.fromkeys(names))}. Don't rely on their predictions.",
                stacklevel=4,
            )
        return rows


class DualCoefficients:
    """The weights of a regression's kernel functions, under scikit-learn's names."""

    _function: Any
    _scale: Any
    _places: Any

    @property
    def X_fit_(self) -> Any:
        """The rows at which the kernel functions are centred, as the kernel reads them.

        They are in the order of X, less any that were left out. "nystrom" has only its pivots.
        """
        return self._expansion().centres.values[self._order()]

    @property
    def dual_coef_(self) -> Floats:
        """The weight of each of `X_fit_`, in the target's units: (rows,) or (rows, targets)."""
        weights = self._expansion().weights[self._order()]
        return np.asarray(weights.reshape(-1, *self._scale.shape) * self._scale)

    def _expansion(self) -> Expansion:
        if not isinstance(self._function, Expansion):
            raise AttributeError("The solver 'primal' has coef_ and no dual form. Use 'cholesky'.")
        return self._function

    def _order(self) -> Ints | slice:
        return slice(None) if self._places is None else np.asarray(self._places).argsort()
