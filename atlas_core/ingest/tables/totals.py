"""Finds the rows in which a spreadsheet sums up its other rows. They are no runs."""

import re

import pandas as pd

from atlas_core.text import normalize_name

_ALSO_A_TASK = "sum|all|mean|median|media|std|summary|aggregate|accuracy"
_WORD = (
    rf"(?:grand|sub|macro|micro|weighted)?(?:{_ALSO_A_TASK}|total[es]?|average|avg|overall|stdd?ev|successrate|passrate"
    r"|summe|gesamt(?:ergebnis)?|mittelwert|durchschnitt|moyenne|promedio|média|合计|总计|平均|合計)"
)
_TOTAL = re.compile(rf"(?:{_WORD}){{1,2}}(?:scores?|results?|tasks|runs|models|success|passed|resolved|solved|n\d+)?")
_NAMES = ("benchmark", "suite", "condition", "model", "agent", "task_id", "trial")


def _words(cells: pd.Series) -> list[str]:
    return [cell for cell in set(cells.tolist()) if len(cell) < 40 and _TOTAL.fullmatch(normalize_name(cell))]


def _is_summed(cells: pd.Series, is_run: pd.Series, systems: list[pd.Series]) -> pd.Series:
    """True for a result that is the mean or sum of its system's, or is a fraction or count where no run's is."""
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
    odd = cells.str.fullmatch(r"\d[\d.,/ ]*%?") & ~numbers.isin([0, 1])
    if not odd[is_run].any():
        return odd
    numbers = pd.to_numeric(cells.str.replace(",", ".").str.rstrip("% "), errors="coerce")
    of_runs = numbers.where(is_run).groupby(systems)
    close = [(of_runs.transform(how) - numbers).abs() <= 0.0051 * numbers.clip(lower=1) for how in ("mean", "sum")]
    return odd & (close[0] | close[1])


def total_rows(table: pd.DataFrame) -> list[bool]:
    """True for each such row. A task may be called `sum`, so a word such as Average does not decide alone.

    The row must also lack a name that every run has, hold a summed result, or follow its system's last run.
    """
    names = [name for name in _NAMES if name in table]
    words = {name: _words(table[name]) for name in names}
    if "task_id" not in table or not any(words.values()):
        return [False] * len(table)
    rows = table.reset_index(names="line")
    worded = pd.DataFrame({name: rows[name].isin(words[name]) for name in names})
    no_task = (rows.task_id == "") & worded.any(axis=1) & (rows.get("run_id", "") == "")
    suspect = worded.task_id | no_task | worded.get("model", False)
    systems = [rows[name] for name in names if name not in ("task_id", "trial")] or [rows.line * 0]
    blank = rows[names] == ""
    found = no_task | (blank & ~blank[~suspect].any()).any(axis=1)
    for name in {"success", "score"} & set(rows):
        found |= _is_summed(rows[name], ~suspect, systems)
    last_run = rows.line.where(~suspect).groupby(systems).transform("max")
    heading = rows.task_id.str.match("[^a-z]") & ~rows.task_id.str.fullmatch(_ALSO_A_TASK, case=False)
    found |= worded.task_id & heading & ~(rows.line <= last_run)
    # One system's Average is enough to show what the others' are.
    found |= worded.task_id & found.groupby(rows.task_id).transform("any")
    return list(found & suspect & (~suspect).any())
