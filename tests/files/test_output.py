"""Writing a file destroys nothing else: no link, device, mode or neighbour, and on an error not the old file."""

import os
import stat
import threading

import pytest

from atlas_core.errors import InputError, UsageError
from atlas_core.files.output import Output
from atlas_core.publishing.folder import OutputFolder

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses links, pipes, modes and resource limits")


def write(path, content=b"new"):
    with Output() as output:
        output.write(path, content)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def small_disk():
    """Calls a function while no file can grow past 1,000 bytes, and expects the error."""
    import resource

    def call(function):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        with pytest.raises(InputError, match="cannot be written"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
            try:
                function()
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return call


def test_a_link_stays_a_link_even_to_a_missing_file(tmp_path):
    (link := tmp_path / "link").symlink_to("real")
    for content in (b"first", b"second"):
        write(link, content)
        assert link.is_symlink() and (tmp_path / "real").read_bytes() == content


def test_a_loop_of_links_is_an_error(tmp_path):
    (link := tmp_path / "link").symlink_to("link")
    with pytest.raises(InputError, match="link cannot be written"):
        write(link)
    assert link.is_symlink()


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write(pipe)
    assert os.read(reader, 10) == b"new" and pipe.is_fifo()
    os.close(reader)


def test_standard_output_keeps_what_comes_before_and_after(capfd):
    os.write(1, b"before ")
    write("/dev/stdout")
    os.write(1, b" after")
    assert capfd.readouterr().out == "before new after"


def test_an_old_file_keeps_its_mode_and_a_new_one_gets_the_umask(tmp_path):
    umask = os.umask(0o027)
    try:
        write(file := tmp_path / "file")
        assert stat.S_IMODE(file.stat().st_mode) == 0o640
        for mode in (0o600, 0o664):
            file.chmod(mode)
            with Output() as output, output.open(file):
                assert stat.S_IMODE(output.changes[0].draft.stat().st_mode) == 0o600
            assert stat.S_IMODE(file.stat().st_mode) == mode
    finally:
        os.umask(umask)


def test_two_writers_to_one_name_do_not_mix_and_leave_a_users_part_file(tmp_path):
    name = "n" * 245
    (tmp_path / f"{name}.part").write_bytes(b"mine")
    with Output() as slow, slow.open(tmp_path / name) as stream:
        stream.write(b"slow ")
        stream.flush()
        write(tmp_path / name, b"quick and longer")
        assert (tmp_path / name).read_bytes() == b"quick and longer"
        stream.write(b"one")
    assert contents(tmp_path) == {name: b"slow one", f"{name}.part": b"mine"}


@pytest.mark.parametrize("name", ["", "/", "/missing/"])
def test_a_folder_is_refused(tmp_path, name):
    with pytest.raises(UsageError, match="is a folder"):
        write(f"{tmp_path}{name}")
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, small_disk):
    write(tmp_path / "file", b"old")
    small_disk(lambda: write(tmp_path / "file", b"x" * 2000))
    assert contents(tmp_path) == {"file": b"old"}


def bundle(folder, files):
    return OutputFolder(folder, "bundle").write(files, Output(), prune=True)


@pytest.mark.parametrize("earlier", [{}, {"a.csv": b"old", "figures/b.pdf": b"old", "stale": b"old"}])
def test_a_bundle_cut_short_changes_nothing_and_can_be_run_again(tmp_path, small_disk, earlier):
    bundle(tmp_path, earlier)
    before, files = contents(tmp_path), {"a.csv": b"new", "figures/b.pdf": b"x" * 2000}
    small_disk(lambda: bundle(tmp_path, files))
    assert contents(tmp_path) == before
    assert bundle(tmp_path, files).kept == ()
    assert {name: content for name, content in contents(tmp_path).items() if name[0] != "."} == files


def test_bundles_written_at_once_take_turns(tmp_path):
    versions = [{f"{n}.csv": bytes([version]) for n in range(30)} for version in range(4)]
    start, kept = threading.Barrier(len(versions)), []

    def run(files):
        folder = OutputFolder(tmp_path, "bundle")
        start.wait()
        kept.append(folder.write(files, Output(), prune=True).kept)

    threads = [threading.Thread(target=run, args=[files]) for files in versions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert kept == [()] * 4 and len({path.read_bytes() for path in tmp_path.glob("*.csv")}) == 1
    assert bundle(tmp_path, versions[0]).kept == ()
