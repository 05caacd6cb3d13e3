"""What a comparison was asked, once its arguments are checked."""

from dataclasses import dataclass, replace

from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Roles
from gramless.common.errors import InputError
from gramless.inference.compare.pooling import Pooled, pool
from gramless.sources import names
from gramless.sources.table import Table


@dataclass(frozen=True)
class Settings:
    roles: Roles
    permutations: int = 999
    ordered: bool | None = False
    """With None, the rows have yet to be looked at, for groups as well as for order."""
    exact: bool | None = None
    """Whether kernels visit every pair of rows. With None, they do if the rows are few."""
    backend: str = "auto"
    given: tuple[str, ...] = ()
    target: str | None = None
    found_groups: bool = False
    """Whether the groups weren't asked for, so that a row that has none is no mistake."""
    of_groups: bool = False
    """Whether the two tables are a group of one table and its rest, and so can't share rows."""
    coarse: bool = False
    """Whether the test only has to tell if a group is plainly healthy, and so has few bins."""

    @property
    def dependent(self) -> bool:
        """Whether the rows come in groups or stretches."""
        return bool(self.ordered) or self.roles.groups is not None

    def pooled(self, before: Table, after: Table) -> Pooled:
        """Read both tables by one schema. A target that `after` has yet to get isn't compared."""
        roles, after = self.roles, after.spelt_as(before.columns)
        for name in self.given:
            for table in before, after:
                names.require(name, table.columns, "`given`", table.name)
            if name in roles.exclude or name == roles.groups:
                other = "groups" if name == roles.groups else "exclude"
                raise InputError(f"`given` names {name!r}, and so does `{other}`.")
        roles = replace(roles, include=[*roles.include, *self.given])
        if self.target in before.columns and _lacks(after, name := str(self.target)):
            roles = roles.without([name])
        found = pool(before, after, roles)
        if set(found.compared) <= set(self.given):
            raise InputError("No column is left to compare, besides those of `given`.")
        return found


def _lacks(table: Table, name: str) -> bool:
    return name not in table.columns or bool(ColumnParser.of(table, name).missing.all())
