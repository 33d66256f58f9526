"""The works that a bundle cites, as BibTeX and as plain text."""

import re
from collections.abc import Iterable
from functools import cache

from atlas_core.files.toml_file import load_toml
from atlas_core.paths import DATA_DIR
from atlas_core.records import Record, digest
from atlas_core.reports.latex import latex_text
from atlas_core.taxonomy import Taxonomy, built_in_taxonomies

_PLAIN = {r"\tau^2": "τ²", r"\tau": "τ", r"\`e": "è", " and others": " et al.", "{": "", "}": "", "$": ""}


class Reference(Record, frozen=True):
    key: str
    mentions: tuple[str, ...]
    fields: dict[str, str]
    kind: str = "misc"
    words: str = ""  # the plain text, where the fields do not read well without LaTeX

    def bibtex(self) -> str:
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in self.fields.items())
        return f"@{self.kind}{{{self.key},\n{lines}}}\n"

    def plain(self) -> str:
        text = ". ".join(self.fields.values()) + "."
        for code, sign in _PLAIN.items():
            text = text.replace(code, sign)
        return self.words or text.replace("..", ".")

    def named_in(self, text: str) -> bool:
        return any(mention in text for mention in self.mentions)


class _ReferenceFile(Record, frozen=True):
    works: tuple[Reference, ...]


@cache
def _bundled_references() -> tuple[Reference, ...]:
    return load_toml(DATA_DIR / "references.toml", _ReferenceFile, "[[works]] tables").works


def _taxonomy_reference(taxonomy: Taxonomy) -> Reference:
    """A user's taxonomy has only a free-text `source`, so it is cited as a note with no author, title or year."""
    key = f"taxonomy-{re.sub(r'[^A-Za-z0-9]+', '-', taxonomy.name)[:40]}-{digest(taxonomy.name, 4)}"
    words = f"The taxonomy {taxonomy.name}: {taxonomy.source.rstrip('.')}."
    # BibTeX counts braces even where they are escaped, and would break a line after a comment sign.
    note = latex_text(words).replace(r"\{", r"\textbraceleft{}").replace(r"\}", r"\textbraceright{}")
    note = note.replace("%\n", "")
    return Reference(key, (taxonomy_sentence(taxonomy),), {"key": key, "note": note}, words=words)


def taxonomy_sentence(taxonomy: Taxonomy) -> str:
    """The sentence in which captions credit a taxonomy."""
    return f"Categories: {taxonomy.source.rstrip('.')}."


def cited_in(text: str, taxonomies: Iterable[Taxonomy]) -> list[Reference]:
    own = [
        _taxonomy_reference(taxonomy) for taxonomy in taxonomies if taxonomy != built_in_taxonomies().get(taxonomy.name)
    ]
    return [work for work in (*_bundled_references(), *own) if work.named_in(text)]
