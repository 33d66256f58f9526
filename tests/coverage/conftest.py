import pytest

from atlas_core import Atlas
from tests.coverage.downloads import RELEASE, write


@pytest.fixture
def release(tmp_path):
    return write(tmp_path / "db_30_1_text", RELEASE)


@pytest.fixture(scope="session")
def onet_paths(shared):
    onet = shared / "onet"
    return [onet / "db_29_3_excel", onet / "ratings" / "task_level_with_freq_importance_relevance.csv"]


@pytest.fixture(scope="session")
def built_from_onet(onet_paths, tmp_path_factory):
    atlas = Atlas(tmp_path_factory.mktemp("onet") / "atlas.duckdb")
    return atlas, atlas.coverage.build(onet_paths)
