"""Many files as one table: a folder, a glob, or a Delta table."""

import glob
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from gramless.common.errors import InputError
from gramless.common.wording import listed
from gramless.sources import delta, formats
from gramless.sources.formats import Format
from gramless.sources.locations import Location
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Dataset, Partition
from gramless.sources.table import Table

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(eq=False)
class _FolderListing:
    """The files below a folder or a glob, sorted into those that are read and those that aren't."""

    root: Location
    files: dict[str, tuple[Location, Format, Mapping[str, Any]]] = field(default_factory=dict)
    """Each file comes with its format, and with the values of its partition's columns."""
    unread: list[str] = field(default_factory=list)
    tables: dict[str, tuple[Location, set[str] | None]] = field(default_factory=dict)
    """Each Delta table comes with the paths of its files that were asked for, or None for all."""
    _owners: dict[str, tuple[Location, Location] | None] = field(default_factory=dict)

    def add(self, one: Location, *, matched: bool = False) -> None:
        """A file that a glob `matched` is read whatever its name, as delimited text if need be."""
        if one.name.startswith((".", "_")):  # Such names are mostly the writer's bookkeeping.
            self.unread += _tables_within(one)
        elif one.is_folder:
            self.add_folder(one)
        elif owner := self._owner(one):
            table, folder = owner
            if (asked := self.tables.setdefault(table.path, (table, set()))[1]) is not None:
                asked.add(f"{folder.path}/{one.name}")
        elif one.size:
            if found := formats.format_of(one) or (formats.DELIMITED if matched else None):
                self.files[one.path] = one, found, self._partition_of(one)
            else:
                self.unread.append(one.path)

    def add_folder(self, folder: Location) -> None:
        children = folder.children()
        if any(child.name == delta.LOG for child in children):
            self.tables[folder.ancestry()[0].path] = folder, None
        else:
            for child in children:
                self.add(child)

    def of_delta_tables(self, options: ReadOptions) -> tuple[list[Partition], bool]:
        """Return the live rows of the Delta tables, and whether a cluster can read them."""
        parts, portable = [], True
        for _, (folder, asked) in sorted(self.tables.items()):
            table = delta.DeltaTable(folder)
            outer = self._partition_of(folder) if asked is None else {}
            portable &= table.is_plain
            for part, values in table.parts(asked, self._spelt_out, options):
                parts.append(_with_constants(part, {**outer, **values}))
        return parts, portable

    def _owner(self, file: Location) -> tuple[Location, Location] | None:
        """Return the Delta table that a file lies in, at any depth, and the file's own folder."""
        if (key := file.path.removesuffix(file.name)) not in self._owners:
            above = replace(file, path=key or ".").ancestry()
            table = next(filter(_has_a_log, above), None)
            self._owners[key] = (table, above[0]) if table else None
        return self._owners[key]

    @property
    def _spelt_out(self) -> set[str]:
        """The partition columns to which the user's own path gives one value."""
        parts = (part for part in PurePosixPath(self.root.path).parts if not glob.has_magic(part))
        return {unquote(part.partition("=")[0]) for part in parts if "=" in part[1:]}

    def _partition_of(self, one: Location) -> dict[str, Any]:
        """Folders such as country=DE are columns, unless the user's own path spells them out."""
        given = set(PurePosixPath(self.root.path).parts)
        folders = PurePosixPath(one.path).parts[: None if one.is_folder else -1]
        pairs = (part.split("=", 1) for part in folders if "=" in part[1:] and part not in given)
        return {unquote(key): _typed(unquote(text)) for key, text in pairs}


def dataset(root: Location, options: ReadOptions, on_cluster: bool) -> Dataset:
    """Return the table in a folder or a glob. It is `on_cluster` only if workers can read it."""
    listing = _FolderListing(root)
    if root.is_folder:
        listing.add_folder(root)
    else:
        for match in _matches(root):
            listing.add(match, matched=True)
    found = [listing.files[path] for path in sorted(listing.files, key=lambda p: p.split("/"))]
    if root.is_folder and (listing.tables or any(its.exported_in_parts for _, its, _ in found)):
        listing.unread += [file.path for file, its, _ in found if not its.exported_in_parts]
        found = [entry for entry in found if entry[1].exported_in_parts]
    unread = sorted(path.removeprefix(root.path + "/") for path in listing.unread)
    notices = [f"These files of {root} are not read: {listed(unread)}."] if unread else []
    logged, portable = listing.of_delta_tables(options)
    if listing.tables and not (found or logged):
        raise InputError(f"{root} has no rows in the current version of its Delta table.")
    if not (found or logged):
        message = f"{root} has no files of tables, such as .parquet or .csv."
        raise InputError(" ".join([message, *notices]))
    files = [file.path for file, _, _ in found]
    named = [path for path in files if _HIVE_NULL not in path]  # The others may have no date.
    old = options.cutoff.old_files(named) if options.cutoff else ()
    parts = [
        _with_constants(part, values)
        for file, its, values in found
        if file.path not in old
        for part in its.partitions(file, options)
    ]
    portable &= all(its.portable for _, its, _ in found)
    return Dataset(str(root), [*parts, *logged], on_cluster and portable, notices, files=files)


def _has_a_log(folder: Location) -> bool:
    """Return whether a folder is a Delta table. Other tables with a log are refused."""
    metadata = folder.child("metadata")
    log = metadata.children() if metadata and metadata.is_folder else []
    if folder.child(".hoodie") or any(one.name.endswith(".metadata.json") for one in log):
        raise InputError(
            f"{folder} is an Iceberg or Hudi table, whose files include rows that were deleted. "
            "Export it to Parquet."
        )
    return folder.child(delta.LOG) is not None


def _tables_within(hidden: Location) -> Iterator[str]:
    if hidden.is_folder and hidden.name != delta.LOG:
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
        for child in one.children():
            hidden = child.name.startswith((".", "_")) and glob.has_magic(parts[0])
            if parts[0] == "**" and child.is_folder and not hidden:
                yield from _below(child, parts)
            elif parts[0] != "**" and fnmatch(child.name, parts[0]):
                yield from [child] if hidden else _below(child, parts[1:])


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
