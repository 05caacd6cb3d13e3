"""What the estimators share: reading rows, and the kernel's fields as parameters."""

import os
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from gramless.columns.schema import Roles
from gramless.common.errors import InputError
from gramless.kernels import Kernel, _tree
from gramless.kernels._custom import as_kernel
from gramless.kernels._parse import parse
from gramless.kernels._rows import Rows
from gramless.models import inputs, storage
from gramless.models.design import Design


class KernelParameters(BaseEstimator):  # type: ignore[misc]
    """An estimator whose kernel's fields are parameters, such as ``kernel__bandwidth``."""

    kernel: Any
    _design: Design | None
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
        check_is_fitted(self)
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
        if (stored := storage.load(Path(path))).estimator != cls._stored_as():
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
        own: dict[str, Any] = super().get_params(deep)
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
        super().set_params(**{name: params[name] for name in params if name not in nested})
        for name in nested:
            path = name.removeprefix("kernel__")
            self.kernel = _tree.with_nested_field(self._given_kernel(), path, params[name])
        return self

    @classmethod
    def _stored_as(cls) -> str:
        """Return the public name of this class, or of the one that a user's class extends."""
        return next(own.__name__ for own in cls.__mro__ if own.__module__.startswith("gramless."))

    def _options(self) -> dict[str, Any]:
        seed = self.rng if isinstance(self.rng, Integral) else None
        return self.get_params(deep=False) | {"rng": seed}

    def _stored(self) -> storage.Model | storage.Fitted:
        state = {name: getattr(self, name) for name in self._STORED if hasattr(self, name)}
        own = self.n_features_in_, self._design, state
        return storage.Fitted(self._stored_as(), self._options(), *own)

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

    def _given_kernel(self) -> Kernel | None:
        if (kernel := getattr(self, "kernel", None)) is None:
            return None
        return parse(kernel) if isinstance(kernel, str) else as_kernel(kernel)


class Estimator(KernelParameters):
    _roles = Roles()
    """The columns that the user included, excluded or gave a role on the command line."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def _first_rows(self, data: Any, least: int = 1) -> tuple[Rows, Kernel | None]:
        kernel = self._given_kernel()
        rows, self._design, kernel = inputs.first_rows(self, data, kernel, self._roles, least)
        self.notices_ = self._design.notices if self._design else []
        return rows, kernel

    def _more_rows(self, data: Any) -> Rows:
        check_is_fitted(self)
        return inputs.more_rows(self, data, self._design)
