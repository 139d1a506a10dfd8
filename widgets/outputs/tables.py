"""A page of a result as HTML. Every label is escaped."""

from html import escape
from typing import Any

import numpy as np

from xlmarkov.cells.results.result import Table, shown
from xlmarkov.widgets.outputs.figures import figure

_LIST_ROWS, _MATRIX_ROWS, _COLUMNS = 12, 25, 25
_BRIEF = 20  # Characters. A number or a date is never broken over two lines.
_LABELS = ("from", "to", "id", "state", "first", "last", "step", "cycle", "sweep", "generation")


def table_page(result: Table, corner: tuple[int, int], heat: bool = False) -> dict[str, Any]:
    """The HTML, and what its pager needs."""
    size = result.body.shape
    page = (_LIST_ROWS if result.left is None and result.top else _MATRIX_ROWS, _COLUMNS)
    first = [min(corner[k], max(size[k] - 1, 0)) // page[k] * page[k] for k in (0, 1)]
    rows, columns = (slice(first[k], first[k] + page[k]) for k in (0, 1))
    body = result.body[rows, columns]
    blank = np.zeros(size, bool) if result.blank is None else result.blank.reshape(size)
    top = list(map(shown, result.top[columns])) if result.top else []
    left = list(map(shown, result.left[rows])) if result.left else []
    digits = 3 if heat and body.shape[1] > 4 else 4
    exact = [not left and name in _LABELS for name in top] or [False] * body.shape[1]
    texts = [
        [
            "" if gap else _label(c) if is_label else figure(c, digits)
            for c, gap, is_label in zip(*row, exact)
        ]
        for row in zip(body.tolist(), blank[rows, columns])
    ]
    headings = [result.corner] * bool(left) + top
    lines = ["".join(_tag("th", name, wraps=True) for name in headings)] * bool(top)
    for k, (line, values) in enumerate(zip(texts, body)):
        cells = [_tag("td", t, _shade(x) if heat else "") for t, x in zip(line, values)]
        lines.append("".join([*(_tag("th", name) for name in left[k : k + 1]), *cells]))
    return {
        "html": f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>",
        "pager": {"corner": first, "page": page, "size": size},
    }


def _label(cell: Any) -> str:
    return shown(cell, 15)


def _tag(tag: str, text: str, style: str = "", wraps: bool = False) -> str:
    kind = "xm-long" if len(text) > _BRIEF else "xm-brief" * (not wraps or " " not in text)
    return f"<{tag} class='{kind}'{style}>{escape(text)}</{tag}>"


def _shade(chance: Any) -> str:
    strength = 0.55 * chance if isinstance(chance, float) and 0 < chance <= 1 else 0
    return f' style="background:rgba(47,125,220,{strength:.2f})"' if strength else ""
