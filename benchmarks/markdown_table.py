"""Figures as a Markdown table."""

from statistics import fmean


def markdown_table(headings: list[str], rows: dict[tuple[str, ...], list[dict[str, float]]]) -> str:
    """A line for each key of `rows`, whose parts go under `headings`, with each figure's mean over the runs."""
    names = list(dict.fromkeys(name for runs in rows.values() for name in runs[0]))
    lines = [[*headings, *names], ["---"] * (len(headings) + len(names))]
    for key, runs in rows.items():
        means = {name: fmean(run[name] for run in runs) for name in runs[0]}
        cells = {name: f"{mean:.{3 if mean <= 1 else 2 if mean < 10 else 1}f}" for name, mean in means.items()}
        lines.append([*key, *(cells.get(name, "") for name in names)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
