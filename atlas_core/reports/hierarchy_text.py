"""The hierarchy as a text tree, and the examples table with its swatches as Markdown and LaTeX."""

from collections.abc import Iterator

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.reports.base import Result
from atlas_core.reports.formats import markdown_text
from atlas_core.reports.latex import latex_text
from atlas_core.request import Request
from atlas_core.text import counted, one_line


def tree(result: Result) -> str:
    """Formats the result of the `hierarchy` report."""
    table = result.data
    lines = [f"{counted(table.tasks.sum(), 'task')} in {counted(len(table), 'cluster')}"]
    for group_id, group in table.groupby("group_id"):
        branch, indent = ("└──", "    ") if group_id == table.group_id.max() else ("├──", "│   ")
        lines.append(f"{branch} {group.group_name.iloc[0]} ({counted(group.tasks.sum(), 'task')})")
        for n, cluster in enumerate(group.itertuples(), start=1):
            sizes = f"{counted(cluster.tasks, 'task')}, {counted(cluster.occupations, 'occupation')}"
            lines.append(f"{indent}{'└──' if n == len(group) else '├──'} {cluster.name} ({sizes})")
    return "".join(f"{one_line(line)}\n" for line in [*lines, "", result.source])


def example_rows(table: pd.DataFrame) -> Iterator[tuple[str, str, str, list[str]]]:
    """Each operation's colour, name, task count and examples, from the `examples` report."""
    for _, rows in table.groupby("operation", sort=False):
        first = rows.iloc[0]
        yield first.colour, first["name"], f"{first.tasks:,}", list(rows.example)


def _markdown(result: Result) -> list[str]:
    # Not tabulate, which pads every row to the longest cell; these cells are whole paragraphs.
    rows = [
        f'| <span style="color:{colour}">■</span> | {markdown_text(name)} | {tasks} | '
        f"{'<br>'.join(map(markdown_text, examples))} |"
        for colour, name, tasks, examples in example_rows(result.data)
    ]
    head = ["| | Operation | Tasks | Representative tasks |", "| --- | --- | ---: | --- |"]
    return [*head, *rows, "", markdown_text(result.caption(Request()))]


def _latex(result: Result) -> list[str]:
    rows = [
        rf"\textcolor[HTML]{{{colour[1:].upper()}}}{{\rule{{1.4ex}}{{1.4ex}}}} & "
        + f"{latex_text(one_line(name))} & {tasks} & "
        + r" \newline ".join(latex_text(one_line(example)) for example in examples)
        + r" \\ \addlinespace"
        for colour, name, tasks, examples in example_rows(result.data)
    ]
    return [
        r"% Needs \usepackage{booktabs,longtable,xcolor}",
        r"\begin{longtable}{lp{0.2\linewidth}rp{0.55\linewidth}}",
        rf"\caption{{{latex_text(result.caption(Request()))}}} \\",
        r"\toprule",
        r" & Operation & Tasks & Representative tasks \\",
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{longtable}",
    ]


def examples_table(result: Result, format_name: str) -> str:
    writers = {"markdown": _markdown, "latex": _latex}
    if format_name not in writers:
        raise UsageError(f"The examples table cannot be {format_name!r}. Choose from: {', '.join(writers)}.")
    return "\n".join(writers[format_name](result)) + "\n"
