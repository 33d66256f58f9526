"""Imports point one way."""

import ast

import pytest

from tests.conftest import ROOT

# Each line may import the lines above it, and each name itself. The longest name that fits a module places it.
LAYERS = """
errors paths
records text wording exit_codes
toml_file
taxonomy procedure transcript research_facts
request coding judges.exchange
decisions
labellers importers
measures sheets
store
pipeline judges.shipping judges.settings
jobs workers bundled scoring judges.endpoint
workspace fetch coverage
importing relabelling launch figures
reports
coverage.hierarchy.text console
judges
coverage.api coverage.commands review tables library search
publishing
api
cli
"""
RANKS = {name: rank for rank, line in enumerate(LAYERS.split("\n")) for name in line.split()}


def imports(folder):
    """Those inside functions too, but not those that only the type checker reads."""
    for path in (ROOT / folder).rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        tree.body = [node for node in tree.body if "TYPE_CHECKING" not in ast.dump(getattr(node, "test", ast.Pass()))]
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((module, start + alias.name) for alias in node.names)


def place(module):
    return max((name for name in RANKS if f"{module}.".startswith(f"atlas_core.{name}.")), key=len)


def test_the_core_is_in_layers():
    upwards = {
        (module, place(name))
        for module, name in imports("atlas_core")
        if name.startswith("atlas_core.") and not module.startswith("atlas_core.__")
        if place(name) != place(module) and RANKS[place(name)] >= RANKS[place(module)]
    }
    assert upwards == set()


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("atlas_core/importers", ("duckdb",)),
        ("atlas_core/labellers", ("duckdb",)),
        ("atlas_core/figures", ("duckdb", "atlas_core.store")),
        ("atlas_core", ("pages", "streamlit", "benchmarks", "tests")),
        ("pages", ("duckdb", "atlas_core.store", "scipy")),
    ],
)
def test_what_a_part_must_not_know(folder, forbidden):
    found = list(imports(folder))
    assert found
    assert [entry for entry in found if entry[1].startswith(forbidden)] == []
