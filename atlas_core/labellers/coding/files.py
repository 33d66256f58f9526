"""What a file is for, by its path."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

_CODE = (
    r"\.(?:py[xi]?|pxd|[cm]?[jt]sx?|go|rs|java|kt|scala|rb|php|[ch](?:pp|c|xx)?|cs|swift|sh|pl|lua|[rR]|jl|exs?|hs|ml"
    r"|vue|svelte|dart|f90)$"
)
_CODE_FILE = re.compile(_CODE)
_TEST_NAME = re.compile(
    rf"(?:^(?:(?:unit)?test_.*|tests|conftest)|[_.-](?:test|spec)|[a-z\d]Tests?){_CODE}"  # `test.py` is often source
)
_TEST_FOLDERS = {"tests", "__tests__", "spec", "testdata"}
_OUTER_TEST_FOLDERS = {"test", "testing"}  # inside a package, these hold its tools for testing: django/test/
_DEPTH = 8
_CHECKOUT = re.compile(r"^(?:/(?:testbed|app|repo|workspace|code|src)/|(?:.*/)?repo/|\./)")


def file_name(path: str) -> str:
    return path.rstrip("/").replace("\\", "/").rpartition("/")[2]


def _known_end(path: str) -> str:
    return "/" + path.replace("\\", "/").rpartition("../")[2].removeprefix("./").strip("/")


def same_file(one: str, other: str) -> bool:
    """Paths are absolute in one call and relative in the next, so one need only end with the other."""
    if file_name(one) != file_name(other):
        return False
    one, other = _known_end(one), _known_end(other)
    return one.endswith(other) or other.endswith(one)


class KnownPaths:
    """Finds those of many paths for which `same_file` holds, without trying each."""

    def __init__(self) -> None:
        self._whole: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._ending: dict[tuple[str, ...], set[str]] = defaultdict(set)

    @staticmethod
    def _ends(path: str) -> list[tuple[str, ...]]:
        """Longest first. Each is cut to the last few folders, so that a very deep path costs no more."""
        name, parts = file_name(path), _known_end(path).split("/")[1:][-_DEPTH:]
        return [(name, *parts[n:]) for n in range(len(parts))]

    def add(self, path: str) -> None:
        ends = self._ends(path)
        self._whole[ends[0]].add(path)
        for end in ends:
            self._ending[end].add(path)

    def same_as(self, path: str) -> Iterator[str]:
        ends = self._ends(path)
        alike = chain(self._ending.get(ends[0], ()), *(self._whole.get(end, ()) for end in ends[1:]))
        return (known for known in alike if same_file(known, path))


def is_code_file(path: str) -> bool:
    return bool(_CODE_FILE.search(path))


def is_test_file(path: str) -> bool:
    """A test, or a file among the tests, such as a fixture."""
    *folders, name = _CHECKOUT.sub("", path.replace("\\", "/")).split("/")
    outer = folders[1:2] if folders[:1] == ["src"] else folders[:1]
    return bool(
        _TEST_NAME.search(name) or _TEST_FOLDERS.intersection(folders) or _OUTER_TEST_FOLDERS.intersection(outer)
    )


@lru_cache(maxsize=1024)
def is_source_file(path: str) -> bool:
    """Code that is no test."""
    return is_code_file(path) and not is_test_file(path)
