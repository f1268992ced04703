"""The papers' own figures: the eigenvalues, the importance of each sound, and the co-clustered table."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.ticker import MaxNLocator

from audiary.analysis.summary import sound_names
from audiary.timeline import Timeline
from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.papers.method import Findings
from audiary_pipeline.papers.spectral import eigengap, eigengaps

MOST_LABELS = 40  # on one axis
MARKED, PLAIN = "tab:red", "tab:blue"


def draw_findings(figure: SubFigure, timeline: Timeline, findings: Findings, columns: list[str] | None) -> None:
    """`columns` names the table's columns, unless they are the sounds."""
    left, middle, right = figure.subplots(1, 3, width_ratios=[3, 4, 4])
    names = list(sound_names(timeline).values())
    _draw_eigenvalues(left, findings)
    _draw_importance(middle, findings, names)
    _draw_table(right, findings, columns or names)


def _draw_eigenvalues(axes: Axes, findings: Findings) -> None:
    values, count = findings.eigenvalues, eigengap(findings.eigenvalues)
    places = np.arange(1, len(values) + 1)
    axes.plot(places, values, "o-", color="black", markersize=4, label="eigenvalue")
    axes.bar(places[:-1], eigengaps(values), color=np.where(places[:-1] == count, MARKED, PLAIN).tolist() or PLAIN)
    axes.set_title(f"Eigenvalues, and gaps as bars: {count} at the first split", loc="left", fontsize=10)
    axes.set_xlabel("number of clusters")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _draw_importance(axes: Axes, findings: Findings, names: list[str]) -> None:
    ranked = np.argsort(-findings.importance, kind="stable")
    colours = np.where(np.isin(ranked, findings.key), MARKED, PLAIN).tolist()
    axes.bar(range(len(ranked)), findings.importance[ranked], color=colours)
    axes.set_title("Importance of each sound, with key sounds in red", loc="left", fontsize=10)
    _label(axes, [names[sound] for sound in ranked])


def _draw_table(axes: Axes, findings: Findings, names: list[str]) -> None:
    if not len(findings.table):
        axes.set_axis_off()
        axes.set_title("No episodes, so no table", loc="left", fontsize=10)
        return
    categories, groups = findings.clusters.rows, findings.clusters.columns
    rows, columns = np.argsort(categories, kind="stable"), np.argsort(groups, kind="stable")
    columns = columns[findings.table.sum(axis=0)[columns] > 0] if findings.table.any() else columns
    axes.imshow(findings.table[np.ix_(rows, columns)], cmap="Greys", aspect="auto", interpolation="nearest")
    row_edges, column_edges = _edges(categories[rows]), _edges(groups[columns])
    axes.hlines(row_edges[1:-1], column_edges[0], column_edges[-1], color=MARKED, linewidth=0.8)
    axes.vlines(column_edges[1:-1], row_edges[0], row_edges[-1], color=MARKED, linewidth=0.8)
    axes.set_yticks((row_edges[:-1] + row_edges[1:]) / 2, [str(number) for number in range(1, len(row_edges))])
    axes.set_ylabel("episodes, by category")
    axes.set_title("The co-clustered table, with columns by group", loc="left", fontsize=10)
    _label(axes, [names[column] for column in columns])


def _edges(labels: Ints) -> Floats:
    """Of the runs of sorted labels, in an image's coordinates."""
    edges: Floats = np.append(np.unique(labels, return_index=True)[1], len(labels)) - 0.5
    return edges


def _label(axes: Axes, names: list[str]) -> None:
    step = -(-len(names) // MOST_LABELS)
    axes.set_xticks(range(0, len(names), step), names[::step], rotation=90, fontsize=7, parse_math=False)
