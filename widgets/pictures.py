"""Results as HTML and SVG. Every label is escaped."""

import math
from collections.abc import Sequence
from html import escape

import numpy as np

from xlmarkov.cells.table import Table, shown
from xlmarkov.cells.values.cell import Cell, Label
from xlmarkov.core.arrays import Floats

COLOURS = ("#2f7ddc", "#e8912d", "#3aa76d", "#d9534f", "#9470c8", "#a0785a", "#45b3c9", "#8a8f98")
_MOST_ROWS, _MOST_NODES, _MOST_SQUARES = 60, 40, 60


def _text(cell: Cell, crowded: bool = False) -> str:
    if crowded and isinstance(cell, float) and cell % 1 and 0.001 <= abs(cell) < 1e9:
        return f"{cell:,.{3 if abs(cell) < 100 else 1}f}"
    return escape(shown(cell, 3 if crowded and isinstance(cell, float) and abs(cell) < 1 else 6))


def _blue(strength: float) -> str:
    return f"rgba(47,125,220,{np.nan_to_num(strength):.2f})"


def table(result: Table | float, heat: bool = False, rows: Sequence[str] = ()) -> str:
    """`rows` picks some lines of a report."""
    if not isinstance(result, Table):
        result = Table(np.array([result]))
    cells = [
        line
        for line in result.preview(_MOST_ROWS)
        if not rows or (line[0] in rows and shown(line[1]) not in ("", "#N/A"))
    ]
    lines = []
    for i, line in enumerate(cells):
        html = ""
        for j, cell in enumerate(line):
            if (i == 0 and result.top and result.heading_rows) or (j == 0 and result.left):
                html += f"<th>{_text(cell)}</th>"
            else:
                style = f' style="background:{_blue(0.55 * cell)}"' if heat else ""
                html += f"<td{style}>{_text(cell, crowded=len(line) > 2)}</td>"
        lines.append(f"<tr>{html}</tr>")
    more = f"The first {_MOST_ROWS} of {len(result):,} rows." * (len(result) > _MOST_ROWS)
    return f'<div class="xm-result"><table>{"".join(lines)}</table>{more}</div>'


def _svg(width: float, height: float, name: str, parts: list[str]) -> str:
    attributes = f'class="xm-drawing" viewBox="0 0 {width} {height}" role="img" aria-label="{name}"'
    return f"<svg {attributes}>{''.join(parts)}</svg>"


def heat_map(result: Table) -> str:
    """A large grid is thinned to a few thousand squares."""
    stride = math.ceil(max(result.body.shape) / _MOST_SQUARES)
    values = result.body[::stride, ::stride]
    finite = np.append(values[np.isfinite(values)], [] if np.isfinite(values).any() else [0])
    low, high = finite.min(), finite.max()
    parts = []
    for (i, j), value in np.ndenumerate(values):
        strength = 0.04 + 0.86 * np.clip((value - low) / ((high - low) or 1), 0, 1)
        fill = "rgba(128,128,128,0.6)" if np.isnan(value) else _blue(strength)
        parts.append(f'<rect x="{30 * j}" y="{24 * i}" width="29.5" height="23.5" fill="{fill}"/>')
        if values.shape[1] <= 16 and not np.isnan(value):
            label = f"{value:.2f}" if abs(high) < 10 else f"{value:.3g}"
            parts.append(f'<text x="{30 * j + 15}" y="{24 * i + 12}">{label}</text>')
    return _svg(30 * values.shape[1], 24 * values.shape[0], "Heat map", parts)


def diagram(
    nodes: Sequence[Label],
    arrows: Sequence[tuple[int, int, float]],
    levels: Floats | None = None,
    curved: bool = True,
) -> str:
    """Nodes on a ring, with arrows as thick as their weights. `levels` shade the nodes."""
    if len(nodes) > _MOST_NODES:
        return f"There are over {_MOST_NODES} nodes, which is too many to draw."
    angles = np.pi + 2 * np.pi * np.arange(len(nodes)) / len(nodes)
    if levels is not None:  # Highest on the left and lowest on the right, which avoids crossings.
        rank = np.argsort(np.argsort(-np.nan_to_num(levels), kind="stable"))
        angles = angles[(rank + 1) // 2 * (-1) ** (rank + 1)]
    places = (
        160
        + 112j
        + (88 if curved else 130) * np.cos(angles)
        + (62j if curved else 84j) * np.sin(angles)
    )
    radius = min(21.0, 150 / len(nodes))
    heaviest = max((weight for _, _, weight in arrows), default=0) or 1
    lines, labels = [], []
    for a, b, weight in arrows:
        if a == b:
            out = np.exp(1j * angles[a])
            start, end = (places[a] + radius * out * np.exp(turn) for turn in (-0.5j, 0.5j))
            bends = [start + 24 * out * np.exp(-0.6j), end + 24 * out * np.exp(0.6j)]
            middle = places[a] + (radius + 24 + 7 * abs(out.real)) * out
        else:
            along = places[b] - places[a]
            bend = (places[a] + places[b]) / 2 + curved * 0.2j * along
            start, end = (p + radius * (bend - p) / abs(bend - p) for p in (places[a], places[b]))
            bends = [start + (bend - start) * 2 / 3, end + (bend - end) * 2 / 3]
            middle = 0.36 * start + 0.48 * bend + 0.16 * end
        thickness = 0.7 + 3 * weight / heaviest
        heading = (end - bends[1]) / abs(end - bends[1]) * (4 + thickness)
        wings = " ".join(_point(end + heading * offset) for offset in (0, -1.2 + 0.6j, -1.2 - 0.6j))
        path = f"M{_point(start)} C{_point(bends[0])} {_point(bends[1])} {_point(end - heading)}"
        lines.append(
            f'<path d="{path}" fill="none" stroke="#8a8f98" stroke-width="{thickness:.1f}"/>'
        )
        lines.append(f'<polygon points="{wings}" fill="#8a8f98"/>')
        if len(arrows) <= 20:
            labels.append(_label(middle, f"{weight:.2f}" if curved else f"{weight:.3g}", "xm-halo"))
    for k, (node, place) in enumerate(zip(nodes, places)):
        colour, strength, name = COLOURS[k % len(COLOURS)], 0.3, shown(node)[:9]
        if levels is not None:
            colour, span = COLOURS[0], (np.nanmax(levels) - np.nanmin(levels)) or 1
            strength = 0.08 + 0.6 * np.nan_to_num((levels[k] - np.nanmin(levels)) / span)
            labels.append(_label(place + 6j, shown(levels[k], 3)))
        lines.append(
            f'<circle cx="{place.real:.1f}" cy="{place.imag:.1f}" r="{radius:.1f}" fill="{colour}" '
            f'fill-opacity="{strength:.2f}" stroke="{colour}" stroke-width="1.5"/>'
        )
        labels.append(_label(place - 7j * (levels is not None), name))
    return _svg(320, 224, "Diagram", lines + labels)


def _point(place: complex) -> str:
    return f"{place.real:.1f},{place.imag:.1f}"


def _label(place: complex, text: str, style: str = "") -> str:
    return f'<text class="{style}" x="{place.real:.1f}" y="{place.imag:.1f}">{escape(text)}</text>'
