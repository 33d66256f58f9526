"""A person's second pass over a run, which every route merges in the same way."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlas_core.records import Check
from atlas_core.store.verdicts import merge_checks
from tests.logs import judged, write_lines

HEADER = {"atlas_format": 1, "labellers": [{"name": "ann", "kind": "person"}]}
BOTH = ("planning", "hallucination")


def check(codes="ab", failed="", not_applicable="", **more):
    return Check("ann", "t", tuple(codes), failed=tuple(failed), not_applicable=tuple(not_applicable), **more)


def answered(check):
    return set(check.codes) - set(check.failed) - set(check.not_applicable)


def as_lines(folder, impact, failed):
    record = judged(1, found=["planning"], codes=BOTH, by="ann", impact=impact, check={"failed": failed})
    return write_lines(folder / "second.jsonl", [HEADER, record])


def as_table(folder, impact, failed):
    with (folder / "second.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [
                ["task_id", "labeller", "taxonomy", "code", "impact", "looked_for", "failed_codes"],
                ["1", "ann", "agentatlas-poc", "planning", impact, ";".join(BOTH), ";".join(failed)],
            ]
        )
    return folder / "second.csv"


@pytest.fixture(params=[as_lines, as_table])
def second_pass(request, atlas, load, tmp_path):
    load([HEADER, judged(1, found=["planning"], codes=BOTH, by="ann")])
    return lambda impact="critical", failed=(): atlas.import_runs(request.param(tmp_path, impact, failed))


def test_an_unanswered_category_does_not_undo_a_finished_check(atlas, second_pass):
    assert second_pass(failed=["hallucination"]).changes == {"unchanged": 1}
    assert dict(atlas.sql("SELECT code, status FROM checks").values) == dict.fromkeys(BOTH, "checked")


def test_a_differing_label_is_reported_and_not_stored_twice(atlas, second_pass):
    summary = second_pass(impact="benign")
    assert list(atlas.sql("FROM labels").impact) == ["critical"]
    assert any(note.startswith("1 label stored earlier") for _, note in summary.notes)


@pytest.mark.parametrize(
    ("earlier", "later", "merged"),
    [
        (check(failed="a"), check(failed="b"), check()),
        (check("a"), check("bc", failed="c"), check("abc", failed="c")),
        (check(not_applicable="a"), check(failed="a"), check(not_applicable="a")),
        (check(not_applicable="a"), check(), check()),
        (check(failed_steps=(1, 2)), check(failed_steps=(2, 3)), check(failed_steps=(2,))),
        (check(failed_steps=(1,)), check(failed="ab"), check(failed_steps=(1,))),
        (check(random_sample=True, chance=0.5), check(), check(random_sample=True, chance=0.5)),
        (check(stale=True), check(), check()),
        (check(), check(stale=True), check()),
        (check(stale=True), check(failed="ab"), check(stale=True)),
        (check(stale=True), check("a"), check(failed="b")),
    ],
)
def test_two_passes_merge(earlier, later, merged):
    assert merge_checks(earlier, later) == merged


CHECKS = st.dictionaries(st.sampled_from("abc"), st.sampled_from(["answered", "failed", "n/a"]), min_size=1).map(
    lambda codes: check(codes, *([code for code in codes if codes[code] == status] for status in ("failed", "n/a")))
)


@given(CHECKS, CHECKS)
def test_a_category_is_answered_if_either_pass_answered_it(earlier, later):
    merged = merge_checks(earlier, later)
    assert answered(merged) == answered(earlier) | answered(later)
    assert merge_checks(merged, later) == merged
