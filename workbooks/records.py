"""The public-domain record that the workbooks and panels share."""

import datetime
from importlib import resources

SEATTLE_CREDIT = (
    "Data: daily precipitation in Seattle, 2012-15. NOAA, public domain, via vega_datasets."
)


def seattle_rain() -> list[tuple[datetime.date, float]]:
    """Each day with its millimetres of precipitation."""
    text = (resources.files("xlmarkov.workbooks") / "data" / "seattle_mm.txt").read_text("utf-8")
    start = datetime.date(2012, 1, 1)
    return [(start + datetime.timedelta(day), float(mm)) for day, mm in enumerate(text.split())]
