"""Arguments that many formulas share."""

from typing import Annotated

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

type Data = Annotated[Range, "A column of states, or a table of counts with rows as origins."]
type Sequence = Annotated[Range, "A column of states, in order. A blank is a missing value."]
type Ids = Annotated[
    Range, "A column beside the data, or its heading in the data. Each id is its own sequence."
]
type Times = Annotated[
    Range,
    "Dates or numbers beside the data, or their heading in it; year, month and day columns; or "
    '"rows" for the rows as they stand. A skipped step is a missing value.',
]
type Weights = Annotated[Range, "What each row counts for: a column, or its heading."]
type WeightKind = Annotated[
    Weighting | None,
    'What the weights are: each row\'s "size", such as a balance, or its "frequency". '
    "Default: what the cells show.",
]
type Declared = Annotated[
    Range, "The states, in the order to show them, with any that never occur."
]
type DataLayout = Annotated[
    Layout | None,
    'How the data lie: "records" (a row a step), "rows" or "columns" (a sequence each), "pairs" '
    '(from, to), "paths" (a > b > c) or "counts" (a table). Default: what the cells show.',
]
type Matrix = Annotated[Range, "A transition matrix with rows as origins, or a model block."]
type UnvisitedRule = Annotated[
    Unvisited | None, 'Fills the row of a state that was never left: "absorb" or "uniform".'
]
type Prior = Annotated[
    Range,
    "Pseudo-counts: a table, or one number added to each cell in the rows of states that were "
    "seen to move to another.",
]
type Level = Annotated[float, "The confidence level.", Bounds(0, 1, strict=True)]
type Seed = Annotated[int, "The same cells and seed give the same result.", Bounds(0, 2**53)]
type Paths = Annotated[int, "How many paths, one to a column.", COUNT]
type Steps = Annotated[int, "How many steps ahead.", COUNT_OR_ZERO]
type Targets = Annotated[Range, "One state, or a range of states."]
type Varying = Annotated[
    Range, "A transition matrix, or labelled ones stacked, one for each step (the last repeats)."
]
type Allowed = Annotated[
    Range, 'A table with 1 for possible transitions and 0 for others, or "all".'
]
type Start = Annotated[
    Range,
    "Step 0: one state, or labels and shares. Default: the stationary distribution.",
]
type Events = Annotated[Range, "A column of states, with a row for each event or visit."]
type EventIds = Annotated[
    Range, 'A column beside the data, or its heading in the data; "" for one history.', MAY_BE_BLANK
]
type EventTimes = Annotated[
    Range,
    "Dates or numbers beside the data, or their heading in it. They need no regular step.",
    MAY_BE_BLANK,
]
type Absorbing = Annotated[Range, "States that end a history. Later rows are ignored."]
type Censored = Annotated[Range, "Labels such as NR, for a state unknown until the next row."]
type CovariateColumns = Annotated[
    Range, "Headed columns beside the data, or their headings in it. Text is a category."
]
type Transitions = Annotated[
    Range,
    "A transition matrix, a model block, or matrices stacked, one for each cycle. A cell may be an "
    'expression in "cycle" and "stay", or "rest" for the rest of its row.',
]
type Cohort = Annotated[Range, "The cohort at cycle 0: one state, or labels with head counts."]
type Cycles = Annotated[int, "How many cycles.", COUNT]
type RewardRange = Annotated[
    Range,
    "A row for each state or transition (well > ill, * > dead), and a column for each reward. "
    'Cells may be expressions. A row "start" is earned once; a row "until" gives each '
    "reward's last cycle.",
]
type Discount = Annotated[Range, "The rate a cycle, like 0.035: one, or one for each reward."]
type Counted = Annotated[
    Timing, 'Counts the cohort at each cycle\'s "start" or "end", or "half" of each.'
]
