"""A real Dask scheduler and workers, in a network namespace that has only loopback."""

import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

from atlas_core import Atlas
from tests.conftest import ROOT
from tests.ingest.test_plugins import RULE
from tests.logs import tau, write

pytestmark = pytest.mark.slow

# Dask looks up a route to a public address when it starts, so it is given no network to look in.
ISOLATED = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
SCRIPT = """
import json, os, signal, sys
from distributed import LocalCluster
from atlas_core import Atlas
from atlas_core.ingest import parallel

if __name__ == "__main__":
    parallel.CHUNK_BYTES = 1
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        victims = [cluster.workers[0].pid]

        def kill_a_worker(done, name):
            if done > 0.1 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        atlas = Atlas(sys.argv[2], plugins=sys.argv[3])
        summary = atlas.import_runs(sys.argv[1], scheduler=cluster.scheduler_address, progress=kill_a_worker)
        print(json.dumps({"added": summary.added, "killed": not victims, "all_there": cluster.scheduler.n_tasks >= 24}))
"""


def can_isolate():
    try:
        return subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0
    except OSError:
        return False


@pytest.mark.skipif(not find_spec("distributed"), reason="the cluster extra is not installed")
def test_a_cluster_stores_what_one_process_does_though_a_worker_is_killed(atlas, tmp_path):
    if not can_isolate():
        pytest.skip("no network namespace can be made here")
    logs, on_cluster = tmp_path / "logs", Atlas(tmp_path / "cluster.duckdb")
    for n in range(24):
        write(logs / f"m{n:02}-airline.json", [tau(5 * n + task, reward=float(task % 2)) for task in range(5)])
    on_cluster.workspace.ready(bundled=False)
    (tmp_path / "script.py").write_text(SCRIPT)
    plugin = tmp_path / "house.py"
    plugin.write_text(RULE)
    command = [*ISOLATED, sys.executable, tmp_path / "script.py", logs, on_cluster.path, plugin]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"added": 120, "killed": True, "all_there": True}
    Atlas(atlas.path, plugins=plugin).import_runs(logs, workers=1)
    assert list(on_cluster.runs()) == list(atlas.runs())
