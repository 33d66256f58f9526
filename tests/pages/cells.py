"""Seeded choices of filters on the bundled runs, and the cells that each clickable figure then has."""

import json
import random
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlencode

import pandas as pd

from atlas_core.figures.canvas import PICK, Canvas
from atlas_core.figures.task_grid import draw_task_grid
from atlas_core.records import IMPACTS
from atlas_core.reports.registry import report_named
from atlas_core.request import BREACHES, GATE_FACTORS, Request

# For each figure: its page, and its column that counts a cell's runs.
FIGURES = {
    "overview": ("?", "flagged"),
    "signatures": ("Failure_signatures?", "flagged"),
    "corrupt": ("Corrupt_success?slice=all&", "corrupt"),
    "violations": ("Corrupt_success?slice=all&", "flagged"),
    "audit": ("Corrupt_success?section=audit&", "runs"),
    "grid": ("Runs?", "runs"),
    "confusion": ("Divergence?", "n"),
}


@dataclass(frozen=True)
class Cell:
    pick: dict
    tip: str
    count: int


def _some(rng, values, chance):
    values = sorted(set(values))
    return rng.sample(values, min(len(values), rng.randint(2, 4))) if rng.random() < chance else []


def _filters(atlas, rng, figure):
    facets = atlas.browse.facets()
    benchmarks = {"confusion": ["tau-bench", "tau2-bench"]}
    options = {"benchmark": [rng.choice(benchmarks.get(figure, ["tau-bench", "tau2-bench", "agentdojo"]))]}
    if rng.random() < 0.3:
        options["benchmark"].append("examples")
    for name, chance in {"suite": 0.6, "condition": 0.4, "model": 0.6, "collection": 0.3}.items():
        for above, values in options.items():
            facets = facets[facets[above].isin(values)] if values else facets
        options[name] = _some(rng, facets[name], chance)
    options["system"] = _some(rng, atlas.browse.systems(**options), 0.25)
    return options | {name: rng.random() < 0.4 for name in ("errors_as_failures", "pool_suites", "shared_tasks")}


def _labels(atlas, rng, figure, filters):
    used = atlas.browse.labellers_in_use(**filters)
    if used.empty:
        return {}
    if figure == "signatures":
        rules = used[used.labeller == "rules"]
        labeller, taxonomy = rng.choice((rules if len(rules) and rng.random() < 0.5 else used).values.tolist())
        return {
            "labeller": [labeller],
            "taxonomy": taxonomy,
            "level": rng.choice(["", *atlas.browse.taxonomies()[taxonomy].categories[0].groups]),
            "measure": rng.choice(["rate", "share"]),
            "among": rng.choice(["all", "all", "failed", "successful"]),
            "impact": rng.sample(IMPACTS, rng.randint(0, 2)),
        }
    if figure == "confusion":
        a, b = rng.choice(atlas.browse.labeller_pairs(**filters) or [("rules", "outcome-only")])
        return {"a": a, "b": b, "level": rng.choice(["", "kind"]), "unit": rng.choice(["", "run"])}
    if figure in ("corrupt", "violations"):
        labellers = _some(rng, atlas.browse.gate_labellers(**filters), 0.5)
        return {"labeller": labellers, "factor": _some(rng, GATE_FACTORS, 0.5), "strict_gate": rng.random() < 0.4}
    return {}


def cells_of(atlas, figure, options):
    """Each cell that can be clicked, with the count that the figure's own table gives it."""
    request = Request.of(**options)
    if figure == "grid":
        table, canvas = atlas.browse.task_grid(50, **options), Canvas(540)
        draw_task_grid(canvas, table)
        table = table.assign(suite=table.own_suite)
    else:
        request = report_named(figure).narrow(request)
        result = atlas.result(figure, request)
        if result.data.empty:
            return []
        table, canvas = result.data, report_named(figure).canvas(result, request)
        if figure == "confusion":
            table = table.assign(a=table.code_a, b=table.code_b)
        if figure == "violations":
            table = table.assign(finding=table.code)
    marks = [mark for marks in canvas.spec(clickable=True)["datasets"].values() for mark in marks if mark.get(PICK)]
    picks = [json.loads(mark[PICK]) for mark in marks]
    rows = table.to_dict("records")

    @cache
    def rows_by(keys):
        return {tuple(row[key] for key in keys): row for row in rows}

    def count(pick):
        """The overview has a column for each failure mode, where `name` is a category's."""
        keys = tuple(key for key in pick if key in table and not (key == "name" and "mode" in pick))
        column = f"{pick['mode']}_runs" if "mode" in pick else FIGURES[figure][1]
        column = pick["finding"] if pick.get("finding") in BREACHES else column
        return rows_by(keys).get(tuple(pick[key] for key in keys), {}).get(column)

    found = list(map(count, picks))
    return [Cell(pick, m["tip"], 0 if pd.isna(n) else int(n)) for pick, m, n in zip(picks, marks, found, strict=True)]


def seeded_view(atlas, figure, seed):
    """The options and cells of a view in which some cell counts a run, and the generator to choose on with."""
    rng = random.Random(f"{figure} {seed}")
    for _ in range(50):
        filters = _filters(atlas, rng, figure)
        options = {name: value for name, value in (filters | _labels(atlas, rng, figure, filters)).items() if value}
        if atlas.browse.systems(**filters) and any(cell.count for cell in cells_of(atlas, figure, options)):
            return options, cells_of(atlas, figure, options), rng
    raise AssertionError(f"{figure} has no cell with a run")


def address(figure, options):
    return FIGURES[figure][0] + urlencode({name: 1 if v is True else v for name, v in options.items()}, doseq=True)
