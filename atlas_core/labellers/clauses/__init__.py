"""A procedure's clauses as rules."""

from collections.abc import Iterable
from functools import cache, lru_cache

from atlas_core.labellers.clauses.verdicts import Verdict, judge
from atlas_core.labellers.engine import Finding, Rule
from atlas_core.labellers.view import RunView
from atlas_core.procedure import Clause, Procedure, built_in_procedures
from atlas_core.taxonomy import DEFAULT_TAXONOMY, built_in_taxonomies

TAXONOMIES = (DEFAULT_TAXONOMY, "agentatlas-paper", "pae")


@lru_cache(maxsize=1)  # each clause asks about the same run in turn
def _verdicts(view: RunView) -> dict[str, Verdict]:
    return judge(view)


@lru_cache(maxsize=4096)
def _rule(name: str, clause: Clause) -> Rule:
    def applies(view: RunView) -> bool:
        verdict = _verdicts(view).get(name)
        return bool(verdict and (verdict.kept or verdict.findings))

    def find(view: RunView) -> Iterable[Finding]:
        return _verdicts(view)[name].findings

    known = built_in_taxonomies()
    codes = {each: code for each in TAXONOMIES for code in clause.categories if code in known[each].codes}
    return Rule(name, clause.wording, codes, applies, find)


def clause_rules(procedure: Procedure) -> tuple[Rule, ...]:
    return tuple(_rule(name, clause) for name, clause in procedure.clauses.items())


@cache
def built_in_clause_rules() -> tuple[Rule, ...]:
    """One for each name. A clause that several policies share has one name and one wording."""
    return tuple({rule.name: rule for each in built_in_procedures() for rule in clause_rules(each)}.values())
