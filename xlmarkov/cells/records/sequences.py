"""Observed states: one column with ids and times, or several sequences in another layout."""

from dataclasses import dataclass, replace

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Block, as_block
from xlmarkov.cells.records import paths, wide
from xlmarkov.cells.records.columns import likely_roles, listed
from xlmarkov.cells.records.pairs import from_and_to
from xlmarkov.cells.records.rows import Records, read_records
from xlmarkov.cells.records.steps import Steps, as_steps
from xlmarkov.cells.source import Layout, Source, Weighting
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell, Kind, quoted
from xlmarkov.cells.values.labels import Coded, States, encode, read_states
from xlmarkov.core.arrays import Array, Floats, Ints, first
from xlmarkov.core.chains.counting import MISSING, Sequences
from xlmarkov.errors import InputError

_ENOUGH_CHANGES = 8


@dataclass(frozen=True)
class Observed:
    states: States
    sequences: Sequences
    steps: Steps
    layout: Layout

    @property
    def records(self) -> Records:
        return self.steps.records

    def weights(self) -> Floats | None:
        if (block := self.records.companions.get("weights")) is None:
            return None
        weights = block.numbers(blank=np.nan, undefined=True)
        block.refuse(weights < 0, "is negative. Weights are 0 or more.")
        block.refuse(weights > 1e100, "is too large a weight. Use a larger unit.")
        self._require_beside_data(block, np.isnan(weights[:, 0]))
        return self.steps.per_step(np.nan_to_num(weights[:, 0]), 0.0)

    def evident_weighting(self) -> Weighting | None:
        """Whether the weights are sizes, or how many rows each stands for; None if in doubt."""
        block, weights = self.records.companions.get("weights"), self.weights()
        if block is None or weights is None or np.isin(weights, (0, 1)).all():
            return "frequency"
        heading = block.top[0] if block.top else None
        if (
            (weights % 1).any()
            or words.mentions(heading, words.AMOUNTS)
            or self.layout == "records"
        ):
            return "size"
        if words.mentions(heading, words.COUNTS):
            return "frequency"
        if self.layout != "pairs":
            # A tally of paths has rare ones.
            tally = self.layout == "paths" and weights[weights > 0].min() <= 5
            return "frequency" if tally else None if self.layout == "paths" else "size"
        beside = self.records.companions.get("groups")
        rows = np.hstack([b.values.astype(object) for b in (self.records.data, beside) if b])
        repeats = len(rows) / len(set(map(tuple, rows.tolist())))
        return "frequency" if repeats == 1 else "size" if repeats > 5 else None

    def groups(self) -> tuple[Ints, States] | None:
        """Each step's group. Groups with text names keep their order of appearance."""
        if (block := self.records.companions.get("groups")) is None:
            return None
        codes, names, _ = encode(block, names=True)
        self._require_beside_data(block, codes < 0)
        if names.textual:
            order = np.argsort(np.unique(codes[codes >= 0], return_index=True)[1])
            names = States(names.labels[code] for code in order)
            codes = np.append(np.argsort(order), MISSING)[codes]
        return self.steps.per_step(codes, MISSING), names

    def _require_beside_data(self, block: Block, absent: Array) -> None:
        if absent.any():
            moves = self.sequences.moves()
            rows = self.steps.per_step(np.where(absent, np.arange(len(absent)), -1), -1)[moves]
            if (rows >= 0).any():
                problem = "it is missing beside a transition. Fill in every row."
                raise block.error(problem, int(rows[first(rows >= 0)]))


def read_observed(
    source: Source, states: States | None = None, most: int = limits.STATES
) -> Observed:
    """Sequences of states: a model's `states`, those that the user lists, or those that occur."""
    states, block, layout = (
        states or read_states(source.states),
        as_block(source.data),
        source.layout,
    )
    if layout == "counts":
        raise InputError("layout: this needs the states in order, not a table of counts.")
    if layout in (None, "records", "paths") and block.shape[0] == 1 and not is_one_record(source):
        source = replace(source, data=block.flipped())
    if layout == "paths":
        records = paths.read_path_records(source, states)
    else:
        records = read_records(
            replace(source, beside={}) if layout == "columns" else source, states
        )
    layout = layout or _layout_of(records)
    if layout == "paths" and records.data.shape[1] > 1:
        layout = "rows"
    if layout in ("pairs", "paths"):
        records = _unordered(records, source, layout)
    if layout == "records":
        coded, steps = _one_column(records, states, most, source.layout is None)
    elif layout == "paths":
        coded, steps = paths.encode_paths(records, states)
    else:
        coded, steps = _several_columns(records, source, states, layout, most)
    codes = steps.arranged(coded.codes, MISSING)
    steps.note(layout, None if coded.complete else codes >= 0, len(coded.states))
    return Observed(coded.states, Sequences(codes, steps.bounds, len(coded.states)), steps, layout)


def is_one_record(source: Source) -> bool:
    """Whether one row is a record under headings, not a sequence that runs across."""
    block = as_block(source.data)
    return block.shape[1] == 1 or (block.top is not None and bool(source.companions))


def _layout_of(records: Records) -> Layout:
    data, companions = records.data, records.companions
    if data.shape[1] == 1:
        return "records"
    if data.shape[1] == 2 and from_and_to(data.top):
        return "pairs"
    timed = wide.timed_headings(data.top)
    one_each = "ids" in companions and wide.has_one_row_an_id(records)
    if (
        one_each
        and "times" not in companions
        and (all(timed) or sum(timed) < 2)
        and (records.headings or not data.top)
    ):
        return "rows"
    if one_each and "times" not in companions:
        raise data.error(
            f"some of its columns ({listed(data.top or [])}) may be no steps. Leave those out. If "
            'all are steps, set `layout` to "rows".'
        )
    raise several_columns(data, data.top, set(companions))


def several_columns(
    data: Block, headings: list[Cell] | None, given: set[str], what: str = "states"
) -> InputError:
    """The ways out, when one column is needed and several are left."""
    likely = likely_roles(data, headings) if headings else {}
    guesses = [
        f"`{r}` to {quoted(headings[k])}" for r, k in likely.items() if headings and r not in given
    ]
    names = f" ({listed(headings)})" if headings else ""
    unnamed = " or ".join(f"`{role}`" for role in ("ids", "times") if role not in given)
    naming = f"Or name the others as {unnamed}. " * bool(unnamed)
    naming = f"Or set {' and '.join(guesses)}. " if guesses else naming
    layouts = 'Or set `layout` to "rows", "columns" or "pairs".'
    ranges = "Give the other arguments as ranges too. " * bool(given and not unnamed)
    return data.error(
        f"it has {data.shape[1]} columns{names}, where one of {what} belongs. Select that one. "
        f"{ranges}"
        f"{naming}{'' if 'ids' in given else layouts}".strip()
    )


def _unordered(records: Records, source: Source, layout: Layout) -> Records:
    """A pair or a path holds its own order, whatever the index says."""
    # An id with two years' states is a wide panel that happens to be a pair.
    if (source.ids is not None and source.layout) or (
        source.times is not None and "times" in records.companions
    ):
        raise InputError(f'layout: "{layout}" has no use for ids or times. Leave them out.')
    others = {k: block for k, block in records.companions.items() if k not in ("ids", "times")}
    return replace(records, companions=others)


def _one_column(
    records: Records, states: States | None, most: int, inferred: bool
) -> tuple[Coded, Steps]:
    data = records.data
    if data.shape[1] > 1:
        raise several_columns(data, data.top, set(records.companions))
    coded, steps = encode(data, states, most), as_steps(records)
    if inferred and states is None and coded.states.textual:
        _refuse_other_things(records, coded)
    if (
        inferred
        and "times" in records.companions
        and steps.bounds[-1] > np.count_nonzero(records.members >= 0)
    ):
        _refuse_event_log(coded.codes, steps)
    return coded, steps


def _refuse_other_things(records: Records, coded: Coded) -> None:
    data, labels = records.data, coded.states.labels
    if paths.look_like_paths(labels) and not _are_histories(coded):
        raise data.error(
            'its cells could be paths of several steps, or states. Set `layout` to "paths" or '
            'to "records".'
        )
    # Numbers come first among the states, so this is a lone number under words.
    closing = coded.codes[-1] == 0 and len(labels) > 2 and isinstance(labels[1], str)
    lone = closing and np.count_nonzero(coded.codes == 0) == 1 and len(coded.codes) > 10
    if lone and data.part(slice(-1, None)).kinds[0, 0] == Kind.NUMBER:
        raise data.error(
            f"{quoted(labels[0])} could be a total or a state. Leave a total out of the range. "
            "Or list the states in `states`.",
            len(coded.codes) - 1,
        )


def _are_histories(coded: Coded) -> bool:
    """Whether each label begins as the one before it ends, as in a lifted chain."""
    steps = paths.split_paths(coded.states.labels)
    moves = set(zip(coded.codes[:1000].tolist(), coded.codes[1:1001].tolist()))
    return len(set(map(len, steps))) == 1 and all(
        steps[a][1:] == steps[b][:-1] for a, b in moves if min(a, b) >= 0
    )


def _refuse_event_log(codes: Ints, steps: Steps) -> None:
    """Between the rows of a log the state holds, so its gaps are not missing values."""
    at_step = steps.arranged(np.arange(len(codes)), -1)
    at = np.flatnonzero(at_step >= 0)
    rows, gaps = at_step[at], np.diff(at)
    pairs = steps.together(at)
    pairs &= (codes[rows[:-1]] >= 0) & (codes[rows[1:]] >= 0)
    if not (skips := pairs & (gaps > 1)).any():
        return
    changes = not (pairs & (np.diff(codes[rows]) == 0)).any()
    if skips.sum() > pairs.sum() / 2:
        sign = f"{skips.sum():,} of {pairs.sum():,} transitions skip steps"
    elif changes and (gaps[skips].max() > 2 or pairs.sum() >= _ENOUGH_CHANGES):
        sign = "steps are skipped, and each row is a change"
    else:
        return
    times = steps.records.companions["times"]
    raise times.error(
        f"{sign}, as in a log of events. Wrap it in MC_SNAPSHOTS, or use CTMC_FIT. If the "
        'skipped steps are just missing, set `layout` to "records".',
        int(rows[1:][first(skips)]) * times.shape[1],
    )


def _several_columns(
    records: Records, source: Source, states: States | None, layout: Layout, most: int
) -> tuple[Coded, Steps]:
    if layout == "columns":
        if "ids" in records.companions:
            raise InputError('ids: with the layout "columns", each column is one. Leave it out.')
        one, data = as_steps(records), replace(records.data.flipped(), typed=True, top=None)
        beside = read_records(Source(data, layout="rows", beside=source.beside)).companions
        records = replace(records, data=data, companions=beside)
        coded, steps = encode(data, states, most), wide.repeated(one, records, data.shape[0])
    else:
        records = _as_pairs(records) if layout == "pairs" else wide.with_ids_apart(records)
        if "times" in records.companions:
            raise InputError(
                "times: with a sequence in each row, the headings are the times. Leave it out. If "
                'each column is a sequence, set `layout` to "columns".'
            )
        by_heading = source.layout != "paths" and layout == "rows" and source.times is None
        coded = encode(records.data, states, most, names=source.layout == "paths")
        steps = wide.steps_along_rows(records, by_heading)
    if states is None and layout != "pairs" and (source.layout != "paths" or records.data.top):
        wide.refuse_strays(records.data, coded)
    return coded, steps


def _as_pairs(records: Records) -> Records:
    data = records.data
    if data.shape[1] != 2:
        raise data.error(
            f"pairs need two columns, from and to, not {data.shape[1]}. Select those two. "
            "Name a column of counts as `weights`."
        )
    if from_and_to(data.top) == (1, 0):
        return replace(records, data=data.part(slice(None), np.array([1, 0])))
    return records
