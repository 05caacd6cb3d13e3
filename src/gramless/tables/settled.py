"""One table, with the kind of each column settled."""

from dataclasses import dataclass, field

from gramless.tables import merging, pooling
from gramless.tables.columns import Column, Table, listed
from gramless.tables.kinds import Kind, Reading


@dataclass(eq=False)
class Settled:
    name: str
    columns: dict[str, Column] = field(default_factory=dict)
    kinds: dict[str, Kind] = field(default_factory=dict)
    keys: list[str] = field(default_factory=list)
    """The columns that were set aside."""
    notices: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return next(map(len, self.columns.values()), 0)

    def conform(self, table: Table) -> dict[str, Column]:
        """The same columns of any other table, read as these were."""
        return pooling.conform(table, self.kinds)


def settle(table: Table, roles: pooling.Roles, *, times: bool = True) -> Settled:
    """With `times`, dates and times are numbers, and a variable like any other."""
    settled = Settled(table.name, notices=list(table.notices))
    for name in table.columns:
        if name in roles.exclude or name == roles.groups:
            continue
        sides, categorical = [Reading(name, table)], name in roles.categorical
        merged = merging.merge(name, sides, include=name in roles.include, categorical=categorical)
        if times and merged.set_aside == "time":
            merged = merging.merge(name, sides, include=True, categorical=False)
        if merged.set_aside:
            settled.keys.append(name)
        else:
            settled.columns[name], settled.kinds[name] = merged.column, merged.kind
            settled.notices += merged.notices
    if settled.keys:
        what = "row keys" if times else "row keys, dates or times"
        settled.notices.append(f"Set aside as {what}: {listed(settled.keys)}. --include uses them.")
    return settled
