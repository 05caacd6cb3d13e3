"""Comparisons between the groups into which one column divides a table.

Set against all the rest, a healthy group differs too, as the rest holds the broken ones. So the
groups that stand out most are taken out of the rest, until those that are left agree.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from gramless.common import checks, privacy
from gramless.common.errors import InputError
from gramless.common.types import Seed
from gramless.common.wording import listed
from gramless.engine.schedule import serial_blas
from gramless.inference.compare import division, page
from gramless.inference.compare.api import LEAST_ALPHA
from gramless.inference.compare.division import Division
from gramless.inference.compare.group_tests import GroupTests, Results
from gramless.inference.compare.result import Comparison
from gramless.inference.compare.streamed import is_worth_it
from gramless.report import html
from gramless.report.described import Described
from gramless.report.document import Document
from gramless.sources import entrance
from gramless.sources.names import as_spelt, plain_name, plain_names, require
from gramless.sources.options import PER_TABLE, ReadOptions
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table

Against: TypeAlias = Callable[[Collection[str], Collection[str]], Results]
"""Given the healthy groups and the names of some groups, it compares each with the healthy others.
"""

_NEARLY = 0.75
"""Groups that stand out this much beside the worst leave with it. Where k of n groups are broken in
one way, a healthy one stands out k / (n − k) as much, so this parts them up to 3 in 7."""
_MOST_ROUNDS = 8
"""Each round costs a comparison for each group that still differs, so their number is bounded."""


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison(Described):
    """The outcome of `compare_by`. Print it for a summary.

    Attributes
    ----------
    by : str
        The column that divides the table.
    groups : dict
        The `Comparison` of each group, as `after`, with the other healthy groups, as `before`, the
        worst first. Of two groups, only the second is there.
    pvalue : float
        The p-value for the hypothesis that all the groups come from one distribution.
    reject : bool
        Whether any group's comparison rejects.
    notices : list of str
        The notices of all the comparisons.

    Examples
    --------
    >>> import gramless as gl
    >>> table = {"shop": ["a", "b"] * 50, "sales": [1, 9, 2, 8] * 25}
    >>> gl.compare_by(table, "shop", rng=0).groups["b"].changed_columns
    ['sales']
    """

    by: str
    groups: dict[str, Comparison]
    pvalue: float

    @property
    def reject(self) -> bool:
        """Whether any group's comparison rejects."""
        return any(one.reject for one in self.groups.values())

    @property
    def notices(self) -> list[str]:
        """The notices of all the comparisons, each given once."""
        return list(dict.fromkeys(n for one in self.groups.values() for n in one.notices))

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON of the group that stands out most, with a verdict for all the groups."""
        each = {}
        for place, (name, result) in enumerate(self.groups.items(), 1):
            shown = privacy.shown(name, result._tables[1].total)
            each[name if shown == name else f"{shown} {place}"] = result.to_dict()
        first = next(iter(each))
        named = (name for group in each.values() for name in group["changed_columns"])
        return each[first] | {
            "pvalue": self.pvalue,
            "alpha": len(each) * each[first]["alpha"],
            "reject": self.reject,
            "changed_columns": list(dict.fromkeys(named)),
            "by": self.by,
            "group": first,
            "groups": each,
        }

    def to_html(self, show_rows: bool = False) -> str:
        """Return the report as the text of one offline page, which opens with a table of groups.

        Parameters
        ----------
        show_rows : bool, default False
            Whether the page also shows the cells of each group's typical rows.

        Returns
        -------
        str
            The page.
        """
        return html.page(self._document(show_rows))

    def _document(self, show_rows: bool = False) -> Document:
        return page.of_groups(list(self.groups.values()), report=True, show_rows=show_rows)

    def _summary(self) -> Document:
        return page.of_groups(list(self.groups.values()), report=False)

    def __repr__(self) -> str:
        differing = [name for name, one in self.groups.items() if one.reject]
        verdict = f"pvalue={self.pvalue:.3g}, reject={self.reject}"
        return f"GroupComparison({verdict}, differing={differing})"


@serial_blas()
def compare_by(
    table: Any, by: str, alpha: float = 0.05, rng: Seed = None, **options: Any
) -> GroupComparison:
    """Compare each group of a table with the rest of it.

    Of two groups only the second is compared. More groups share `alpha` equally (Bonferroni). If
    some differ and most are alike, each is compared with those that are alike, so that no healthy
    group is blamed for a broken one.

    Parameters
    ----------
    table : table
        Any table that `compare` takes. A large one is streamed, through a temporary folder.
    by : str
        A column with 2 to 50 values, which divides the rows into groups.
    alpha : float, default 0.05
        The chance of a false alarm in any group.
    rng : int or numpy.random.Generator, optional
        The source of randomness. With None, each call differs.
    **options
        Any other arguments of `compare`. `groups` must be the name of a column.

    Returns
    -------
    GroupComparison
        The comparison of each group, and a verdict for all of them.

    Raises
    ------
    InputError
        If `by` has too few or too many values, or for any of the reasons of `compare`.

    References
    ----------
    .. [1] Dunn, "Multiple comparisons among means", Journal of the American Statistical
       Association, 1961.

    Examples
    --------
    >>> table = {"shop": ["a", "b"] * 50, "sales": [1, 9, 2, 8] * 25}
    >>> compare_by(table, "shop", rng=0)
    GroupComparison(pvalue=0.001, reject=True, differing=['b'])
    """
    reading = {name: options.pop(name) for name in (*PER_TABLE, "na") if name in options}
    source = entrance.open_source(table, "table", ReadOptions.each(1, **reading)[0])
    alpha, by = checks.share("alpha", alpha), as_spelt(plain_name(by), source.columns)
    options["exclude"] = [name for name in plain_names(options.get("exclude", ())) if name != by]
    tested = (parts := _divided(source, by, rng, options)).tested
    if alpha / len(tested) < LEAST_ALPHA <= alpha:
        raise InputError(
            f"With {len(tested)} groups, `alpha` must be at least {LEAST_ALPHA * len(tested):g}."
        )
    roles = [options.get(role) for role in ("include", "exclude", "given", "groups", "target")]
    named = {as_spelt(name, source.columns) for role in roles for name in plain_names(role)}
    own = [name for name in parts.describing() if name not in named]
    if own and len({by, *own, *options["exclude"]}) < len(source.columns):
        options["exclude"] += own
        parts.note(f"Set aside, as each {by!r} has values of its own there: {listed(own)}.")
    tests = GroupTests(parts, alpha / len(tested), rng, options)
    found, first = _judged(tests)
    worst_first = sorted(found, key=lambda name: _severity(found[name]), reverse=True)
    pvalue = min(1.0, len(tested) * min(one.pvalue for one in first.values()))
    return GroupComparison(by, {name: found[name] for name in worst_first}, pvalue)


def _judged(tests: GroupTests) -> tuple[Results, Results]:
    """Return each group's result, and the tests against all the rest that the level rests on."""
    tested, suspects = tests.parts.tested, tests.suspects()
    first = tests.against(tests.parts.groups, suspects[:1])
    # One alarm shows that the groups aren't all alike. Then the suspects can leave at once.
    if any(one.reject and one.pvalue <= one.alpha for one in first.values()):
        healthy = [name for name in tested if name not in suspects]
        start = tests.against(healthy, healthy)
    else:
        start = first = _against_all(tests, first)
    if len(tested) > 2 and (found := _against_the_healthy(start, tested, tests.against)):
        return found, first
    first = _against_all(tests, first)
    return first, first


def _against_all(tests: GroupTests, known: Results) -> Results:
    """Return each group against all the rest, of which some are `known` already."""
    tested = tests.parts.tested
    found = known | tests.against(tests.parts.groups, [n for n in tested if n not in known])
    return {name: found[name] for name in tested}


def _divided(source: Table | Dataset, by: str, rng: Seed, options: Mapping[str, Any]) -> Division:
    require(by, source.columns, "`by`", source.name)
    if len(source.columns) == 1:
        raise InputError(f"{source.name} has no column to compare besides {by!r}.")
    conditional = bool(plain_names(options.get("given")) or options.get("target"))
    if isinstance(source, Table) or options.get("exact") or not is_worth_it([source], conditional):
        return division.InMemory(entrance.read(source, ""), by)
    dependent = options.get("ordered") or options.get("groups") is not None
    seed = None if dependent else int(checks.generator(rng).integers(2**63))
    return division.Streamed(source, by, seed)


def _severity(result: Comparison) -> tuple[bool, float]:
    """Return a key by which the worst group sorts last. A problem outranks any difference."""
    broken = any(problem.fails for problem in result.problems)
    size = result.effect.auc - 0.5 if result.pvalue <= result.alpha else 0.0
    return result.reject, broken + size


def _against_the_healthy(start: Results, tested: Sequence[str], against: Against) -> Results | None:
    """Return each group against the healthy ones, or None if most groups differ.

    `start` has the groups that may yet be healthy, each against the others of them.
    """
    healthy, results, stale = list(start), dict(start), list[str]()
    for _ in range(_MOST_ROUNDS):
        if stale and not any(results[name].reject for name in healthy):
            # A broken group in their rest may have hidden a fault.
            results |= against(healthy, stale)
        if not (differing := [name for name in healthy if results[name].reject]):
            left_out = [name for name in tested if name not in healthy]
            if 2 * len(healthy) == len(tested) and _agree(against(left_out, left_out)):
                break  # Either half may be the healthy one.
            results |= against(healthy, left_out)
            return {name: results[name] for name in tested}
        worst = _worst({name: max(_severity(results[name])[1], 0.0) for name in differing})
        # A few large groups can make up most of the rest, and the many then seem to stand out.
        many = len(tested) / 2 < len(worst) < len(healthy)
        leaving = worst[:1] if len(worst) == len(healthy) else worst
        healthy = worst if many else [name for name in healthy if name not in leaving]
        if len(healthy) < max(len(tested) / 2, 2):
            break
        results |= against(healthy, [name for name in healthy if name in differing])
        stale = [name for name in healthy if name not in differing]
    return None


def _agree(results: Mapping[str, Comparison]) -> bool:
    return not any(result.reject for result in results.values())


def _worst(sizes: Mapping[str, float]) -> list[str]:
    falling = sorted(sizes, key=sizes.__getitem__, reverse=True)
    return [name for name in falling if sizes[name] >= _NEARLY * sizes[falling[0]]]
