import random

import pytest

from atlas_core.labellers.coding.patches import Hunk, patch_edits
from atlas_core.labellers.coding.shell import Command, commands

PATCH = """diff --git a/a.py b/a.py
--- a/a.py
+++ b/a.py
@@ -1,3 +1,3 @@ def f():
 x = 1
--- y
+y = 2

diff --git a/new file.py b/new file.py
new file mode 100644
--- /dev/null
+++ b/new file.py
@@ -0,0 +1 @@
+z
\\ No newline at end of file
diff --git a/empty.py b/empty.py
deleted file mode 100644
index e69de29..0000000
"""


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("sudo -u root rm -rf /srv", ["rm -rf /srv"]),
        ('echo "a $(rm -r b) c"', ["rm -r b", "echo a $(rm -r b) c"]),
        ("x=`ls a`; echo '$(rm b)'", ["ls a", "echo $(rm b)"]),
        ("/bin/bash -e -lc 'cd a && pytest'", ["cd a", "pytest"]),
        ("find . | xargs -n 1 -I {} rm {}", ["find .", "rm {}"]),
        ("timeout -s KILL 5m env -u A B=1 python -W error -m pytest -m slow", ["pytest -m slow"]),
        ("python manage.py -m x", ["python manage.py -m x"]),
        ("git -C a --no-pager log \\\n -3", ["git log -3"]),
        ("bash <<'E'\nrm a\nE", ["rm a"]),
        ("cat <<'E' > a && make\nrm $(b)\nE\nls", ["cat", "make", "ls"]),
        ("for f in a b; do if [ -f $f ]; then rm $f; fi; done", ["[ -f $f ]", "rm $f"]),
        ("grep 2>/dev/null a\\ b c", ["grep a b c"]),
    ],
)
def test_the_commands_of_a_script(script, expected):
    assert [" ".join((c.program, *c.arguments)) for c in commands(script)] == expected


def test_redirections_belong_to_their_own_command():
    assert list(commands("cd a && cat >> 'b c' <<E\nx\nE\nmake 2>&1 | tail > d; (ls) > e")) == [
        Command("cd", ("a",)),
        Command("cat", (), ("b c",), appends=True, input="x\n"),
        Command("make", (), piped=True),
        Command("tail", (), ("d",)),
        Command("ls", ()),
        Command("true", (), ("e",)),
    ]


def test_the_files_of_a_patch():
    changed, created, deleted = patch_edits("Submitted:\n" + PATCH)
    assert (changed.path, changed.old, changed.new, changed.whole) == ("a.py", "-- y", "y = 2", False)
    assert changed.hunks == (Hunk("def f():", (" x = 1", "--- y", "+y = 2")),)
    assert (created.path, created.new, created.whole) == ("new file.py", "z", True)
    assert (deleted.path, deleted.deleted) == ("empty.py", True)


def test_a_damaged_file_of_a_patch_loses_no_other():
    damaged = PATCH.replace("-1,3 +1,3", "-1,9 +1,1").replace(" x = 1", "[cut]").replace("+++ b/new", "+++ b/old")
    assert [(e.path, e.new) for e in patch_edits(damaged)] == [("a.py", "y = 2"), ("new file.py", ""), ("empty.py", "")]


def test_a_patch_of_codex():
    patch = "*** Update File: /a/b.py\n@@ def f\n-x\n+y\n*** Add File: c\n+z\n*** Delete File: d\n*** End Patch\n-no"
    assert [(e.path, e.old, e.new, e.whole, e.deleted) for e in patch_edits(patch)] == [
        ("/a/b.py", "x", "y", False, False),
        ("c", "", "z", True, False),
        ("d", "", "", False, True),
    ]


def test_shuffled_pieces_never_raise():
    rng = random.Random(0)
    lines = [*PATCH.splitlines(), "*** Add File: ", "*** Update File: x", "@@", "Binary files a and b differ", "\r"]
    words = [
        "cat",
        "<<E",
        "\nE\n",
        "$(",
        ")",
        "'",
        '"',
        "|",
        ">",
        "&&",
        "bash -c",
        "sudo -u",
        "\\",
        "\ud800",
        "`",
        "\0",
    ]
    for _ in range(300):
        assert all(isinstance(edit.path, str) for edit in patch_edits("\n".join(rng.choices(lines, k=12))))
        assert all(isinstance(command.program, str) for command in commands(" ".join(rng.choices(words, k=12))))


def test_of_a_script_that_the_grammar_reads_again_and_again_only_the_start_is_parsed():
    def programs(middle):
        return {command.program for command in commands(f"ls\ncat <<E\n{middle}\nE\npytest")}

    assert programs("$a\n" * 10_000) == {"ls", "cat", "pytest"}
    assert programs("$a " * 10_000) & {"ls", "pytest"} == {"ls"}
