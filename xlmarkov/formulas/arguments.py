"""Arguments that many formulas share."""

from typing import Annotated, TypeAlias

from xlmarkov import limits
from xlmarkov.cells.block import Range
from xlmarkov.cells.source import Layout, Weighting
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.core.chains.estimation import Unvisited
from xlmarkov.core.chains.rewards import Timing
from xlmarkov.formulas.catalogue import MAY_BE_BLANK

POSITIVE = Bounds(0, strict=True)
NOT_NEGATIVE = Bounds(0)
SHARE = Bounds(0, 1)
COUNT = Bounds(1, limits.STEPS)
COUNT_OR_ZERO = Bounds(0, limits.STEPS)
ORDERS = Bounds(0, limits.ORDER)

Data: TypeAlias = Annotated[Range, "A column of states, or a table of counts with rows as origins."]
Sequence: TypeAlias = Annotated[Range, "A column of states, in order. A blank is a missing value."]
Ids: TypeAlias = Annotated[
    Range, "A column beside the data, or its heading in the data. Each id is its own sequence."
]
Times: TypeAlias = Annotated[
    Range,
    "Dates or numbers beside the data, or their heading in it; year, month and day columns; or "
    '"rows" for the rows as they stand. A skipped step is a missing value.',
]
Weights: TypeAlias = Annotated[Range, "What each row counts for: a column, or its heading."]
WeightKind: TypeAlias = Annotated[
    Weighting | None,
    'What the weights are: each row\'s "size", such as a balance, or its "frequency". '
    "Default: what the cells show.",
]
Declared: TypeAlias = Annotated[
    Range, "The states, in the order to show them, with any that never occur."
]
DataLayout: TypeAlias = Annotated[
    Layout | None,
    'How the data lie: "records" (a row a step), "rows" or "columns" (a sequence each), "pairs" '
    '(from, to), "paths" (a > b > c) or "counts" (a table). Default: what the cells show.',
]
Matrix: TypeAlias = Annotated[Range, "A transition matrix with rows as origins, or a model block."]
UnvisitedRule: TypeAlias = Annotated[
    Unvisited | None, 'Fills the row of a state that was never left: "absorb" or "uniform".'
]
Prior: TypeAlias = Annotated[
    Range,
    "Pseudo-counts: a table, or one number added to each cell in the rows of states that were "
    "seen to move to another.",
]
Level: TypeAlias = Annotated[float, "The confidence level.", Bounds(0, 1, strict=True)]
Seed: TypeAlias = Annotated[int, "The same cells and seed give the same result.", Bounds(0, 2**53)]
Paths: TypeAlias = Annotated[int, "How many paths, one to a column.", COUNT]
Steps: TypeAlias = Annotated[int, "How many steps ahead.", COUNT_OR_ZERO]
Targets: TypeAlias = Annotated[Range, "One state, or a range of states."]
Varying: TypeAlias = Annotated[
    Range, "A transition matrix, or labelled ones stacked, one for each step (the last repeats)."
]
Allowed: TypeAlias = Annotated[
    Range, 'A table with 1 for possible transitions and 0 for others, or "all".'
]
Start: TypeAlias = Annotated[
    Range,
    "Step 0: one state, or labels and shares. Default: the stationary distribution.",
]
Events: TypeAlias = Annotated[Range, "A column of states, with a row for each event or visit."]
EventIds: TypeAlias = Annotated[
    Range, 'A column beside the data, or its heading in the data; "" for one history.', MAY_BE_BLANK
]
EventTimes: TypeAlias = Annotated[
    Range,
    "Dates or numbers beside the data, or their heading in it. They need no regular step.",
    MAY_BE_BLANK,
]
Absorbing: TypeAlias = Annotated[Range, "States that end a history. Later rows are ignored."]
Censored: TypeAlias = Annotated[Range, "Labels such as NR, for a state unknown until the next row."]
CovariateColumns: TypeAlias = Annotated[
    Range, "Headed columns beside the data, or their headings in it. Text is a category."
]
Transitions: TypeAlias = Annotated[
    Range,
    "A transition matrix, a model block, or matrices stacked, one for each cycle. A cell may be an "
    'expression in "cycle" and "stay", or "rest" for the rest of its row.',
]
Cohort: TypeAlias = Annotated[
    Range, "The cohort at cycle 0: one state, or labels with head counts."
]
Cycles: TypeAlias = Annotated[int, "How many cycles.", COUNT]
RewardRange: TypeAlias = Annotated[
    Range,
    "A row for each state or transition (well > ill, * > dead), and a column for each reward. "
    'Cells may be expressions. A row "start" is earned once; a row "until" gives each '
    "reward's last cycle.",
]
Discount: TypeAlias = Annotated[Range, "The rate a cycle, like 0.035: one, or one for each reward."]
Counted: TypeAlias = Annotated[
    Timing, 'Counts the cohort at each cycle\'s "start" or "end", or "half" of each.'
]
