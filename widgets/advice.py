"""A formula's message, reworded for a panel and traced to the input that it is about."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from xlsxwriter.utility import xl_rowcol_to_cell

from xlmarkov.errors import InputError, can_follow, sentences
from xlmarkov.hosts.calls import Call, Input, Slice
from xlmarkov.widgets.inputs.control import Place

_ABOUT = re.compile(r"(?:([A-Z]+_[A-Z_]+): )?(?:(\w+)(?:, row (\d+))?(?:, column (\d+))?: )?")
ROLES = "the lists above the columns"
_ABOVE = "in the list above it"
_CHOOSE = f"Say what each column is, {_ABOVE}."
_SELECT = r"Select (that one|those two|one column for each series)\."
_NO_GROUP = 'With weights that are sizes, there are intervals only for the group "all together".'
# What a sheet does with ranges and other formulas, a panel does with its grid and lists.
_GRID_WORDS = {
    r"Select the (cells that hold the \w+|whole \w+|data too)": "Paste, upload or type the data",
    r"Leave (a total|a heading) out of the range": r"Remove \1's row",
}
_PANEL_WORDS = {
    _SELECT: _CHOOSE,
    r"Or (name the others as|set) `(ids|times)`[^.]*\.": "",
    r"Leave (it|those) out of the range": f'Choose "ignored" for such a column, {_ABOVE}',
    r"(tell them apart|separate the stretches) by `ids`": r'\1 by a column marked "id"',
    r"name (it|their column|one of them) as `ids`": rf'mark \1 as "id", {_ABOVE}',
    r"named as `ids`": 'marked "id"',
    r"Name a column of counts as `weights`": 'Mark a column of counts as "weight"',
    r'set `times` to "rows"': 'mark the column of times as "ignored"',
    r"In MC_MLE or MC_REGRESS, set unvisited|Set `unvisited`": "Set `unvisited`",
    r"MC_MLE's unvisited": "`unvisited`",
    r"; or fill it in": "",
    r", or rescale all rows with MC_NORMALIZE": "",
    r"wrap the table in MC_MLE": "the Chain panel turns them into chances",
    r"; if they breed, use BRANCH_FIT": "; if they breed, use the Branching panel",
    r", or BRANCH_MOMENTS|, or use MC_MLE": "",
    r"(Give one from HMM_FIT|Use RAIN_FIT)\.": "Press Clear to start again.",
    r"Give a row for each transition seen; MC_CI.*": _NO_GROUP,
    r"For visits at any date, use CTMC_FIT.*": "For visits or dated changes, use the Events panel.",
    r"Wrap it in MC_SNAPSHOTS, or use CTMC_FIT": "Use the Events panel",
    r"Check that the range holds": "Check that the column holds",
}


class Complaint(NamedTuple):
    message: str
    about: Input | None = None
    place: Place = None


def complaint(
    error: InputError, calls: Iterable[Call], controls: Collection[str], formulas: bool
) -> Complaint:
    """`controls` are the panel's. Advice about others goes, and that about `formulas` if False."""
    about = _ABOUT.match(error.whole)
    assert about is not None
    name, argument, row, column = about.groups()
    problem = _reworded(error.whole[about.end() :], controls, formulas)
    failed = (c for call in calls for c in call.sources() if isinstance(c, Call))
    given = next((c.named.get(argument) for c in failed if c.formula.name == name), None)
    source = given.whole if isinstance(given, Slice) else given
    if argument in ("ids", "times", "weights", "groups", "covariates") and not formulas:
        argument = "data"
    if not isinstance(source, Input):
        lead = f"{argument}: " if argument in controls else ""
        return Complaint(lead + problem if lead else problem[:1].upper() + problem[1:])
    place = (int(row or 1) - 1, int(column or 1) - 1) if row or column else None
    label = source.name.replace("_", " ") if source.name in controls else argument
    if place is None or len(source.cells) == len(source.cells[0]) == 1:
        return Complaint(f"{label}: {problem}", source)
    if source.name not in controls:  # Columns that were copied keep their rows.
        return Complaint(f"{label}, row {place[0] + 1}: {problem}")
    return Complaint(f"{label}, cell {xl_rowcol_to_cell(*place)}: {problem}", source, place)


def _reworded(text: str, controls: Collection[str], formulas: bool) -> str:
    problem, *advice = sentences(text)
    if ROLES not in controls and not formulas:
        advice = [re.sub(_SELECT, "Remove the other columns.", sentence) for sentence in advice]
    for pattern, words in (_GRID_WORDS | ({} if formulas else _PANEL_WORDS)).items():
        advice = [re.sub(pattern, words, sentence) for sentence in advice]
    kept = [
        sentence
        for sentence in advice
        if sentence
        and can_follow(sentence, controls)
        and (formulas or not re.search(r"\b(MC|HMM|RAIN|IMMIGRATION|BRANCH)_[A-Z]", sentence))
    ]
    return " ".join([problem, *(re.sub(r"`(\w+)`", r"\1", sentence) for sentence in kept)])
