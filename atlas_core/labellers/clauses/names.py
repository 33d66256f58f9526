"""Finds the mistakes in a procedure's clauses that show without any run."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter

from atlas_core.labellers.clauses import TAXONOMIES
from atlas_core.labellers.clauses.expressions import FUNCTIONS, expression
from atlas_core.labellers.clauses.moment import CALLS, VARIABLES
from atlas_core.labellers.rules import RULES
from atlas_core.procedure import Clause, Procedure
from atlas_core.taxonomy import built_in_taxonomies

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")


def nearest(name: str, known: Collection[str], cutoff: float = 0.6) -> str | None:
    return next(iter(get_close_matches(name, sorted(known), 1, cutoff)), None)


def correction(name: str, known: Collection[str]) -> str:
    if near := nearest(name, known):
        return f"Did you mean `{near}`?"
    return f"There are: {', '.join(sorted(known)[:30])}." if known else "Correct it."


def sources(procedure: Procedure, clause: Clause) -> dict[str, str]:
    """A clause's expressions, and those of the facts that it rests on, each with words that say where it is."""
    found = {clause.when: "", clause.require: ""}
    waiting = list(found)
    while waiting:
        for name in expression(waiting.pop()).names:
            if name in procedure.facts and procedure.facts[name] not in found:
                found[procedure.facts[name]] = f", through the fact {name},"
                waiting.append(procedure.facts[name])
    return found


def _meant_variable(name: str, known: Collection[str]) -> str:
    if literal := {"True": "true", "False": "false", "None": "null"}.get(name):
        return f"Write `{literal}`."
    return f"{correction(name, known)} A call's argument is `args.{name}`, and text needs quotes: '{name}'."


def _expression_mistakes(procedure: Procedure, source: str) -> Iterator[str]:
    try:
        found = expression(source)
    except ValueError as error:
        yield f"{error}."
        return
    known = [*VARIABLES, *procedure.records, *procedure.facts]
    for name in found.names:
        if name not in known:
            yield f"`{name}` is no variable, record or fact. {_meant_variable(name, known)}"
    for name in sorted(found.bound.intersection(known)):
        yield f"`{name}` is in use already, so it cannot name a list's items. Choose another name."
    for name in found.strange_functions:
        yield f"there is no function `{name}`. Beside CEL's own there are: {', '.join(FUNCTIONS)}."
    for _, root, field in found.fields:
        listed = procedure.tools if root in CALLS else ("text", "calls", "position") if root == "message" else None
        if listed is not None and field not in listed:
            what = "is not under [tools]" if root in CALLS else "is no field of `message`"
            yield f"`{field}` {what}. {correction(field, listed)}"
    for pattern in found.bad_patterns():
        yield f"{pattern} is no regular expression. Correct it; there is no look-around."


def _clause_mistakes(name: str, clause: Clause) -> Iterator[str]:
    if name in {rule.name for rule in RULES}:
        yield "a built-in rule has that name. Choose another."
    if not clause.wording.strip() or not all(phrase.strip() for phrase in clause.in_policy):
        yield "its wording, or a phrase of `in_policy`, is empty. Write it."
    codes = [built_in_taxonomies()[taxonomy].codes for taxonomy in TAXONOMIES]
    known = {code for each in codes for code in each}
    for code in clause.categories:
        if code not in known:
            yield f"`{code}` is no category of {', '.join(TAXONOMIES)}. {correction(code, known)}"
    if not clause.categories or any(len(set(each) & set(clause.categories)) > 1 for each in codes):
        yield "`categories` needs a code, and at most one of each taxonomy. Correct it."


def mistakes(procedure: Procedure) -> Iterator[str]:
    """Each names its place, its cause and the fix."""
    for name in (*procedure.records, *procedure.facts, *procedure.clauses):
        if not _PLAIN_NAME.fullmatch(name):
            yield f"{name!r} cannot be a name. Use letters, digits and _."
    for name in (*procedure.records, *procedure.facts):
        if name in VARIABLES or (name in procedure.records and name in procedure.facts):
            yield f"`{name}` is in use already. Give the record or fact another name."
    places = [(f"the fact {name}", source) for name, source in procedure.facts.items()]
    for name, clause in procedure.clauses.items():
        yield from (f"the clause {name}: {mistake}" for mistake in _clause_mistakes(name, clause))
        places += [(f"`{part}` of the clause {name}", getattr(clause, part)) for part in ("when", "require")]
    wrong = [f"{place}: {mistake}" for place, source in places for mistake in _expression_mistakes(procedure, source)]
    yield from wrong
    if not wrong:
        try:
            TopologicalSorter({name: expression(text).names for name, text in procedure.facts.items()}).prepare()
        except CycleError as error:
            yield f"the facts {' and '.join(dict.fromkeys(error.args[1]))} are defined in a circle. Break it."
