"""Chains and networks as SVG: nodes on a ring, named outside it. Every label is escaped."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np

from xlmarkov.cells.results.result import Table, shown
from xlmarkov.cells.values.cell import Label, as_label
from xlmarkov.charts.plots import COLOURS, GREY
from xlmarkov.core.arrays import Floats
from xlmarkov.widgets.outputs.figures import figure

_MOST_NODES, _MOST_ARROWS, _MOST_LABELLED = 40, 70, 20
_RADIUS, _LETTER, _LINE, _WRAP = 19, 6.4, 13, 18  # Pixels; and letters in a line of a name.


class Node(NamedTuple):
    name: Label
    value: float
    colour: str
    strength: float = 0.25
    loop: bool = False


class Arrow(NamedTuple):
    origin: int
    end: int
    weight: float


def chain_diagram(matrix: Table) -> dict[str, Any]:
    chances = matrix.body
    if chances.shape[0] != chances.shape[1] or chances.dtype == object:
        return {"caption": "Only a first-order chain can be drawn."}
    return _moves(matrix, chances.diagonal(), "Inside each state is its chance of staying.")


def rates_diagram(rates: Table) -> dict[str, Any]:
    stays = 1 / abs(rates.body.diagonal())
    return _moves(rates, stays, "Arrows show rates. Inside each state is its mean stay.")


def _moves(table: Table, inside: Floats, caption: str) -> dict[str, Any]:
    weights = table.body
    if len(weights) > _MOST_NODES:
        return _too_many()
    nodes = [
        Node(name, inside[k], COLOURS[k % len(COLOURS)], loop=bool(weights[k, k] > 0))
        for k, name in enumerate(table.top or range(1, len(weights) + 1))
    ]
    arrows = [Arrow(int(a), int(b), weights[a, b]) for a, b in np.argwhere(weights > 0) if a != b]
    return _diagram(nodes, arrows, caption)


def network_diagram(voltages: Table, currents: Table) -> dict[str, Any]:
    names, levels = voltages.left or list(range(1, len(voltages) + 1)), np.asarray(voltages)
    if len(names) > _MOST_NODES:
        return _too_many()
    strengths = 0.08 + 0.6 * np.nan_to_num(
        (levels - np.nanmin(levels)) / np.ptp(levels[~np.isnan(levels)])
    )
    # Highest on the left and lowest on the right, which avoids crossings.
    falling = np.argsort(-np.nan_to_num(levels), kind="stable").tolist()
    ring = falling[:1] + falling[1::2] + falling[2::2][::-1]
    place = {names[node]: k for k, node in enumerate(ring)}
    edges = [(place[as_label(a)], place[as_label(b)], flow) for a, b, flow in currents if a != b]
    arrows = [Arrow(a, b, flow) if flow >= 0 else Arrow(b, a, -flow) for a, b, flow in edges]
    nodes = [Node(names[k], levels[k], COLOURS[0], strengths[k]) for k in ring]
    return _diagram(nodes, arrows, "Nodes show voltages, and arrows currents.")


def _too_many() -> dict[str, Any]:
    return {"caption": f"There are over {_MOST_NODES} nodes, which is too many to draw."}


def _diagram(nodes: Sequence[Node], arrows: Sequence[Arrow], caption: str) -> dict[str, Any]:
    drawn = sorted(arrows, key=lambda arrow: -arrow.weight)[:_MOST_ARROWS]
    if len(drawn) < len(arrows):
        caption += f" The {len(drawn)} largest of {len(arrows):,} arrows are drawn."
    if len(drawn) > _MOST_LABELLED:
        caption += " Point at a node for the figures on its arrows."
    outward = np.exp(1j * (np.pi + 2 * np.pi * np.arange(len(nodes)) / len(nodes)))
    reach = max(34 + 14 * min(len(nodes), 9) + 1.2 * min(len(drawn), 20), 11.5 * len(nodes))
    places = reach * (1.15 * outward.real + 0.85j * outward.imag)
    parts, labels, middles = _arrows(nodes, drawn, places)
    corners = [*(places + _RADIUS * (1 + 1j)), *(places - _RADIUS * (1 + 1j)), 40j, -40j]
    corners += [middle + side for middle in middles for side in (-24, 24)]
    for k, (node, place) in enumerate(zip(nodes, places)):
        # On a small ring, names above and below the nodes take less room than beside them.
        way = outward[k] if len(nodes) > 4 else (1j if outward[k].imag > 0.01 else -1j)
        if len(nodes) <= 4 and abs(outward[k].imag) < 0.01 and len(nodes) > 2:
            way = outward[k]
        name, box = _name(shown(node.name), place + way * (_RADIUS + 6 + 15 * node.loop), way)
        parts += [_loop(place, way)] * node.loop + [_node(k, node, place), name]
        corners += box
    points = np.array(corners)
    low = complex(points.real.min(), points.imag.min()) - (4 + 4j)
    size = complex(np.ptp(points.real), np.ptp(points.imag)) + (8 + 8j)
    crowded = " xm-crowded" * (len(drawn) > _MOST_LABELLED)
    legible = f"min-width:{0.85 * size.real:.0f}px;max-width:{size.real:.0f}px"
    frame = f'viewBox="{_at(low)} {_at(size)}" style="{legible}"'
    svg = f'<svg class="xm-drawing{crowded}" {frame} role="img" aria-label="Diagram">'
    return {
        "html": f"{svg}{''.join(parts + labels)}</svg>",
        "caption": caption,
    }


def _arrows(
    nodes: Sequence[Node], arrows: Sequence[Arrow], places: Any
) -> tuple[list[str], list[str], list[complex]]:
    """Edges between the same two nodes bow apart."""
    pairs = [(min(arrow[:2]), max(arrow[:2])) for arrow in arrows]
    totals, seen = Counter(pairs), Counter[tuple[int, int]]()
    heaviest = max((arrow.weight for arrow in arrows), default=0) or 1
    lines, labels, middles = [], [], []
    for pair, (a, b, weight) in sorted(zip(pairs, arrows)):
        along = places[pair[1]] - places[pair[0]]
        lane = seen[pair] - (totals[pair] - 1) / 2
        seen[pair] += 1
        bend = (places[a] + places[b]) / 2 + 1j * along / abs(along) * lane * min(
            abs(along) / 2.5, 44
        )
        start, end = (p + _RADIUS * (bend - p) / abs(bend - p) for p in (places[a], places[b]))
        thickness = 0.7 + 2.6 * weight / heaviest
        heading = (end - bend) / abs(end - bend) * (4 + thickness)
        wings = " ".join(_at(end + heading * offset) for offset in (0, -1.2 + 0.55j, -1.2 - 0.55j))
        colour, ends = nodes[a].colour, f'data-ends="{a} {b}"'
        title = escape(f"{shown(nodes[a].name)} to {shown(nodes[b].name)}: {figure(float(weight))}")
        lines.append(
            f'<g {ends} opacity="0.75"><title>{title}</title>'
            f'<polygon points="{wings}" fill="{colour}"/>'
            f'<path d="M{_at(start)} Q{_at(bend)} {_at(end - heading)}" fill="none" '
            f'stroke="{colour}" stroke-width="{thickness:.1f}"/></g>'
        )
        t = 0.5 if totals[pair] > 2 else 0.36
        middle = (1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end
        labels.append(_text(middle, figure(float(weight), 3), f'class="xm-halo" {ends}'))
        middles.append(middle)
    return lines, labels, middles


def _loop(place: complex, way: complex) -> str:
    start, end = (place + _RADIUS * way * np.exp(turn) for turn in (-0.4j, 0.4j))
    bends = f"{_at(start + 22 * way * np.exp(-0.5j))} {_at(end + 22 * way * np.exp(0.5j))}"
    return f'<path d="M{_at(start)} C{bends} {_at(end)}" fill="none" stroke="{GREY}"/>'


def _node(number: int, node: Node, place: complex) -> str:
    text = figure(float(node.value), 3)
    circle = (
        f'<circle cx="{place.real:.1f}" cy="{place.imag:.1f}" r="{_RADIUS}" fill="{node.colour}" '
        f'fill-opacity="{node.strength:.2f}" stroke="{node.colour}" stroke-width="1.5"/>'
    )
    size = f'font-size="{min(11, 62 / len(text)):.1f}"'
    return f'<g data-node="{number}">{circle}{_text(place, text, size)}</g>'


def _name(name: str, place: complex, way: complex) -> tuple[str, list[complex]]:
    """A name that starts at a place and runs outward, and the corners of its box."""
    lines = textwrap.wrap(name, _WRAP) or [""]
    half = complex(_LETTER * max(map(len, lines)), _LINE * len(lines)) / 2
    centre = place + complex(
        half.real * np.clip(4 * way.real, -1, 1), half.imag * np.clip(2 * way.imag, -1, 1)
    )
    texts = (
        _text(centre + 1j * _LINE * (k - (len(lines) - 1) / 2), line, 'font-weight="600"')
        for k, line in enumerate(lines)
    )
    return " ".join(texts), [centre - half, centre + half]


def _at(place: complex) -> str:
    return f"{place.real:.1f},{place.imag:.1f}"


def _text(place: complex, text: str, style: str) -> str:
    return f'<text x="{place.real:.1f}" y="{place.imag:.1f}" {style}>{escape(text)}</text>'
