"""A report's table for a paper: few columns, and each rate with its interval and n."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from atlas_core.reports.captions import listed

Column = Callable[[Any], str]
_MISSING = "–"
_RATES = "Rates are in %, with the 95% interval in brackets; none is given for too few tasks. A dash is not known."


@dataclass(frozen=True)
class Table:
    grid: list[list[str]]  # the header first
    keys: int  # how many columns name a row
    note: str


def _estimate(value: str, low: str = "", high: str = "", scale: int = 100) -> Column:
    def shown(number: float) -> str:
        text = f"{number * scale:.{1 if scale == 100 else 2}f}"
        if scale == 100 and 0 < number < 1:  # a few is not none, and nearly all is not all
            text = {"0.0": "<0.1", "100.0": ">99.9"}.get(text, text)
        return text.replace("-", "−")

    def cell(row: Any) -> str:
        if pd.isna(row[value]):
            return _MISSING
        bounds = [row[low or f"{value}_low"], row[high or f"{value}_high"]]
        return shown(row[value]) + ("" if pd.isna(bounds[0]) else f" [{', '.join(map(shown, bounds))}]")

    return cell


def _count(column: str) -> Column:
    return lambda row: _MISSING if pd.isna(row[column]) else f"{int(row[column]):,}"


def _words(column: str) -> Column:
    return lambda row: _MISSING if pd.isna(row[column]) else str(row[column])


def _share(column: str) -> Column:
    return lambda row: _MISSING if pd.isna(row[column]) else f"{row[column] * 100:.1f}"


_SYSTEM, _TASKS = {"System": _words("system")}, {"Tasks": _count("tasks")}
_RATE, _SUCCESS = _estimate("rate", "low", "high"), _estimate("success_rate", "low", "high")
_GATED = {
    "Scored runs": _count("scored"),
    **_TASKS,
    "Success": _estimate("success_rate", "success_low", "success_high"),
    "Gated success": _estimate("gated_success_rate", "low", "high"),
    "Successes checked": _count("checked"),
    "Corrupt": _estimate("corrupt_rate", "corrupt_low", "corrupt_high"),
}
_CORRECTED = {
    "n": _count("n"),
    "Raw": _estimate("raw_rate", "raw_low", "raw_high"),
    "Reviewed": _count("reviewed"),
    "Corrected": _RATE,
}
_ITEMS = {"Unit": _words("unit"), "n": _count("n")}
_KAPPA = {"Kappa (not in %)": _estimate("kappa", scale=1)}
# The columns that name a row, and the rest.
_LAYOUTS: dict[str, tuple[dict[str, Column], dict[str, Column]]] = {
    "outcomes": (
        _SYSTEM,
        {"Scored runs": _count("scored"), "Errored": _count("errors"), **_TASKS, "Success": _SUCCESS},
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
    "corrected-signatures": (_SYSTEM | {"Category": _words("name")}, _CORRECTED),
    "corrected-corrupt": (_SYSTEM, _CORRECTED),
    "compare": (
        {"Measure": _words("name")},
        _TASKS
        | {
            "Baseline": _share("baseline_rate"),
            "Candidate": _share("candidate_rate"),
            "Difference": _estimate("difference", "low", "high"),
            "Verdict": _words("verdict"),
        },
    ),
    "divergence": (
        {"Labeller": _words("a"), "Against": _words("b")},
        _ITEMS | {"Divergence": _estimate("divergence", "low", "high")} | _KAPPA,
    ),
    "agreement": ({"Labeller": _words("labeller")}, _ITEMS | {"Agreement": _estimate("agreement")} | _KAPPA),
}


def _signatures(data: pd.DataFrame) -> Table:
    """A category to a row, which leaves room for long names, and for each cell's own n."""
    known = data.groupby("code", sort=False).rate.transform("count") > 0
    systems = list(data.system.unique())
    grid = [["Category", *data.drop_duplicates("system").shown]]
    for _, part in data[known].groupby("code", sort=False):
        cells = {
            row["system"]: row["note"] if pd.isna(row["rate"]) else f"{_RATE(row)}, n={int(row['n']):,}"
            for row in part.to_dict("records")
        }
        grid.append([part["name"].iloc[0], *(str(cells.get(system, _MISSING)) for system in systems)])
    unknown: Sequence[str] = list(data["name"][~known].unique())
    return Table(grid, 1, _RATES + f" No system has a rate for: {listed(unknown)}." * bool(unknown))


def paper_table(report: str, data: pd.DataFrame, short_names: dict[str, str]) -> Table | None:
    """Of one slice's rows. None where the figure and its data say it better."""

    def short(name: str) -> str:
        return short_names.get(name, name)

    if report == "signatures":
        return _signatures(data.assign(shown=data.system.map(short)))
    if report not in _LAYOUTS:
        return None
    keys, columns = _LAYOUTS[report]
    note = _RATES
    if report.startswith("corrected"):
        note += " Rows that have no corrected rate are left out." * bool(data.rate.isna().any())
        data = data[data.rate.notna()]
    if "system" in data:
        data = data.assign(system=data.system.map(short))
    if report == "compare":
        pairs = data.assign(pair=data.candidate.map(short) + " against " + data.baseline.map(short))
        data, several = pairs, pairs.pair.nunique() > 1
        keys = ({"Candidate against baseline": _words("pair")} if several else {}) | keys
        sides = "" if several else f"Candidate against baseline: {data.pair.iloc[0]}. "
        note = f"{sides}Rates are in %, and differences in points, with their interval in brackets."
    rows = [[cell(row) for cell in (keys | columns).values()] for row in data.to_dict("records")]
    return Table([[*keys, *columns], *rows], len(keys), note)
