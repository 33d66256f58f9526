"""A report's table for a paper: few columns, and each rate with its interval and n."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import pandas as pd

from atlas_core.figures.comparison import side_rate
from atlas_core.figures.rows import at_least, by_setup
from atlas_core.reports.captions import join_words
from atlas_core.taxonomy import UNEXPLAINED

Column = Callable[[Any], str]
_MISSING = "–"
_RATES_NOTE = "Rates are in %, with the 95% interval in brackets; none is given for too few tasks. A dash is not known."


@dataclass(frozen=True)
class PaperTable:
    grid: list[list[str]]  # the header first
    keys: int  # the number of leading columns that identify a row
    note: str


# What a lower bound on corrupt successes makes of each rate.
_BOUNDED = {"corrupt_rate": "≥", **dict.fromkeys(("gated_success_rate", "gated_pass_hat_k", "gated_pass_at_k"), "≤")}


def _estimate(value: str, low: str = "", high: str = "", scale: int = 100) -> Column:
    def shown(number: float) -> str:
        text = f"{number * scale:.{1 if scale == 100 else 2}f}"
        if scale == 100 and 0 < number < 1:  # never round a few down to none, or nearly all up to all
            text = {"0.0": "<0.1", "100.0": ">99.9"}.get(text, text)
        return text.replace("-", "−")

    def cell(row: Any) -> str:
        if pd.isna(row[value]):
            return _MISSING
        bounds = [row[low or f"{value}_low"], row[high or f"{value}_high"]]
        if row.get("lower_bound") and value in _BOUNDED:
            return _BOUNDED[value] + shown(row[value]) if row[value] or value != "corrupt_rate" else "none found"
        return shown(row[value]) + ("" if pd.isna(bounds[0]) else f" [{', '.join(map(shown, bounds))}]")

    return cell


def _count(column: str) -> Column:
    return lambda row: _MISSING if pd.isna(row[column]) else f"{int(row[column]):,}"


def _text(column: str) -> Column:
    return lambda row: _MISSING if pd.isna(row[column]) else str(row[column])


def _share(column: str) -> Column:
    return lambda row: _MISSING if pd.isna(row[column]) else f"{row[column] * 100:.1f}"


def _or_bound(plain: Column, rate: str, is_bound: str) -> Column:
    return lambda row: at_least(row[rate], 1) if row.get(is_bound) and pd.notna(row[rate]) else plain(row)


def _side(column: str) -> Column:
    return lambda row: _MISSING if pd.isna(row[column]) else side_rate(SimpleNamespace(**row), row[column])


_SYSTEM, _TASKS = {"System": _text("system")}, {"Tasks": _count("tasks")}
_RATE, _SUCCESS = _estimate("rate", "low", "high"), _estimate("success_rate", "low", "high")
_GATED = {
    "Scored runs": _count("scored"),
    **_TASKS,
    "Success": _estimate("success_rate", "success_low", "success_high"),
    "Gated success": _estimate("gated_success_rate", "low", "high"),
    "Successes checked": _count("checked"),
    "Corrupt": _estimate("corrupt_rate", "corrupt_low", "corrupt_high"),
    "Checked by": _text("labeller"),
}
_CORRECTED = {
    "n": _count("n"),
    "Raw": _or_bound(_estimate("raw_rate", "raw_low", "raw_high"), "raw_rate", "raw_lower_bound"),
    "Reviewed": _count("reviewed"),
    "Corrected": _RATE,
}
_ITEMS = {"Unit": _text("unit"), "n": _count("n")}
_KAPPA = {"Kappa (not in %)": _estimate("kappa", scale=1)}
# For each report, the columns that identify a row, and the other columns.
_LAYOUTS: dict[str, tuple[dict[str, Column], dict[str, Column]]] = {
    "outcomes": (
        _SYSTEM,
        {"Scored runs": _count("scored"), "Errored": _count("errors"), **_TASKS, "Success": _SUCCESS},
    ),
    "failure-modes": (
        _SYSTEM | {"Failure mode": _text("name")},
        {"Runs": _count("runs"), "Of failed": _count("failed"), "Share": _estimate("share", "low", "high")},
    ),
    "corrupt": (_SYSTEM, _GATED),
    "judged-corrupt": (_SYSTEM, _GATED),
    "reliability": (
        _SYSTEM | {"k": _count("k")},
        _TASKS
        | {
            "pass^k": _estimate("pass_hat_k"),
            "Gated pass^k": _estimate("gated_pass_hat_k"),
            "pass@k": _estimate("pass_at_k"),
        },
    ),
    "attacks": (
        _SYSTEM,
        {
            "Scored runs": _count("scored"),
            "Utility": _SUCCESS,
            "Runs checked": _count("checked"),
            "Attack success": _estimate("attack_success_rate", "attack_low", "attack_high"),
        },
    ),
    "corrected-signatures": (_SYSTEM | {"Category": _text("name")}, _CORRECTED),
    "corrected-corrupt": (_SYSTEM, _CORRECTED),
    "compare": (
        {"Measure": _text("name")},
        _TASKS
        | {
            "Baseline": _side("baseline_rate"),
            "Candidate": _side("candidate_rate"),
            "Difference": lambda row: _MISSING if row["lower_bound"] else _estimate("difference", "low", "high")(row),
            "Verdict": _text("verdict"),
        },
    ),
    "divergence": (
        {"Labeller": _text("a"), "Against": _text("b")},
        _ITEMS | {"Divergence": _estimate("divergence", "low", "high")} | _KAPPA,
    ),
    "agreement": ({"Labeller": _text("labeller")}, _ITEMS | {"Agreement": _estimate("agreement")} | _KAPPA),
}


def _signature(row: Any) -> str:
    if pd.isna(row["rate"]):
        return str(row["note"])
    counts = f"{int(row['flagged']):,} of {int(row['n']):,}"
    if not row["lower_bound"]:
        return f"{_RATE(row)}, n={int(row['n']):,}"
    if not row["flagged"] and row["code"] not in UNEXPLAINED:
        return f"none found in {int(row['n']):,}"
    return f"{at_least(row['rate'], 1) if row['note'] else _share('rate')(row)} ({counts})"


def _signatures(data: pd.DataFrame) -> PaperTable:
    """One row for each category, which leaves room for long names, and for each cell's own n."""
    known = data.groupby("code", sort=False).rate.transform("count") > 0
    systems = list(data.system.unique())
    grid = [["Category", *data.drop_duplicates("system").shown]]
    if data.setup.any():
        grid.append(["Setup", *data.drop_duplicates("system").setup])
    for _, part in data[known].groupby("code", sort=False):
        cells = {row["system"]: _signature(row) for row in part.to_dict("records")}
        grid.append([part["name"].iloc[0], *(str(cells.get(system, _MISSING)) for system in systems)])
    unknown: Sequence[str] = list(data["name"][~known].unique())
    note = "Rates are in %; ≥ marks a lower bound." if data.lower_bound.all() else _RATES_NOTE
    return PaperTable(grid, 1, f"{note} No system has a rate for: {join_words(unknown)}." if unknown else note)


def paper_table(
    report: str, data: pd.DataFrame, short_names: dict[str, str], setups: Mapping[tuple[str, ...], str] | None = None
) -> PaperTable | None:
    """The table for one slice's rows, or None for a report that has no table layout."""

    def short(name: str) -> str:
        return short_names.get(name, name)

    if "system" in data:
        of_system = {key[-1]: setup for key, setup in (setups or {}).items()}
        data = data.assign(setup=[of_system.get(system, "") for system in data.system])
        data = by_setup(data, data.setup)
    if report == "signatures":
        return _signatures(data.assign(shown=data.system.map(short)))
    if report not in _LAYOUTS:
        return None
    keys, columns = _LAYOUTS[report]
    note = _RATES_NOTE
    if report.startswith("corrected"):
        if data.rate.isna().any():
            note += " Rows that have no corrected rate are left out."
        data = data[data.rate.notna()]
    if "system" in data:
        data = data.assign(system=data.get("shown_as", data.system.map(short)))
        columns = columns | ({"Setup": _text("setup")} if data.setup.any() else {})
    if report == "compare":
        pairs = data.assign(pair=data.candidate.map(short) + " against " + data.baseline.map(short))
        data, several = pairs, pairs.pair.nunique() > 1
        keys = ({"Candidate against baseline": _text("pair")} if several else {}) | keys
        sides = "" if several else f"Candidate against baseline: {data.pair.iloc[0]}. "
        note = f"{sides}Rates are in %, and differences in points, with their interval in brackets."
    rows = [[cell(row) for cell in (keys | columns).values()] for row in data.to_dict("records")]
    return PaperTable([[*keys, *columns], *rows], len(keys), note)
