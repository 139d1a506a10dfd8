"""One column of amounts: daily rain, or counts of individuals."""

from dataclasses import replace

import numpy as np

from xlmarkov.cells.block import as_block
from xlmarkov.cells.records.rows import Records, read_records
from xlmarkov.cells.records.sequences import is_one_record, several_columns
from xlmarkov.cells.records.steps import Steps, as_steps
from xlmarkov.cells.source import Source
from xlmarkov.core.arrays import Floats, ints
from xlmarkov.core.chains.counting import MISSING, Sequences


def read_amount_records(source: Source) -> Records:
    block = as_block(source.data)
    if block.shape[0] == 1 and not is_one_record(source):
        source = replace(source, data=block.flipped())
    records = read_records(source, measured=True)
    if records.data.shape[1] > 1:
        raise several_columns(records.data, records.data.top, set(records.companions), "amounts")
    return records


def read_days(source: Source, threshold: float) -> tuple[Floats, Sequences, Steps]:
    """Each day's amount, and whether it was dry (0) or wet (1)."""
    steps = as_steps(read_amount_records(source))
    column = steps.records.data
    values = column.numbers(blank=np.nan, undefined=True)
    column.refuse(values < 0, "is negative. Amounts are 0 or more; clear a missing day.")
    daily = steps.arranged(values[:, 0], np.nan)
    codes = ints(np.where(np.isnan(daily), MISSING, daily > threshold))
    steps.note("records", codes >= 0, 2)
    return daily, Sequences(codes, steps.bounds, 2), steps
