"""The inspector's plots, as figures for Plotly. It reads text as markup, so users' text is escaped."""

from collections.abc import Collection, Iterable, Sequence
from html import escape
from itertools import cycle, islice
from typing import Any

import networkx

from animat.storage.catalogue import Row

Figure = dict[str, Any]

COLOURS = ["#0f766e", "#b45309", "#6d28d9", "#be123c", "#1d4ed8"]
LIT, UNLIT, GRID = "#f59e0b", "#94a3b8", "#e8edf2"
MOST_NODES = 44


def _figure(traces: list[dict[str, Any]], height: int, **layout: object) -> Figure:
    plain = {
        "margin": {"l": 45, "r": 10, "t": 5, "b": 30},
        "font": {"family": "system-ui, sans-serif", "size": 12},
    }
    return {"data": traces, "layout": plain | {"height": height, "uirevision": True} | layout}


def curve(rows: Sequence[Row], column: str) -> Figure | None:
    """A line over the animat's age for each need."""
    lines: dict[str, list[Row]] = {}
    for row in rows:
        if row[column] is not None:
            lines.setdefault(row.get("need", ""), []).append(row)
    traces = [
        {
            "name": escape(need, quote=False),
            "x": [row["tick"] for row in own],
            "y": [row[column] for row in own],
            "mode": "lines" if len(own) > 20 else "lines+markers",
            "line": {"color": colour, "width": 1.8},
        }
        for (need, own), colour in zip(lines.items(), cycle(COLOURS))
    ]
    axis = {"gridcolor": GRID, "zerolinecolor": GRID}
    legend = {"orientation": "h", "y": 1.18}
    return (
        _figure(traces, 170, xaxis=axis, yaxis=axis, showlegend=len(traces) > 1, legend=legend)
        if traces
        else None
    )


def _added_part(text: str, parent: str) -> str:
    parts = [part for part in text.split(" AND ") if part not in parent.split(" AND ")]
    return " AND ".join(parts) or text


def perception_graph(
    texts: Sequence[str], parents: Sequence[Sequence[int | None]], lit: Collection[str]
) -> tuple[Figure, int]:
    """The lit concepts with all that they are built from, then the shallowest others. Also how many it shows."""
    graph = networkx.DiGraph()
    graph.add_edges_from((-1 if own[0] is None else own[0], concept) for concept, own in enumerate(parents))
    graph.add_edges_from((own[1], concept) for concept, own in enumerate(parents) if own[1] is not None)
    graph.add_node(-1)
    on = {concept for concept, text in enumerate(texts) if text in lit}
    leading = on.union(*(networkx.ancestors(graph, concept) for concept in on), [-1])
    others = (
        node
        for generation in networkx.topological_generations(graph)
        for node in generation
        if node not in leading
    )
    shown = graph.subgraph(
        [*sorted(leading)[: 3 * MOST_NODES], *islice(others, max(0, MOST_NODES - len(leading)))]
    )

    def lit_first(nodes: Iterable[int]) -> list[int]:
        return sorted(nodes, key=lambda node: (node not in leading, node))

    depth = {
        node: level for level, nodes in enumerate(networkx.topological_generations(shown)) for node in nodes
    }
    tree, row, ends = networkx.dfs_tree(shown, -1, sort_neighbors=lit_first), dict[int, float](), 0
    for node in networkx.dfs_postorder_nodes(tree, -1):
        children = [row[child] for child in tree[node]]
        row[node], ends = sum(children) / len(children) if children else ends, ends + (not children)
    nodes = [node for node in row if node >= 0]

    def lines(edges: list[tuple[int, int]], colour: str, width: float) -> dict[str, Any]:
        x, y = ([value for a, b in edges for value in (axis[a], axis[b], None)] for axis in (depth, row))
        return {
            "x": x,
            "y": y,
            "mode": "lines",
            "line": {"color": colour, "width": width},
            "hoverinfo": "skip",
        }

    def label(node: int) -> str:
        first, second = parents[node]
        return escape(
            (texts[node] if first is None or second is not None else _added_part(texts[node], texts[first]))[
                :40
            ],
            quote=False,
        )

    edges = [(a, b) for a, b in shown.edges if a >= 0 and a in row and b in row]
    points = {
        "x": [depth[node] for node in nodes],
        "y": [row[node] for node in nodes],
        "mode": "markers+text",
        "text": [f"<b>{label(node)}</b>" if node in on else label(node) for node in nodes],
        "textposition": ["top center" if tree[node] else "middle right" for node in nodes],
        "textfont": {"size": 11, "color": ["#1e293b" if node in leading else "#64748b" for node in nodes]},
        "hovertext": [escape(texts[node], quote=False) for node in nodes],
        "hoverinfo": "text",
        "cliponaxis": False,
        "marker": {
            "size": [14 if n in on else 7 for n in nodes],
            "color": [LIT if n in leading else UNLIT for n in nodes],
        },
    }
    traces = [
        lines(edges, "#d5dce5", 1),
        lines([edge for edge in edges if edge[1] in leading], LIT, 2),
        points,
    ]
    axes = {
        "xaxis": {"visible": False, "range": [0.6, max(depth.values()) + 1]},
        "yaxis": {"visible": False, "autorange": "reversed"},
    }
    return _figure(traces, max(220, 17 * ends + 50), showlegend=False, dragmode="pan", **axes), len(nodes)
