from itertools import combinations

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atlas_core.coverage.gaps import smallest_suite
from atlas_core.coverage.tiers import by_tier, tier_of
from atlas_core.errors import UsageError


def tier_counts(table):
    return [int((table.tier == tier).sum()) for tier in ("broad", "moderate", "weak", "missing")]


def test_the_published_figures_are_reproduced(bundled):
    for table in (bundled.report("coverage", operations="published-24"), bundled.sql("FROM published_coverage_tiers")):
        assert tier_counts(table) == [2, 1, 4, 17]
        assert round(table.salience_share[table.tier == "missing"].sum(), 3) == 0.463
    assert tier_counts(bundled.report("coverage", inventory="published")) == [2, 2, 4, 10]


def test_the_default_is_the_18_with_the_additions_credited(bundled):
    table = bundled.report("coverage")
    assert tier_counts(table) == [2, 3, 3, 10]
    assert table.salience_share.sum() == pytest.approx(1)
    assert round(by_tier(table).share["missing"], 3) == 0.378
    assert "12 as published by Hua et al. (2026); 4 model-labelled by Agent Atlas" in bundled.caption("coverage")
    assert "4 not labelled in this set and not counted" in bundled.caption("coverage", operations="published-24")


@pytest.mark.parametrize("inventory", ["working", "published", "wider"])
def test_sql_and_the_report_agree(bundled, inventory):
    columns = ["operation", "scored_units", "tier", "salience_share"]
    view = bundled.sql(f"FROM all_coverage_tiers WHERE inventory = '{inventory}' AND operation_set = 'final-18'")
    tables = (view, bundled.report("coverage", inventory=inventory))
    pd.testing.assert_frame_equal(*(t[columns].sort_values("operation", ignore_index=True) for t in tables))


def test_the_inventories_are_the_published_ones(bundled, shared):
    for name, file in (("published", "benchmark_inventory"), ("wider", "paper_wider_audit")):
        labels = pd.read_csv(shared / "reference" / "work" / f"{file}.csv").labels.dropna().str.split(";").explode()
        table = bundled.report("coverage", inventory=name).query("scored_units > 0")
        assert dict(zip(table.operation, table.scored_units, strict=True)) == labels.value_counts().to_dict()


def test_what_if_moves_tiers_and_stores_nothing(bundled):
    table = bundled.report("what-if", drop="apex-swe", add=["Tutor=Teaching; self-study", "FEVER"])
    moved = table[table.tier != table.tier_before].set_index("operation").tier.to_dict()
    assert moved == {"design": "missing", "teaching": "weak", "self_study": "weak", "investigation": "weak"}
    assert tier_counts(bundled.report("coverage", benchmark="LegalBench")) == [0, 1, 1, 16]
    assert len(bundled.report("inventory")) == 16


def test_gaps_rank_untested_work_first(bundled):
    gaps = bundled.report("gaps")
    assert list(gaps.operation[:2]) == ["teaching", "advising"] and gaps.operation[10] == "design"
    assert gaps.tested_share_after[0] == pytest.approx(1 - gaps.salience_share[1:10].sum())
    legal = bundled.report("gaps", family="legal")
    assert legal.operation[0] == "investigation" and "teaching" not in set(legal.operation)


def test_a_family_has_the_same_shares_in_both_reports(bundled):
    row = bundled.report("coverage-families").set_index("family").loc["Legal"]
    assert row.missing_share == pytest.approx(by_tier(bundled.report("coverage", family="legal")).share["missing"])
    assert row.all_tasks == pytest.approx(107)


def test_the_smallest_suite_keeps_what_it_says(bundled):
    names = list(bundled.report("smallest-suite").benchmark.unique())
    assert len(names) == 5 and tier_counts(bundled.report("coverage", benchmark=names))[3] == 10
    names = list(bundled.report("smallest-suite", keep="tiers").benchmark.unique())
    assert list(bundled.report("coverage", benchmark=names).tier) == list(bundled.report("coverage").tier)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from("ABCDEF"), st.sets(st.sampled_from("wxyz"))), max_size=10),
    st.sampled_from(["operations", "tiers"]),
)
def test_no_smaller_suite_exists(drawn, keep):
    def counts(names):
        return [sum(name in names and operation in aims for name, aims in drawn) for operation in "wxyz"]

    def kept(names):
        return list(map(tier_of if keep == "tiers" else bool, counts(names)))

    table = pd.DataFrame({"operation": list("wxyz"), "scored_units": counts("ABCDEF"), "salience_share": 0.25})
    units = [{"benchmark": name, "operations": sorted(aims)} for name, aims in drawn]
    found = smallest_suite(table.assign(tier=table.scored_units.map(tier_of)), units, keep)
    assert kept(found) == kept("ABCDEF")
    assert not found or all(kept(fewer) != kept(found) for fewer in combinations("ABCDEF", len(found) - 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "health"}, "Healthcare practitioners and technical; Healthcare support"),
        ({"family": "legal", "job_zone": 1}, "No work in these job zones"),
        ({"family": "legal", "operations": "published-24"}, "cannot be narrowed by --family"),
        ({"corpus": "onet", "operations": "published-24"}, "no corpus 'onet' for published-24"),
        ({"drop": "Nothing"}, "no benchmark 'Nothing'"),
        ({"add": "New=juggling"}, "no operation 'juggling'"),
        ({"add": "GAIA"}, "NAME=OPERATION"),
        ({"inventory": "theirs"}, "no inventory 'theirs'"),
    ],
)
def test_a_wrong_option_says_what_there_is(bundled, options, message):
    with pytest.raises(UsageError, match=message):
        bundled.report("coverage", **options)


def test_a_name_takes_every_row_that_holds_it(bundled):
    options = {"inventory": "wider", "drop": "AgentBench"}
    assert len(bundled.report("inventory", **options)) == 39
    note = "Rows dropped whole: AgentBench; AgentBench, Mind2Web, WebArena, VisualWebArena."
    assert note in bundled.caption("coverage", **options)
    assert "whole:" not in bundled.caption("coverage", drop="gaia")


def test_a_supposed_unit_takes_the_stored_spelling(bundled):
    table = bundled.report("coverage", add="gaia=teaching").set_index("operation")
    assert table.benchmarks["teaching"] == "GAIA"


@pytest.mark.parametrize("options", [{"family": "legal"}, {"job_zone": 4}])
def test_the_assignment_cannot_be_narrowed(bundled, options):
    with pytest.raises(UsageError, match=r"does not take --(job-zone|family)"):
        bundled.report("assignment", **options)
