"""Discovered groups with their descriptions: to read, to edit, and to turn into a taxonomy."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd
from msgspec.structs import replace as replace_fields

from atlas_core.annotation.discovery.grouping import Grouping, description_id
from atlas_core.annotation.discovery.induction import UNGROUPED, new_code
from atlas_core.annotation.judges.redaction import WITHHELD
from atlas_core.errors import UsageError
from atlas_core.taxonomy import Category, Taxonomy, holds_findings
from atlas_core.text import counted, one_line

DEFAULT_NAME = "discovered"
NOT_RATES = "Sizes are counts of descriptions, not rates: for those, run the aware judge with the saved taxonomy."
_UNGROUPED = Category(UNGROUPED, "Ungrouped", "Descriptions that fit no group.")


def _tidy(text: str) -> str:
    return " ".join(one_line(text).split())


@dataclass(frozen=True, eq=False)
class Groups:
    """`rename`, `merge` and `drop` return new groups, and store nothing."""

    categories: tuple[Category, ...]
    descriptions: pd.DataFrame  # `code`, `description`, and its `system`, `run_id`, `step` and `impact`
    runs_read: dict[str, int]  # by the blind judge, of each system
    source: str
    notes: tuple[str, ...] = ()
    is_example: bool = False

    @classmethod
    def of(cls, grouping: Grouping, described: pd.DataFrame, runs_read: dict[str, int], is_example: bool) -> "Groups":
        """`described` has today's descriptions, which may be more or fewer than those that were grouped."""
        codes = {member: code for code, members in grouping.members.items() for member in members}
        withheld, described = described.description == WITHHELD, described[described.description != WITHHELD]
        ids = [description_id(text) for text in described.description]
        found = described.assign(code=[codes.get(each) for each in ids], id=ids).sort_values(["id", "run_id"])
        notes = []
        if later := int(found.code.isna().sum()):
            notes.append(f"Left out: {counted(later, 'description')} that this grouping has not seen.")
        if withheld.any():
            notes.append(
                f"Not counted: {counted(int(withheld.sum()), 'description')} withheld from the bundled labels."
            )
        if grouping.unsorted:
            notes.append(f"Ungrouped only because a request failed: {counted(grouping.unsorted, 'description')}.")
        source = f"Induced by {grouping.model} from the descriptions of {', '.join(grouping.labellers)}; model-labelled"
        found = found.dropna(subset="code").drop(columns="id").reset_index(drop=True)
        unseen = set(described.system) - set(found.system)  # their counts would read as zeros
        runs_read = {system: runs for system, runs in runs_read.items() if system not in unseen}
        return cls(tuple(grouping.categories), found, runs_read, source, tuple(notes), is_example)

    def table(self) -> pd.DataFrame:
        """A row for each group, the largest first and the ungrouped last, with its `descriptions` and their `runs`."""
        rows = []
        for category in (*self.categories, _UNGROUPED):
            own = self.descriptions[self.descriptions.code == category.code]
            rows.append((category.code, category.name, category.definition, len(own), own.run_id.nunique()))
        rows[:-1] = sorted(rows[:-1], key=lambda row: -row[3])
        return pd.DataFrame(rows, columns=["code", "name", "definition", "descriptions", "runs"])

    def by_system(self) -> pd.DataFrame:
        """Counts of descriptions: a row for each code, and a column for each system that the judge read."""
        counts = pd.crosstab(self.descriptions.code, self.descriptions.system)
        return counts.reindex(index=self.table().code, columns=list(self.runs_read), fill_value=0)

    def examples(self, code: str, count: int = 3) -> pd.DataFrame:
        """Some of a group's descriptions, in a fixed random order, and from as many systems as there are."""
        own = self.descriptions[self.descriptions.code == code].drop_duplicates("run_id")
        return own.loc[own.groupby("system").cumcount().sort_values(kind="stable").index].head(count)

    def _named(self, code: str) -> Category:
        known = {category.code: category for category in self.categories}
        if code not in known:
            raise UsageError(f"There is no group {code!r}. Choose from: {', '.join(known)}.")
        return known[code]

    def _replaced(self, codes: Sequence[str], new: Category | None) -> "Groups":
        others = [category for category in self.categories if category.code not in codes]
        if new and new.name.casefold() in (category.name.casefold() for category in others):
            raise UsageError(f"Another group is named {new.name!r}. Merge the two, or choose another name.")
        code = self.descriptions.code.mask(self.descriptions.code.isin(codes), new.code if new else UNGROUPED)
        source = self.source.removesuffix(", then edited") + ", then edited"
        categories = (*others, new) if new else tuple(others)
        return replace(self, categories=categories, descriptions=self.descriptions.assign(code=code), source=source)

    def rename(self, code: str, name: str = "", definition: str = "") -> "Groups":
        """Gives a group another name or definition. Its code stays."""
        old = self._named(code)
        return self._replaced(
            [code], replace_fields(old, name=_tidy(name) or old.name, definition=_tidy(definition) or old.definition)
        )

    def merge(self, codes: Sequence[str], name: str = "", definition: str = "") -> "Groups":
        """Makes several groups one. By default it has the first one's name and code, and all their definitions."""
        merged = [self._named(code) for code in dict.fromkeys([codes] if isinstance(codes, str) else codes)]
        if len(merged) < 2:
            raise UsageError("Choose two or more groups to merge.")
        others = [category.code for category in self.categories if category not in merged]
        new = Category(
            new_code(name, others) if _tidy(name) else merged[0].code,
            _tidy(name) or merged[0].name,
            _tidy(definition) or " Or: ".join(category.definition for category in merged),
        )
        return self._replaced([category.code for category in merged], new)

    def drop(self, *codes: str) -> "Groups":
        """Their descriptions become ungrouped."""
        return self._replaced([self._named(code).code for code in codes], None)

    def taxonomy(self, name: str = DEFAULT_NAME) -> Taxonomy:
        if not self.categories:
            raise UsageError("No group is left, and a taxonomy needs at least one.")
        if not (name := _tidy(name)) or not holds_findings(name):
            raise UsageError(f"A taxonomy cannot be named {name!r}. Choose another name.")
        return Taxonomy(name, self.source, tuple(map(self._named, self.table().code[:-1])))

    def toml(self, name: str = DEFAULT_NAME) -> str:
        """An ordinary taxonomy file, with each group's size in a comment."""

        def assigned(**values: str) -> list[str]:
            return [f"{key} = {json.dumps(one_line(value), ensure_ascii=False)}" for key, value in values.items()]

        taxonomy = self.taxonomy(name)
        lines = [
            "# To drop a group, delete its table. To merge two, keep one and widen its definition.",
            *assigned(name=taxonomy.name, source=taxonomy.source),
        ]
        for category, size in zip(taxonomy.categories, self.table().descriptions, strict=False):
            lines += ["", f"[[categories]]  # {counted(size, 'description')}"]
            lines += assigned(code=category.code, name=category.name, definition=category.definition)
        return "\n".join(lines) + "\n"
