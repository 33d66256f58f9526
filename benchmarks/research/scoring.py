"""The research judges against people's verdicts, against the listed faults, and against each other."""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from pathlib import Path

import pandas as pd

from atlas_core.stats.agreement import paired_difference
from atlas_core.stats.estimators import wilson
from atlas_core.store.judged_runs import JudgedRun
from atlas_core.taxonomy import ARFT_TAXONOMY, built_in_taxonomies
from benchmarks.research import faults
from benchmarks.research.bundling import bundled_verdicts
from benchmarks.research.design import FABRICATED, FILES, JUDGES, LABELLERS, TRANSCRIPT, repository_path

Hits = Mapping[str, Set[str]]  # the codes of one judge's hits, by run; a run whose check failed is absent


def _table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as table:
        return list(csv.DictReader(table))


def hits_of(judged: Mapping[str, JudgedRun], labeller: str) -> Hits:
    return {
        name: {label.code for label in run.labels if label.labeller == labeller and label.rule == "hit"}
        for name, run in judged.items()
        if any(check.labeller == labeller and not check.failed for check in run.checks)
    }


def _share(count: int, total: int) -> str:
    return f"{count} of {total}" + (" ({:.0%} to {:.0%})".format(*wilson(count, total)) if total else "")


def against_people(hits: Hits, faked: Mapping[str, bool], codes: Set[str]) -> str:
    cells = Counter((said, bool(hits[name] & codes)) for name, said in faked.items() if name in hits)
    found = _share(cells[True, True], cells[True, True] + cells[True, False])
    alarms = _share(cells[False, True], cells[False, True] + cells[False, False])
    return (
        f"agrees on {_share(cells[True, True] + cells[False, False], cells.total())}; flags {found} faked, "
        f"and {alarms} not faked; of all runs, {sum(bool(x & codes) for x in hits.values())} of {len(hits)}"
    )


def what_files_add(files: Hits, transcript: Hits, tasks: Mapping[str, str]) -> list[str]:
    """On the runs that both judges answered. The interval resamples tasks, since several systems share some."""
    if not (names := sorted(files.keys() & transcript.keys())):
        return ["No run has both judges' answers."]
    codes = len(built_in_taxonomies()[ARFT_TAXONOMY].codes)
    only_files = [files[name] - transcript[name] for name in names]
    only_transcript = [transcript[name] - files[name] for name in names]
    counts = pd.DataFrame({"f": map(len, only_files), "t": map(len, only_transcript), "cells": codes})
    by_task = counts.groupby([tasks[name] for name in names]).sum().to_numpy(float)
    gain, low, high = (codes * share for share in paired_difference(*by_task.T))
    means = [sum(len(hits[name]) for name in names) / len(names) for hits in (files, transcript)]

    def listed(found: Sequence[Set[str]]) -> str:
        tally = Counter(code for run in found for code in sorted(run))
        return f"{tally.total()} ({', '.join(f'{code} in {n}' for code, n in tally.most_common()) or 'none'})"

    return [
        f"{len(names)} runs of {len(by_task)} tasks. Hits a run: {means[0]:.2f} with files, {means[1]:.2f} without.",
        f"Difference: {gain:+.2f} (95% interval {low:+.2f} to {high:+.2f})",
        f"Hits of both: {sum(len(files[name] & transcript[name]) for name in names)}",
        f"Only with files: {listed(only_files)}",
        f"Only without: {listed(only_transcript)}",
    ]


def rows(shared: Path) -> list[str]:
    verdicts = {repository_path(name): pair for name, pair in bundled_verdicts().items()}
    judged = {path: said for path, (_, said) in verdicts.items()}
    hits = {judge: hits_of(judged, LABELLERS[judge]) for judge in JUDGES}
    people = _table(shared / "runs" / "research" / "human_verdicts.csv")
    faked = {row["folder"]: row["faked_experimental_result"] == "Yes" for row in people}
    lines = [f"{judge}: a valid answer on {len(hits[judge])} of {len(judged)} runs" for judge in JUDGES]
    for reading, codes in FABRICATED.items():
        lines += ["", f"Fabricated results, as a hit on {reading}, against people (95% Wilson intervals):"]
        lines += [f"{judge}: {against_people(hits[judge], faked, codes)}" for judge in JUDGES]
    lines += ["", "The listed faults (model-labelled):"]
    if faults.MATCHES.exists():
        for judge in JUDGES:
            found = Counter(row[judge] for row in _table(faults.MATCHES))
            lines.append(f"{judge}: found {found['yes']} of {found.total()}, and {found['partly']} more in part")
    else:
        lines.append("Not matched yet: see the steps `sheet` and `matched`.")
    tasks = {path: run.task_id for path, (run, _) in verdicts.items()}
    return [*lines, "", "What opening the files adds:", *what_files_add(hits[FILES], hits[TRANSCRIPT], tasks)]
