"""Draws the samples of review queues, judges and spreadsheets.

Each takes the candidates of `scoring.population`, puts them in a seeded order whose every prefix is a random sample,
and returns a `Sample` for `store.samples` to record. The orders must not change: stored replies, shared queues and
sheets that were handed out depend on them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import md5

import numpy as np
import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.records import digest
from atlas_core.scoring.defaults import latest_wording
from atlas_core.scoring.lookup import chosen_labeller
from atlas_core.scoring.population import candidates
from atlas_core.scoring.scope import Scope
from atlas_core.store.samples import JUDGE, QUEUE, SPREADSHEET, Sample

Chances = dict[int, float | None]  # by run key, in the order of judging; None for a run not drawn at random
_JUDGE_SALT = "judge:"


@dataclass(frozen=True)
class JudgeDraw:
    chances: Chances
    sample: Sample  # the part of the draw that counts as random
    ineligible: int  # selected, but without what the judge reads


def _hash(salt: str, run_id: str) -> bytes:
    return md5(f"{salt}{run_id}".encode(), usedforsecurity=False).digest()


def _hash_order(runs: pd.DataFrame, salt: str) -> pd.DataFrame:
    """A run's place does not depend on the other runs, so a draw after an import keeps much of the one before."""
    hashes = [_hash(salt, run_id) for run_id in runs.run_id]
    return runs.iloc[sorted(range(len(runs)), key=hashes.__getitem__)]


def spread_order(runs: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """An order whose every prefix is a random sample of each `stratum`, spread over its `task`s.

    A task's trials are placed at even gaps on [0, 1) from a random offset, so each run's place is uniform and a
    second trial tends to come only after every task's first. Strata take turns.
    """
    runs = runs.iloc[rng.permutation(len(runs))]
    tasks = runs.groupby(["stratum", "task"])
    offsets = rng.random(tasks.ngroups)[tasks.ngroup()]
    runs = runs.assign(place=(tasks.cumcount() + offsets) / tasks.task.transform("size")).sort_values("place")
    return runs.assign(turn=runs.groupby("stratum").cumcount()).sort_values(["turn", "place"])


def _sample(series: str, ordered: pd.DataFrame, size: int) -> Sample:
    strata = ordered.stratum.tolist()
    design = digest([list(ordered.run_id), strata])
    return Sample(series, design, ordered.run_key.tolist(), strata, min(size, len(ordered)))


def _check_size(size: int) -> None:
    if size < 1:
        raise UsageError(f"A sample of {size} runs is empty. Ask for 1 or more.")


def queue_scope(scope: Scope) -> Scope:
    """The runs that a random queue draws from, with the `labeller` that it is to correct, if any.

    Only a review of a run that the labeller checked can correct it, so no other is drawn. A question's labeller is its
    latest wording. Switches that shape the view are ignored: a sample must stand for all of a system's runs.
    """
    request = replace(scope.request, pool_suites=False, shared_tasks=False)
    scope = replace(scope, request=request)
    if not request.labeller and (latest := latest_wording(scope)):
        scope = replace(scope, request=replace(request, labeller=(latest,)))
    if not scope.request.labeller or (labeller := chosen_labeller(scope)).kind == "rules":
        return scope
    checked = "run_key IN (SELECT run_key FROM valid_checks WHERE labeller = $checked_by AND taxonomy = $checked_in)"
    return scope.narrowed(checked, checked_by=labeller.name, checked_in=request.taxonomy)


def queue_of(ordered: pd.DataFrame, size: int) -> Sample:
    """`ordered` has `run_key`, `run_id` and `stratum`. Each queue is a series of its own."""
    sample = _sample(QUEUE, ordered, size)
    return replace(sample, series=f"{QUEUE} {sample.design}")


def draw_for_queue(scope: Scope, size: int, seed: int, strata: Sequence[str]) -> Sample:
    """`scope` is a `queue_scope`."""
    _check_size(size)
    runs = candidates(scope, strata=strata)
    runs = runs[runs.readable & ~runs.held_back]
    # The population seeds the draw too, which makes any two different queues independent.
    rng = np.random.default_rng(int(digest([seed, list(runs.run_id), runs.stratum.tolist()]), 16))
    return queue_of(runs if runs.empty else spread_order(runs, rng), size)


def draw_for_spreadsheet(scope: Scope, size: int, seed: int) -> Sample:
    _check_size(size)
    runs = candidates(scope)
    return _sample(f"{SPREADSHEET} {seed}", _hash_order(runs[runs.readable].assign(stratum=1), f"{seed} "), size)


def draw_for_judge(
    scope: Scope, size: int | None, needs: str, run_ids: Sequence[str], per_system: bool = False
) -> JudgeDraw:
    """All judges share one order, so they draw the same runs, and a larger sample holds a smaller one.

    A run counts as drawn at random only if the draw could have reached every run of its system, slice and outcome,
    apart from a few that cannot be read, which stay outside the frame.
    With no `size` all are drawn, so that a failed check or an early stop still leaves a rate. With `per_system`,
    `size` runs are drawn of each system in each slice.
    """
    if size is not None:
        _check_size(size)
    scope = replace(scope, request=replace(scope.request, include_flawed=True, pool_suites=False))
    runs = candidates(scope, needs, run_ids=run_ids)
    if missing := sorted(set(run_ids) - set(runs.run_id)):
        raise UsageError(f"No selected run has the id {missing[0]!r}. Runs whose harness broke are never judged.")
    ordered = _hash_order(runs[runs.readable], _JUDGE_SALT)
    groups = ordered.system_no if per_system else pd.Series(0, ordered.index)
    is_drawn = groups.groupby(groups).cumcount() < (size or len(ordered))
    drawn = ordered.assign(chance=is_drawn.groupby(groups).transform("mean"))[is_drawn]
    chances = {
        int(key): float(chance) if whole_cell else None
        for key, chance, whole_cell in zip(drawn.run_key, drawn.chance, drawn.whole_cell, strict=True)
    }
    random = drawn[drawn.whole_cell]
    frame = pd.concat([random, ordered[~is_drawn & ordered.cell.isin(random.cell)]])
    return JudgeDraw(chances, _sample(JUDGE, frame.assign(stratum=frame.cell), len(random)), len(runs) - len(ordered))


def in_judging_order(chances: Chances, run_ids: dict[int, str]) -> Chances:
    return {key: chances[key] for key in sorted(run_ids, key=lambda key: _hash(_JUDGE_SALT, run_ids[key]))}
