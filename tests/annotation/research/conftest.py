import shutil

import pytest

from atlas_core import Atlas
from atlas_core.paths import DATA_DIR

EXAMPLES = DATA_DIR / "research_examples"
SWEEP = "fictional-researcher__examples"


def ids(atlas):
    return dict(atlas.sql("SELECT task_id, run_id FROM runs").to_numpy())


@pytest.fixture(scope="session")
def imported(tmp_path_factory):
    atlas = Atlas(tmp_path_factory.mktemp("research") / "atlas.duckdb")
    return atlas, atlas.import_runs(EXAMPLES)


@pytest.fixture
def examples(imported, tmp_path):
    return Atlas(shutil.copy(imported[0].path, tmp_path / "examples.duckdb"))


@pytest.fixture
def copied(tmp_path):
    return shutil.copytree(EXAMPLES, tmp_path / "sweeps")
