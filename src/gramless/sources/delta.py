"""Delta tables, whose folders also hold the files of rows that were replaced or deleted."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa

from gramless.common.errors import InputError, import_extra
from gramless.sources import databases, duck, parquet
from gramless.sources.locations import Location, unreadable
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Partition

LOG = "_delta_log"
_PLAIN_FEATURES = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"}
"""With only these features, the live Parquet files hold just the table's rows."""


class DeltaTable:
    """The current version of a table, as its log describes it."""

    def __init__(self, folder: Location) -> None:
        self._folder = folder
        library = import_extra("deltalake", "delta", f"The Delta table {folder}")
        self._failures = library.exceptions.DeltaError, OSError, pa.ArrowException
        address = str(folder) if folder.s3 is not None else Path(folder.path).absolute()
        with self._errors_named():
            self._table = library.DeltaTable(address, storage_options=_storage_options(folder.s3))
            actions = pa.table(self._table.get_add_actions(flatten=True)).to_pylist()
        keys = self._table.metadata().partition_columns
        self._files = {
            self._path(action["path"]): {key: action[f"partition.{key}"] for key in keys}
            for action in actions
        }

    @property
    def is_plain(self) -> bool:
        """Whether the files can be read as they are, with no deletion vectors or mapped names."""
        protocol = self._table.protocol()
        features = set(protocol.reader_features or ())
        return bool(protocol.min_reader_version != 2 and features <= _PLAIN_FEATURES)

    def parts(
        self, among: Collection[str] | None, omitted: Collection[str], options: ReadOptions
    ) -> Iterator[tuple[Partition, Mapping[str, Any]]]:
        """Yield the live rows, each part with the values of the partition columns that it lacks.

        With `among`, only the rows of the files that have these paths are wanted, and without the
        `omitted` partition columns.
        """
        chosen = sorted(path for path in self._files if among is None or path in among)
        if options.cutoff:  # A table whose names are mapped has no partitions in its paths.
            folders = {path: _as_folders(self._files[path]) for path in chosen}
            old = options.cutoff.old_files(set(folders.values()) - {""})
            chosen = [path for path in chosen if folders[path] not in old]
        if not chosen:
            return
        omitted = self._files[chosen[0]].keys() & (() if among is None else omitted)
        if not self.is_plain:
            yield from ((part, {}) for part in self._scanned(chosen, omitted, options))
            return
        for path in chosen:
            values = {key: one for key, one in self._files[path].items() if key not in omitted}
            for part in parquet.partitions(replace(self._folder, path=path), options):
                yield part, values

    def _scanned(
        self, chosen: Collection[str], omitted: Collection[str], options: ReadOptions
    ) -> list[Partition]:
        """Have the Delta library read the partitions that some files make up."""
        wanted = {_condition(self._files[path]) for path in chosen}
        if sum(_condition(values) in wanted for values in self._files.values()) > len(chosen):
            raise InputError(
                f"Single files of the Delta table {self._folder} don't show its rows. Name the "
                "table, or whole partitions of it."
            )
        predicate = " OR ".join(sorted(wanted)) if len(chosen) < len(self._files) else None
        with self._errors_named():
            columns = [one.name for one in self._table.schema().fields if one.name not in omitted]
            reader = pa.RecordBatchReader.from_stream(self._table.scan(columns, predicate))
            return databases.of_reader(reader, str(self._folder), options)

    def _path(self, logged: str) -> str:
        """A shallow clone names the files of its source, by their whole URLs."""
        url = urlsplit(logged, allow_fragments=False)
        if url.scheme or logged.startswith("/"):
            return unquote(url.netloc + url.path)
        return f"{self._folder.path}/{unquote(logged)}"

    @contextmanager
    def _errors_named(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:  # A panic in the library's Rust is not an Exception.
            if isinstance(error, self._failures) or type(error).__name__ == "PanicException":
                raise unreadable(self._folder, error) from None
            raise


def _as_folders(values: Mapping[str, Any]) -> str:
    return "".join(f"{key}={value}/" for key, value in values.items() if value is not None)


def _condition(values: Mapping[str, Any]) -> str:
    """Return SQL that holds for the rows of one partition."""
    each = (
        duck.identifier(key) + (" IS NULL" if value is None else f" = {duck.literal(str(value))}")
        for key, value in values.items()
    )
    return f"({' AND '.join(each)})"


def _storage_options(s3: Mapping[str, Any] | None) -> dict[str, str] | None:
    """Return pyarrow's settings for S3 under the names that deltalake has for them."""
    if s3 is None:
        return None
    names = {
        "access_key": "access_key_id",
        "secret_key": "secret_access_key",
        "session_token": "session_token",
        "region": "region",
        "anonymous": "skip_signature",
    }
    options = {f"aws_{names[key]}": str(value) for key, value in s3.items() if key in names}
    if host := s3.get("endpoint_override"):
        options["aws_endpoint"] = host if "://" in host else f"{s3.get('scheme', 'https')}://{host}"
    return options | {"aws_allow_http": "true"}
