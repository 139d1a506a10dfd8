"""Tests of hypotheses about a chain."""

from functools import partial
from typing import Annotated

import numpy as np

from xlmarkov import samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.data import ChainData, read_data
from xlmarkov.cells.models.kinds import read_process
from xlmarkov.cells.models.matching import read_allowed
from xlmarkov.cells.models.templates import (
    fit_template,
    forbidden_move,
    has_expressions,
    read_template_for,
    template_sheet,
)
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.cell import quoted, spelled
from xlmarkov.cells.values.labels import States, label_cells, read_state_codes
from xlmarkov.cells.values.scalars import Bounds, is_single, keyword, read_number
from xlmarkov.charts.declared import MATRIX
from xlmarkov.core.arrays import Floats, Ints, first, ints
from xlmarkov.core.chains import counting
from xlmarkov.core.chains.counting import Counts, Sequences
from xlmarkov.core.significance.likelihood_ratio import LikelihoodRatioTest
from xlmarkov.core.significance.nulls import (
    EqualRows,
    ParametricNull,
    QuasiIndependence,
    signed_roots,
)
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import (
    ORDERS,
    Allowed,
    Data,
    DataLayout,
    Declared,
    Ids,
    Seed,
    Times,
)
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.tests_and_order.reports import LabelledTest, Replicates, Show, shown_counts


def _sequences(given: ChainData) -> Sequences | None:
    return given.observed.sequences if given.observed else None


@formula(chart=MATRIX, data=samples.SNOQUALMIE)
def mc_test_independence(
    data: Data,
    ids: Ids = None,
    times: Times = None,
    allowed: Allowed = None,
    replicates: Replicates = None,
    seed: Seed = 0,
    show: Show = "report",
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """Tests whether the next state is independent of the present one.

    With three or more states and no repeats, as in rock layers, repeats are taken to be
    impossible (quasi-independence). Set `allowed` to "all" to test plain independence.
    """
    given = read_data(Source(data, ids, times, states, layout))
    counts, possible = given.evidence(), read_allowed(allowed, given)
    if counts.order == 0:
        raise InputError("data: a table of order 0 shows no transitions. Give the sequence.")
    if allowed is None and counts.size >= 3 and not given.counts(1).table.diagonal().any():
        possible = 1 - np.eye(counts.size)
    if possible.all():
        comparison = LikelihoodRatioTest(counts, EqualRows(0), sequences=_sequences(given))
        test = LabelledTest(given, comparison, "the next state is independent of the past")
    else:
        cells = (possible > 0)[counts.histories[:, -1]]
        null = QuasiIndependence.of(counts, cells)
        used = cells & np.outer(counts.table.any(axis=1), counts.table.any(axis=0))
        note = "the fit is on the boundary: some cells are fitted as 0"
        words = "quasi-independence: no memory, apart from the moves that are impossible"
        test = LabelledTest(
            given,
            LikelihoodRatioTest(counts, null),
            words,
            note * bool((used & ~null.allowed).any()),
        )
    return test.report(replicates, seed) if show == "report" else test.table(show)


@formula(chart=MATRIX, data=samples.ONEGIN, model=samples.SYMMETRIC)
def mc_test_fit(
    data: Data,
    model: Annotated[Range, "A transition matrix, or a template as in MC_FIT."],
    ids: Ids = None,
    times: Times = None,
    within: Annotated[Range, "A larger template to test against. Default: any matrix."] = None,
    replicates: Replicates = None,
    seed: Seed = 0,
    show: Show = "report",
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """Tests whether the data follow a given matrix, or a template with free parameters.

    A transition that the matrix rules out rejects it outright, and the note names it.
    """
    note = ""
    if has_expressions(model):
        given, counts, sheet = read_template_for(model, Source(data, ids, times, states, layout))
        fit = fit_template(sheet, counts, given.states)[0]
        null, words = (
            ParametricNull(counts.histories, fit.matrix, fit),
            "the chain follows the template",
        )
    else:
        source = Source(data, ids, times, states, layout)
        given, process = read_process(model, undefined_rows=True).with_data(source)
        counts = given.evidence(process.order)
        laws = process.laws_after(counts.histories, counts.table.sum(axis=1))
        null = ParametricNull(
            counts.histories, laws, laws=partial(process.laws_after, needed=False)
        )
        words = "the chain has the given matrix"
        if move := forbidden_move(laws, counts, given.states):
            note = f"{move}, but the model rules it out"
    larger = None
    if within is not None:
        fit = fit_template(template_sheet(within, counts), counts, given.states)[0]
        larger = ParametricNull(counts.histories, fit.matrix, fit)
        if not larger.nests(null, counts):
            raise InputError(
                "within: the model is not a special case of it. Give a wider template."
            )
    test = LabelledTest(
        given, LikelihoodRatioTest(counts, null, larger, sequences=_sequences(given)), words, note
    )
    return test.report(replicates, seed) if show == "report" else test.table(show)


@formula(
    chart=MATRIX,
    data=samples.STOCKS,
    rows=[["low > low"], ["high > high"]],
    greater="high",
)
def mc_test_rows(
    data: Data,
    rows: Annotated[Range, "Two or more states, or histories such as dry > wet."],
    ids: Ids = None,
    times: Times = None,
    greater: Annotated[
        Range, "For a one-sided test of two rows: the next state that the first row favours."
    ] = None,
    replicates: Replicates = None,
    seed: Seed = 0,
    show: Show = "report",
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """Tests whether some rows of the transition matrix are equal.

    The one-sided test compares the chance of `greater` with that of all other states together.
    With `greater`, `p` is that test's p-value.
    """
    given = read_data(Source(data, ids, times, states, layout))
    names, labels = given.states, label_cells(rows)
    paths = [names.steps(cell) for cell in labels]
    coded = [tuple(names.code(step, "rows") for step in path) for path in paths]
    if len(set(coded)) < max(len(coded), 2) or len(set(map(len, coded))) > 1:
        raise InputError("rows: name two or more different rows, all of the same order.")
    chosen = ints(coded)
    counts = given.evidence(chosen.shape[1])
    place = counting.find_rows(counts.histories, chosen)
    if (empty := (place < 0) | ~counts.table[place].any(axis=1)).any():
        raise InputError(
            f"rows: the data never leave {quoted(labels[first(empty)])}. Leave it out."
        )
    signed = None
    if greater is not None:
        favoured = read_state_codes(greater, names)
        if len(chosen) != 2 or len(favoured) != 1:
            raise InputError("greater: a one-sided test needs exactly two rows and one next state.")
        signed = partial(signed_roots, two_rows=chosen, state=int(favoured[0]))
    words = f"rows {', '.join(map(spelled, names.paths(chosen)))} are equal"
    comparison = LikelihoodRatioTest(
        counts, EqualRows(counts.order, chosen), None, signed, _sequences(given)
    )
    test = LabelledTest(given, comparison, words, rows=place)
    return test.report(replicates, seed) if show == "report" else test.table(show)


@formula(chart=MATRIX, data=samples.DAYS, groups=2)
def mc_test_homogeneity(
    data: Data,
    groups: Annotated[
        Range,
        "A label for each row, a heading of the data, or a number of equal blocks of transitions.",
    ],
    ids: Ids = None,
    times: Times = None,
    replicates: Replicates = None,
    seed: Seed = 0,
    show: Show = "report",
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """Tests whether one transition matrix serves all groups or periods.

    A transition belongs to the row that it leaves. Blocks follow the data's order, one id after
    another. For stacked count tables, give their number as `groups`.
    """
    blocks = is_single(groups) and not keyword(groups).strip(" .0123456789")
    given = read_data(
        Source(data, ids, times, states, layout, {} if blocks else {"groups": groups})
    )
    tables, names, per_step = _by_group(given, groups)
    size = len(given.states)
    counts = Counts(np.indices(tables.shape[:2]).reshape(2, -1).T, tables.reshape(-1, size))
    comparison = LikelihoodRatioTest(
        counts, EqualRows(1), sequences=_sequences(given), groups=per_step
    )
    if show == "report":
        test = LabelledTest(given, comparison, f"one matrix serves all {len(names)} groups")
        return test.report(replicates, seed, stacked=True)
    values = shown_counts(counts.table, comparison.expected, show).reshape(tables.shape)
    return results.stacked(
        [
            results.matrix(one, given.states, note=spelled(name))
            for one, name in zip(values, names.labels)
        ]
    )


def _by_group(given: ChainData, groups: Range) -> tuple[Floats, States, Ints | None]:
    """A count table for each group, the groups' names, and each step's group."""
    if given.observed is None:
        counts, names = given.grouped_counts(1)
        if names is None or read_number(groups, "groups") != len(names):
            raise InputError(
                "data: one count table has no groups. Give the sequence, or stack a table for "
                "each group and give their number as `groups`."
            )
        given.require_observations(counts.table)
        return counts.table, names, None
    sequences, total = given.observed.sequences, int(given.counts(1).table.sum())
    if labelled := given.observed.groups():
        per_step, names = labelled
    else:
        blocks = int(read_number(groups, "groups", Bounds(2, max(total, 2)), whole=True))
        per_step = np.maximum(np.cumsum(sequences.moves()) - 1, 0) * blocks // total
        names = States.numbered(blocks)
    if len(names) < 2:
        raise as_block(groups).error("it holds only one group. Give two or more.")
    return counting.count_by_group(sequences, per_step).table, names, per_step


@formula(chart=MATRIX, data=samples.STOCKS)
def mc_test_order(
    data: Data,
    ids: Ids = None,
    times: Times = None,
    low: Annotated[int | None, "The shorter order, which is tested. Default: 1.", ORDERS] = None,
    high: Annotated[int | None, "The order to test against. Default: one more.", ORDERS] = None,
    replicates: Replicates = None,
    seed: Seed = 0,
    show: Show = "report",
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """Tests whether a shorter memory is enough, against a longer one.

    The degrees of freedom count only the histories and next states that occur.
    """
    low = int(high != 1) if low is None else low
    high = low + 1 if high is None else high
    if high <= low:
        raise InputError(f"high: it must be above low, which is {low}.")
    given = read_data(Source(data, ids, times, states, layout))
    comparison = LikelihoodRatioTest(
        given.evidence(high), EqualRows(low), sequences=_sequences(given)
    )
    test = LabelledTest(given, comparison, f"order {low} is enough, against {high}")
    return test.report(replicates, seed) if show == "report" else test.table(show)
