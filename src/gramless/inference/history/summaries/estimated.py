"""The relations of a period that came in pieces, estimated from its `Moments`.

Smooth features miss fine detail, such as how the minute follows from a time of day. Periods that
came whole have both the true figures and the estimates, and so show how far off each estimate is.
It is corrected by that much, or is left out if the correction is large.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from gramless.common.types import Floats
from gramless.features import sketches
from gramless.features.profile import Profile
from gramless.features.sketches import DistinctSample
from gramless.inference.history.summaries import moments, relations
from gramless.inference.history.summaries.moments import Estimates, Moments
from gramless.inference.history.summaries.relations import Relations
from gramless.inference.history.summaries.summary import LENGTH, Details, Summary

_MOST_DOUBT = 0.25
"""An estimate is left out if it may be off by this share of what its relation leaves open."""
_DOUBT_OF_A_SMOOTH_GAP = 0.06
"""Even where one number is a function of another, smooth features leave about this much of it."""
_MOST_MISFIT = 0.05
"""A column's scores aren't used if its features miss more of their variance than this."""


@dataclass(frozen=True, eq=False)
class Bias:
    """The errors of the estimates in a period that came whole."""

    names: list[str]
    errors: Floats
    """An array (2, columns, columns), for the gaps and the correlations."""

    def among(self, names: Sequence[str]) -> Floats:
        """Return the errors for some columns, with NaN for those that it lacks."""
        places = [self.names.index(name) if name in self.names else -1 for name in names]
        padded = np.pad(self.errors, [(0, 0), (0, 1), (0, 1)], constant_values=np.nan)
        return np.asarray(padded[:, places][:, :, places])


def biases_of(whole: Summary, sums: Iterable[Moments]) -> list[Bias]:
    """Return the errors for each panel of a period whose relations were measured at once."""
    exact, found = {one.panel: one for one in whole.relations}, []
    for own in sums:
        if (true := exact.get(own.panel)) is not None:
            guess = own.estimates(_profiles(whole, own), whole.sampled)
            measured = Bias(true.names, np.stack([true.gaps, true.correlations])).among(own.names)
            errors = np.stack([guess.gaps, guess.correlations]) - measured
            found.append(Bias(own.names, errors.astype(np.float32)))
    return found


def as_related(name: str, profile: Profile, details: Details) -> tuple[str, Profile]:
    """Return the name and the profile of what stands for a column: for a text, its length."""
    if details.words is None or profile.lengths is None:
        return name, profile
    lengths, rows = profile.lengths, round(profile.lengths.total * profile.rows / profile.present)
    distinct = DistinctSample.of_counts(sketches.of_numbers(lengths.bounds[0]), lengths.counts)
    return LENGTH + name, Profile(name, "number", rows, lengths.total, distinct, lengths)


def relations_of(
    summary: Summary, sums: Iterable[Moments], biases: Sequence[Bias]
) -> list[Relations]:
    found = (_of_a_panel(summary, own, biases) for own in sums)
    return [one for one in found if one.names]


def _profiles(summary: Summary, sums: Moments) -> list[Profile]:
    """Return the profile of each column of a panel. It is empty for a key, or one that is gone."""
    columns = summary.totals.columns
    usable = ((name, own) for name, own in summary.details.items() if own.role != "key")
    related = dict(as_related(name, columns[name], own) for name, own in usable)
    return [related.get(name) or Profile(name, "category", 1) for name in sums.names]


def _of_a_panel(summary: Summary, sums: Moments, biases: Sequence[Bias]) -> Relations:
    profiles = _profiles(summary, sums)
    guess = sums.estimates(profiles, summary.sampled)
    kept = [
        k
        for k, (one, basis) in enumerate(zip(profiles, sums.bases, strict=True))
        if one.distinct.distinct > 1
        and one.present * summary.sampled >= relations.FEWEST_ROWS * one.rows
        and one.is_numeric == basis.is_numeric
    ]
    gaps, correlations = _corrected(guess, sums, biases)[:, kept][:, :, kept].astype(np.float32)
    unexplained = np.full((3, len(kept)), np.nan, np.float32)
    unexplained[0] = guess.off_the_line[kept] if len(kept) > 1 else np.nan
    both_missing = guess.both_missing[np.ix_(kept, kept)]
    segments, in_segments = _segments(summary, sums, profiles, guess, kept)
    return Relations(
        [sums.names[k] for k in kept],
        gaps,
        guess.neighbours[kept].round().astype(np.int32),
        correlations,
        unexplained,
        relations.lone_missing(both_missing, summary.sampled) if kept else np.zeros(0),
        segments,
        in_segments[:, :, kept],
        np.nan,
        sums.panel,
    )


def _corrected(guess: Estimates, sums: Moments, biases: Sequence[Bias]) -> Floats:
    """Return the gaps and the correlations less their usual errors, with NaN for doubtful ones."""
    found = np.stack([guess.gaps, guess.correlations])
    own = set(sums.names)
    errors = [one.among(sums.names) for one in biases if not own.isdisjoint(one.names)]
    each = np.array([np.full(found.shape, np.nan), *errors])
    found -= np.nansum(each, axis=0) / np.maximum((each == each).sum(axis=0), 1)
    doubts = np.nan_to_num(np.abs(each)).max(axis=0)
    doubts[0] = np.maximum(doubts[0], _DOUBT_OF_A_SMOOTH_GAP * guess.smoothness[:, None])
    misfits = np.where(guess.misfits < _MOST_MISFIT, guess.misfits, np.nan)
    doubts[1] = np.maximum(doubts[1], (misfits + misfits[:, None]) / 2)
    found[0], found[1] = found[0].clip(0), found[1].clip(-1, 1)
    unexplained = np.stack([found[0], 1 - np.abs(found[1])]) + 1e-3
    return np.where(doubts <= _MOST_DOUBT * unexplained, found, np.nan)


def _segments(
    summary: Summary,
    sums: Moments,
    profiles: Sequence[Profile],
    guess: Estimates,
    kept: Sequence[int],
) -> tuple[list[tuple[str, str, int]], Floats]:
    """Choose the segments as `Relations.of` does. A median is the quantile at the mean score."""
    edges = np.cumsum([0, *(len(basis.levels) for basis in sums.bases)])
    are_segments = relations.are_segments(guess.level_rows.round(3), summary.sampled)
    few = [k for k in kept if moments.is_discrete(profiles[k]) and sums.names[k] in summary.details]
    chosen = []
    for k in sorted(few, key=lambda k: (profiles[k].is_numeric, profiles[k].distinct.distinct)):
        texts = {hashed: text for text, hashed in summary.details[sums.names[k]].hashes.items()}
        each = enumerate(sums.bases[k].levels.tolist(), edges[k])
        chosen += [(k, texts[own], at) for at, own in each if are_segments[at] and own in texts]
    del chosen[relations.MOST_SEGMENTS :]
    levels = [at for *_, at in chosen]
    scores = np.where(guess.misfits < _MOST_MISFIT, guess.level_scores[levels], np.nan)
    found = np.stack([scores, scores, guess.level_missing[levels]])
    for k in np.flatnonzero(guess.misfits < _MOST_MISFIT).tolist():
        middles = profiles[k].numbers.quantiles(ndtr(np.nan_to_num(scores[:, k])))
        found[0, :, k] = np.where(np.isnan(scores[:, k]), np.nan, middles.clip(-1e30, 1e30))
    found[:, np.arange(len(chosen)), [k for k, *_ in chosen]] = np.nan
    named = [(sums.names[k], text, round(guess.level_rows[at])) for k, text, at in chosen]
    return named, found.astype(np.float32)
