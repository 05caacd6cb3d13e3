"""Many files as one table: a folder, a glob, or a Delta table."""

from __future__ import annotations

import glob
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from gramless._errors import InputError, import_extra
from gramless._wording import listed
from gramless.sources import formats
from gramless.sources.formats import Format
from gramless.sources.locations import Location, unreadable
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Dataset, Partition
from gramless.sources.table import Table

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(eq=False)
class _Listing:
    """The files below a folder or a glob, sorted into those that are read and those that aren't."""

    root: Location
    files: dict[str, tuple[Location, Format, Mapping[str, Any]]] = field(default_factory=dict)
    """Each file comes with its format, and with the values of its partition's columns."""
    unread: list[str] = field(default_factory=list)

    def add(self, one: Location, *, matched: bool = False) -> None:
        """A file that a glob `matched` is read whatever its name, as delimited text if need be."""
        if one.name.startswith((".", "_")):  # Such names are mostly the writer's bookkeeping.
            self.unread += _tables_within(one)
        elif one.is_folder:
            self.add_folder(one)
        elif one.size:
            if found := formats.format_of(one) or (formats.DELIMITED if matched else None):
                self.files[one.path] = one, found, self._partition_of(one)
            else:
                self.unread.append(one.path)

    def add_folder(self, folder: Location) -> None:
        children = {child.name: child for child in folder.children()}
        if "_delta_log" in children:
            for file, values in _delta_files(folder):
                self.files[file.path] = file, formats.PARQUET, self._partition_of(folder) | values
            return
        log = children["metadata"].children() if _has_folder(children, "metadata") else []
        if ".hoodie" in children or any(one.name.endswith(".metadata.json") for one in log):
            raise InputError(
                f"{folder} is an Iceberg or Hudi table, whose files include rows that were "
                "deleted. Export it to Parquet."
            )
        for child in children.values():
            self.add(child)

    def _partition_of(self, one: Location) -> dict[str, Any]:
        """Folders such as country=DE are columns, unless the user's own path spells them out."""
        given = set(PurePosixPath(self.root.path).parts)
        folders = PurePosixPath(one.path).parts[: None if one.is_folder else -1]
        pairs = (part.split("=", 1) for part in folders if "=" in part[1:] and part not in given)
        return {unquote(key): _typed(unquote(text)) for key, text in pairs}


def dataset(root: Location, options: ReadOptions) -> tuple[Dataset, bool]:
    """Return the table in a folder or a glob, and whether a cluster's workers can read it."""
    listing = _Listing(root)
    if root.is_folder:
        listing.add_folder(root)
    else:
        for match in _matches(root):
            listing.add(match, matched=True)
    found = [listing.files[path] for path in sorted(listing.files, key=lambda p: p.split("/"))]
    if root.is_folder and any(its.exported_in_parts for _, its, _ in found):
        listing.unread += [file.path for file, its, _ in found if not its.exported_in_parts]
        found = [entry for entry in found if entry[1].exported_in_parts]
    unread = sorted(path.removeprefix(root.path + "/") for path in listing.unread)
    notices = [f"These files of {root} are not read: {listed(unread)}."] if unread else []
    if not found:
        message = f"{root} has no files of tables, such as .parquet or .csv."
        raise InputError(" ".join([message, *notices]))
    parts = [
        _with_constants(part, values)
        for file, its, values in found
        for part in its.partitions(file, options)
    ]
    return Dataset(str(root), parts, notices=notices), all(its.portable for _, its, _ in found)


def _has_folder(children: Mapping[str, Location], name: str) -> bool:
    return name in children and children[name].is_folder


def _tables_within(hidden: Location) -> Iterator[str]:
    if hidden.is_folder and hidden.name != "_delta_log":
        yield from (path for child in hidden.children() for path in _tables_within(child))
    elif hidden.size and not hidden.name.startswith("._") and formats.named_format(hidden):
        yield hidden.path


def _matches(pattern: Location) -> Iterable[Location]:
    parts = PurePosixPath(pattern.path).parts
    fixed = next(place for place, part in enumerate(parts) if glob.has_magic(part))
    start = replace(pattern, path=str(PurePosixPath(*parts[:fixed]))).found()
    return _below(start, parts[fixed:]) if start else ()


def _below(one: Location, parts: Sequence[str]) -> Iterator[Location]:
    """Match a glob on any file system. ** stands for any depth of folders."""
    if not parts:
        yield one
    elif one.is_folder:
        if parts[0] == "**":
            yield from _below(one, parts[1:])
        children = one.children()
        if parts[-1] != "**" and any(child.name == "_delta_log" for child in children):
            raise InputError(f"{one} is a Delta table. Name its folder, and not its files.")
        for child in children:
            hidden = child.name.startswith((".", "_")) and glob.has_magic(parts[0])
            if parts[0] == "**" and child.is_folder and not hidden:
                yield from _below(child, parts)
            elif parts[0] != "**" and fnmatch(child.name, parts[0]):
                yield from [child] if hidden else _below(child, parts[1:])


def _delta_files(folder: Location) -> Iterator[tuple[Location, dict[str, Any]]]:
    """Yield the files of the table's current version. Others hold rows that were replaced."""
    deltalake = import_extra("deltalake", "delta", f"The Delta table {folder}")
    try:
        address = str(folder) if folder.s3 is not None else Path(folder.path).absolute()
        table = deltalake.DeltaTable(address, storage_options=_delta_options(folder.s3))
        table.to_pyarrow_dataset()  # It refuses features that plain files can't show.
        files = pa.table(table.get_add_actions(flatten=True)).to_pylist()
    except (deltalake.exceptions.DeltaError, OSError) as error:
        raise unreadable(folder, error) from None
    keys = table.metadata().partition_columns
    for file in files:
        path = f"{folder.path}/{unquote(file['path'])}"
        yield replace(folder, path=path), {key: file[f"partition.{key}"] for key in keys}


def _delta_options(s3: Mapping[str, str] | None) -> dict[str, str] | None:
    """Return pyarrow's settings for S3 under the names that deltalake has for them."""
    if s3 is None:
        return None
    names = {"access_key": "access_key_id", "secret_key": "secret_access_key", "region": "region"}
    options = {f"aws_{names[key]}": value for key, value in s3.items() if key in names}
    if host := s3.get("endpoint_override"):
        options["aws_endpoint"] = host if "://" in host else f"{s3.get('scheme', 'https')}://{host}"
    return options | {"aws_allow_http": "true"}


def _typed(text: str) -> Any:
    """Return the value of a partition as a number, if that is written just so."""
    for kind in int, float:
        with suppress(ValueError):
            if str(value := kind(text)) == text and abs(value) < 2**63:
                return value
    return None if text == _HIVE_NULL else text


def _with_constants(part: Partition, values: Mapping[str, Any]) -> Partition:
    if not values:
        return part
    shape = part.shape and part.shape._replace(names=(*part.shape.names, *values))
    return Partition(partial(_batches_with, part, values), shape)


def _batches_with(part: Partition, values: Mapping[str, Any]) -> Iterator[Table]:
    for batch in part.batches():
        added = {k: pa.repeat(v, len(batch)) for k, v in values.items() if k not in batch.columns}
        yield replace(batch, columns={**batch.columns, **added})
