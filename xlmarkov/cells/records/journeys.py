"""Customers' journeys through channels, with how many of each converted."""

import re
from dataclasses import dataclass, replace

import numpy as np

from xlmarkov.cells.block import Block
from xlmarkov.cells.records.sequences import read_observed
from xlmarkov.cells.source import Source
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import quoted
from xlmarkov.cells.values.labels import States, read_states
from xlmarkov.core.arrays import Flags, Floats, Ints, first, ints
from xlmarkov.core.chains.counting import Sequences
from xlmarkov.errors import InputError

_PACKED = re.compile(r"""\u00d7 ?\d+$|^\[["']|["']\]$""")  # A count of repeats, or a list in JSON.
_BESIDE = ("conversions", "nulls", "values")
_OUTCOMES = (words.CONVERSIONS, words.NULLS)


@dataclass(frozen=True)
class Journeys:
    channels: States
    paths: Sequences
    conversions: Floats
    nulls: Floats
    values: Floats | None


def read_journeys(source: Source) -> Journeys:
    """Labels that only mark a journey's start or outcome are no channels."""
    observed = read_observed(replace(source, states=None, layout="paths"))
    labels, data, beside = observed.states, observed.records.data, observed.records.companions
    for label in labels.labels:
        if isinstance(label, str) and _PACKED.search(label):
            raise data.error(
                f"{quoted(label)} is not one plain step. Write each path out, like a > a > b."
            )
    codes, bounds = observed.sequences.codes, observed.sequences.bounds
    rows = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    *tallies, values = (_counts(beside.get(name), len(bounds) - 1) for name in _BESIDE)
    counts, priced = np.array(tallies), beside.get("values")
    beside = {name: column for name, column in beside.items() if name != "values"}
    lengths = np.bincount(rows, codes >= 0).astype(int)
    # Only a row of cells may end in blanks.
    extent = lengths if data.shape[1] > 1 else np.diff(bounds)
    holes = np.bincount(rows, (codes < 0) & (observed.sequences.ages < extent[rows])) > 0
    broken = holes | (lengths == 0)
    counted = counts.any(axis=0) if beside else lengths > 0
    data.column(0).refuse(
        (broken & (counted | (values > 0)))[:, None], "is in a journey with a missing channel."
    )
    used, seen = np.flatnonzero(~broken), (codes >= 0) & ~broken[rows]
    paths = Sequences(codes[seen], ints(np.append(0, np.cumsum(lengths[used]))), len(labels))
    counts, ends = counts[:, used], paths.codes[paths.bounds[1:] - 1]
    markers = _markers(paths, labels, counts, read_states(source.states), data)
    won, lost = ((_called(labels, usual) & markers)[ends] for usual in _OUTCOMES)
    if "nulls" not in beside and (won | lost).all() and (counts[0, lost].any() or not beside):
        journeys = counts[0] if beside else np.ones(len(used))
        counts = np.array([journeys * won, journeys * lost])
    elif "conversions" not in beside:
        raise InputError(
            'conversions: it is missing. Give a count for each path, or end each with "conv" or '
            '"null".'
        )
    elif (clash := (won & (counts[1] > 0)) | (lost & (counts[0] > 0))).any():
        problem = (
            "the path's last step contradicts the counts beside it. Mend one of them. If that step "
            "is a channel, list the channels in `states`."
        )
        raise data.error(problem, int(used[first(clash)]) * data.shape[1])
    if not counts[0].any():
        raise InputError("conversions: there are none to credit.")
    if markers.all():
        raise data.error("it holds no channels. Select the journeys.")
    channels = States(label for label, marks in zip(labels.labels, markers) if not marks)
    if priced is not None:
        unearned = np.isin(np.arange(len(values)), used[counts[0] == 0]) & (values > 0)
        priced.refuse(unearned[:, None], "is revenue with no conversion. Mend one of them.")
        if not values.any():
            raise priced.error("there is no revenue to credit. Leave it out.")
    revenue = None if priced is None else values[used]
    return Journeys(channels, _without(paths, markers), counts[0], counts[1], revenue)


def _counts(block: Block | None, rows: int) -> Floats:
    if block is None:
        return np.zeros(rows)
    counts = block.numbers(blank=0.0)
    block.refuse(counts < 0, "is negative. It must be 0 or more.")
    block.refuse(counts > 1e100, "is too large.")
    return counts[:, 0]


def _called(labels: States, usual: frozenset[str]) -> Flags:
    return np.array([words.word(label).strip("()<>[]_") in usual for label in labels.labels])


def _markers(
    paths: Sequences, labels: States, counts: Floats, channels: States | None, data: Block
) -> Flags:
    """The labels that stand only at one end of the paths, and mark that end."""
    starts, ends = paths.codes[paths.bounds[:-1]], paths.codes[paths.bounds[1:] - 1]
    everywhere = np.bincount(paths.codes, minlength=paths.size)
    opening, closing = (np.bincount(x, minlength=paths.size) == everywhere for x in (starts, ends))
    if channels is not None:
        markers = np.array([channels.find(label) is None for label in labels.labels])
        if (inner := markers & ~opening & ~closing).any():
            raise data.error(channels.unknown(labels.labels[first(inner)]))
        return markers
    named = opening & _called(labels, words.STARTS)
    named |= closing & _called(labels, words.CONVERSIONS | words.NULLS)
    long = bool((np.diff(paths.bounds) > 1).all())
    one_start = long and len(set(starts)) == 1 and bool(opening[starts[0]])
    outcomes = long and _tell_outcomes(ends, counts) and bool(closing[ends].all())
    if named.any():
        named[ends] |= outcomes
    elif outcomes and (one_start or len(ends) > 3):
        raise data.error(
            f"{labels.name(ends[0])} could be a channel, or mark how a journey ends. List the "
            "channels in `states`."
        )
    return np.asarray(named)


def _tell_outcomes(ends: Ints, counts: Floats) -> bool:
    """Whether one last step goes with conversions, and another with the rest."""
    won, lost = set(ends[counts[0] > 0]), set(ends[(counts[1] > 0) | (counts[0] == 0)])
    return len(won) == len(lost) == 1 and won != lost


def _without(paths: Sequences, markers: Flags) -> Sequences:
    kept = ~markers[paths.codes]
    codes = (np.cumsum(~markers) - 1)[paths.codes[kept]]
    return Sequences(codes, np.append(0, np.cumsum(kept))[paths.bounds], int((~markers).sum()))
