"""What a file is for, by its path."""

import re
from functools import lru_cache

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
