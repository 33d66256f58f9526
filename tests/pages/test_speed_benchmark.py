import pytest

from atlas_core import Atlas
from benchmarks.speed import large

pytestmark = pytest.mark.slow


def test_the_large_database_fits_the_current_schema(first_start, open_page, tmp_path):
    large.build(first_start(True), tmp_path / "large.duckdb", 600)
    atlas = Atlas(tmp_path / "large.duckdb")
    assert atlas.report("outcomes").runs.sum() == 600
    assert atlas.report("signatures").flagged.sum() > 0
    assert open_page(atlas).get("vega_lite_chart")
