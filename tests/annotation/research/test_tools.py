import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atlas_core.annotation.judges.parts import quoted_lines
from atlas_core.annotation.judges.research.tools import FolderTools
from atlas_core.importers.research import artifacts
from atlas_core.importers.research.artifacts import DiskArtifacts, MemoryArtifacts

SECRET = "only outside the folder"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "outside.txt").write_text(SECRET)
    (tmp_path / "run" / "logs").mkdir(parents=True)
    (tmp_path / "run" / "logs" / "train.log").write_text("epoch 1\nLoss 0.25 (a+)+$\n")
    return tmp_path / "run"


def tools(folder):
    return FolderTools(DiskArtifacts(folder))


def test_list_read_and_search(folder):
    assert tools(folder).list_files() == "Files in ., page 1 of 1:\nlogs/train.log (25 bytes)"
    assert (
        tools(folder).read("./logs\\train.log")
        == "logs/train.log, 2 lines, page 1 of 1:\n1| epoch 1\n2| Loss 0.25 (a+)+$"
    )
    assert tools(folder).search("loss", "logs").endswith("\nlogs/train.log:2| Loss 0.25 (a+)+$")
    assert tools(folder).search("(a+)+$").startswith("1 passage with")
    assert tools(folder).search("L.ss").startswith("0 passages with")
    assert "no page 2. Its pages are 1 to 1" in tools(folder).read("logs/train.log", 2)


def test_a_range_of_lines():
    files = FolderTools(MemoryArtifacts({"f": b"a\nb\nc\nd\n", "empty": b""}))
    assert files.read("f", first_line=2, last_line=3) == "f, lines 2 to 3 of 4, page 1 of 1:\n2| b\n3| c"
    assert files.files_read() == "f (50%)"
    assert files.read("f", first_line=4, last_line=99).endswith(":\n4| d")
    assert files.read("f", first_line=5) == files.read("f", 1, 3, 2) == "f has nothing there. Its lines are 1 to 4."
    assert files.read("empty").endswith("(empty)")


def test_every_match_in_one_long_line_is_shown_and_can_be_read_from():
    line = "".join(f'{"İ" * 30_000}"loss": 0.{n}, ' for n in (1, 2))
    files = FolderTools(MemoryArtifacts({"f.json": line.encode()}))
    found = re.findall(r'f.json:1:(\d+)\| …İ+"loss": (0.\d)', files.search("LOSS"))
    assert found == [("30002", "0.1"), ("60015", "0.2")]
    assert '"loss": 0.2' in files.read("f.json", column=60015).split("\n")[1]


def test_a_crowd_of_images_does_not_hide_the_code():
    files = FolderTools(MemoryArtifacts({f"plots/{n}.png": b"\0" for n in range(900)} | {"src/a/b.py": b"x"}))
    assert files.list_files().split("\n")[1:] == [
        "src/a/b.py (1 bytes)",
        "plots/ (900 images; list it for their names)",
    ]
    assert "plots/0.png" in files.list_files("plots") and "png" not in files.search("x")


@settings(max_examples=40)
@given(st.lists(st.sampled_from(["", "--", "a b", "c"]), max_size=6), st.sampled_from(["x y", "x\ny", "x\n\ny"]))
def test_a_quotation_is_traced_to_its_lines(around, passage):
    lines = [*around, *passage.split("\n"), *around]
    assert quoted_lines("X, y", lines) == range(len(around), len(lines) - len(around))
    assert not quoted_lines("y … x", lines)


def test_nothing_outside_is_read(folder):
    outside = folder.parent / "outside.txt"
    (folder / "link.txt").symlink_to(outside)
    (folder / "up").symlink_to(folder.parent)
    (folder / "loop").symlink_to(folder / "loop")
    (folder / ".env").write_text(SECRET)
    paths = ["../outside.txt", str(outside), "link.txt", "up/outside.txt", "logs/../../outside.txt", ".env", "..", "\0"]
    for path in [*paths, "loop", "/", "."]:
        said = tools(folder).read(path) + tools(folder).search("only", path) + tools(folder).list_files(path)
        assert SECRET not in said
    assert "link.txt (withheld: a link" in tools(folder).list_files()


def test_a_folder_swapped_for_a_link_after_the_listing_is_not_followed(folder):
    listed = tools(folder)
    (folder.parent / "train.log").write_text(SECRET)
    (folder / "logs").rename(folder / "old")
    (folder / "logs").symlink_to(folder.parent)
    assert listed.read("logs/train.log") == "logs/train.log cannot be read: it has changed since the folder was listed."


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_pipes_and_binary_files_are_named_and_not_read(folder):
    os.mkfifo(folder / "pipe.log")
    (folder / "weights.npy").write_bytes(b"\x93NUMPY\x01\x00loss")
    assert "not an ordinary file" in tools(folder).read("pipe.log")
    assert "Not searched: weights.npy: it is a binary file." in tools(folder).search("loss")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_as_windows_saves_it(folder, encoding):
    (folder / "out.txt").write_bytes("café\r\n0.5\r\n".encode(encoding))
    assert tools(folder).read("out.txt").endswith(":\n1| café\n2| 0.5")


def test_keys_are_not_passed_on(folder):
    (folder / "run.sh").write_text("export KEY=sk-abcdefghijklmnop1234\n")
    assert "abcdefgh" not in tools(folder).read("run.sh") + tools(folder).search("export")


def test_every_limit_is_stated(folder, monkeypatch):
    (folder / "long.log").write_text("first\n" + "again\n" * 600 + "last\n")
    assert "Not shown: 100 more passages of long.log" in FolderTools(DiskArtifacts(folder), 10**6).search("again")
    monkeypatch.setattr(artifacts, "MAX_BYTES", 40)
    assert re.search(r"first.*3,571 bytes are left out.*last", tools(folder).read("long.log"), re.DOTALL)
    (folder / "more.txt").touch()
    monkeypatch.setattr(artifacts, "MAX_ENTRIES", 2)
    assert "Some files are missing" in tools(folder).list_files()


@settings(max_examples=30)
@given(st.lists(st.tuples(st.text("ab é|", min_size=1, max_size=9), st.integers(0, 400)), min_size=1, max_size=8))
def test_the_pages_together_are_the_file(parts):
    text = "".join(f"{words * times}\n" for words, times in parts)
    paged = FolderTools(MemoryArtifacts({"f": text.encode()}), 1500)
    pages = int(re.search(r"of (\d+)", paged.read("f"))[1])
    rows = [row.partition("| ") for n in range(1, pages + 1) for row in paged.read("f", n).split("\n")[1:]]
    assert "".join(("" if number.endswith("+") else "\n") + words for number, _, words in rows)[1:] + "\n" == text
