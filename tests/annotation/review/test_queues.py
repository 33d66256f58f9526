import json

import numpy as np
import pandas as pd
import pytest

from atlas_core.annotation.sampler import spread_order
from atlas_core.errors import UsageError
from tests.logs import judged, tau


def finish(atlas, queue, count, **options):
    waiting = [entry for entry in atlas.review.progress(queue, "ann").entries if not entry.done]
    for entry in sorted(waiting, key=lambda entry: bool(entry.skipped))[:count]:
        atlas.review.finish("ann", entry.run_id, queue=queue, **options)


def chances(atlas):
    sample = "stored_checks JOIN stored_runs USING (run_key) WHERE labeller = 'ann' AND random_sample"
    return atlas.sql(f"SELECT model, chance FROM {sample} ORDER BY ALL").round(9).values.tolist()


def test_every_start_gives_each_run_the_same_chance_also_with_unequal_tasks():
    runs = pd.DataFrame({"stratum": 0, "task": np.repeat(range(20), [1, 4] * 10)})
    rng = np.random.default_rng(0)
    lone = [(spread_order(runs, rng).task[:15] % 2 == 0).mean() for _ in range(80)]
    assert np.mean(lone) == pytest.approx(10 / 50, abs=0.02)


def test_strata_take_turns_and_tasks_come_before_second_trials():
    runs = pd.DataFrame({"stratum": [0] * 40 + [1] * 5, "task": [*range(10)] * 4 + [*range(5)]})
    order = spread_order(runs, np.random.default_rng(1))
    assert order.stratum[:10].sum() == 5
    assert order[order.stratum == 0].task[:10].nunique() == 10


def test_the_same_draw_is_one_queue_that_grows_at_its_end(atlas, cli):
    def order(number):
        return [entry.run_id for entry in atlas.review.progress(number, "ann").entries]

    first = order(atlas.review.random_queue(5).number)
    assert "Queue 1: 8 of 28 runs" in cli("review", "sample", "--size", 8, "--db", atlas.path).stdout
    assert atlas.review.extend(1, 100).size == 28
    assert order(1)[:5] == first != order(atlas.review.random_queue(5, seed=1).number)
    listed = json.loads(cli("review", "status", 2, "--reviewer", "ann", "--format", "json", "--db", atlas.path).stdout)
    assert [row["run_id"] for row in listed] == order(2)
    assert list(atlas.review.queues().runs) == [5, 28]


def test_chances_follow_what_was_finished_in_each_stratum_and_queue(atlas):
    stratified = atlas.review.random_queue(20, strata=["system"]).number
    finish(atlas, stratified, 2)
    assert chances(atlas) == [["big", round(1 / 24, 9)], ["small", 1 / 4]]
    overlapping = atlas.review.random_queue(4, model="small").number
    finish(atlas, overlapping, 2)
    assert {chance for model, chance in chances(atlas) if model == "small"} == {1 - (3 / 4) * (2 / 4)}
    for _ in range(2):
        atlas.review.undo("ann", overlapping)
    assert chances(atlas) == [["big", round(1 / 24, 9)], ["small", 1 / 4]]


def test_reviews_after_a_skipped_run_wait_for_it(atlas):
    queue = atlas.review.random_queue(3, model="small").number
    awkward = atlas.review.next_run(queue, "ann")
    atlas.review.skip("ann", awkward, queue)
    finish(atlas, queue, 2)
    progress = atlas.review.progress(queue, "ann")
    assert (chances(atlas), progress.waiting, progress.next_run) == ([], 2, awkward)
    finish(atlas, queue, 1, judged=False)
    assert chances(atlas) == [["small", 0.5]] * 2
    assert atlas.sql(f"FROM checks WHERE labeller = 'ann' AND run_id = '{awkward}' AND status = 'checked'").empty


def test_only_random_queues_feed_the_sample(atlas):
    differing = atlas.review.disagreement_queue(a="rules", b="outcome-only", model="small")
    cell = atlas.review.cell_queue("no_cause_found", model="big")
    assert (differing.size, cell.size) == (2, 8)
    finish(atlas, differing.number, 2)
    finish(atlas, cell.number, 1)
    assert chances(atlas) == []
    drawn = atlas.review.random_queue(2, model="small", among="failed").number
    finish(atlas, drawn, 1)
    assert chances(atlas) == [["small", 0.5]]
    atlas.review.undo("ann", drawn)
    assert (chances(atlas), atlas.review.progress(differing.number, "ann").done) == ([], 2)


def test_a_system_with_labelled_runs_that_cannot_be_read_is_not_drawn_from(atlas, load):
    names = atlas.sql("SELECT benchmark, suite, condition, model, agent FROM runs WHERE model = 'small'").iloc[0]
    load([judged(99, **names)])
    assert atlas.review.random_queue(strata=["flagged", "outcome"]).population == 24
    with pytest.raises(UsageError, match="transcripts"):
        atlas.review.random_queue(model="small")


def test_removing_runs_reweighs_the_rest(atlas):
    queue = atlas.review.random_queue(3).number
    finish(atlas, queue, 3)
    atlas.library.remove_collection("small")
    left = chances(atlas)
    assert left
    assert left == [["big", round(len(left) / 24, 9)]] * len(left)


def test_a_stratum_with_no_review_yet_is_out_of_the_samples_reach(atlas):
    queue = atlas.review.random_queue(2, strata=["outcome"], model="big").number
    atlas.review.finish("ann", atlas.review.next_run(queue, "ann"), queue=queue)
    assert len(atlas.sql("SELECT DISTINCT outcome FROM sampling_frames JOIN stored_runs USING (run_key)")) == 1


def test_the_gate_weighs_a_sample_by_its_chances(atlas, load, tmp_path):
    load([tau(task, reward=1.0, by="wide") for task in range(12)], "r.json", model="wide")
    first, *others = atlas.sql("FROM runs WHERE model = 'wide' ORDER BY run_id").run_id[:10]
    rows = f"{first},ann,pae,DATA_HALLUCINATION,yes,0.5\n" + "".join(f"{x},ann,pae,none,yes,0.125\n" for x in others)
    (tmp_path / "ann.csv").write_text(f"run_id,labeller,taxonomy,code,random_sample,chance\n{rows}")
    atlas.import_runs(tmp_path / "ann.csv")
    assert list(atlas.report("corrupt", labeller="ann", model="wide").corrupt_rate) == [pytest.approx(2 / (2 + 9 * 8))]


def test_extending_twice_from_one_size_adds_once(atlas):
    queue = atlas.review.random_queue(2).number
    assert [atlas.review.extend(queue, 3, beyond=2).size for _ in range(2)] == [5, 5]


def test_a_queues_filters_select_its_runs_among_overlapping_collections(atlas, load):
    load([tau(task, by="big") for task in (1, 2, 40)], "r.json", model="big", collection="mixed")
    for chosen in (["big"], ["mixed"], ["big", "small"]):
        queue = atlas.review.random_queue(1, collection=chosen).number
        assert atlas.review.progress(queue, "ann").filters["collection"] == chosen
