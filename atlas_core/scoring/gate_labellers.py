"""Whose labels gate each system: those that the request names, or else the best labeller that covers it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from atlas_core.records import Labeller
from atlas_core.request import GATE_FACTORS
from atlas_core.scoring.covering import FULL, covering_labellers, default_rank, is_lower_bound
from atlas_core.scoring.frames import left_join
from atlas_core.scoring.lookup import labeller_named
from atlas_core.scoring.scope import SYSTEM_IN_SLICE, Scope
from atlas_core.store.query_cache import TempTable

ATTACK_VERDICT = "benchmark"
DEFAULT_GATE = ("rules", ATTACK_VERDICT)
PAE_TAXONOMIES = ("pae", "pae-metrics")


@dataclass(frozen=True)
class Gate:
    """A run is checked if its `readers` checked it. On such a run, the findings of the `helpers` count too."""

    readers: tuple[str, ...]
    helpers: tuple[str, ...] = ()
    only_sample: bool = False  # leaves out the runs that a reader picked by hand


Gates = dict[int, Gate]  # by `system_no`


def gate_factors(scope: Scope) -> tuple[str, ...]:
    return tuple(name for name in GATE_FACTORS if name in (scope.request.factor or GATE_FACTORS))


def named_gate(scope: Scope) -> tuple[str, ...]:
    """The labellers that the request names, or else those that check every run."""
    return tuple(labeller_named(scope, name).name for name in scope.request.labeller or DEFAULT_GATE)


def gated_by(scope: Scope, labellers: Sequence[str]) -> Scope:
    return replace(scope, request=replace(scope.request, labeller=tuple(labellers)))


def may_gate(labeller: Labeller) -> bool:
    """Whether it can be in a gate without being named."""
    return labeller.name in DEFAULT_GATE or not (is_lower_bound(labeller) or default_rank(labeller) is None)


def finds_lower_bound(scope: Scope, labellers: Sequence[str]) -> bool:
    """True for rules. An attack's verdict is exact on its own, but says too little to make up for what they miss."""
    others = [labeller_named(scope, name) for name in labellers if name != ATTACK_VERDICT]
    return bool(others) and all(map(is_lower_bound, others))


def possible_gates(scope: Scope, run_filter: str, in_full: bool) -> dict[int, list[Gate]]:
    """For each system, best first, the gates that cover its runs which pass the SQL condition `run_filter`.

    The last is `named_gate`, whether it covers them or not. `in_full` rules out samples.
    """
    systems = scope.table("FROM system_names ORDER BY system_no")
    gates: dict[int, list[Gate]] = {int(number): [] for number in systems.system_no}
    if not scope.request.labeller and (breadth := _breadth(scope)):
        covering = left_join(covering_labellers(scope, PAE_TAXONOMIES, run_filter), systems, SYSTEM_IN_SLICE)
        before_rules = (covering.labeller == "rules").groupby(covering.system_no).cumsum() == 0
        covering = covering[before_rules & ~covering.lower_bound & covering.labeller.isin(breadth)]
        # One who looked for only some of the gate's codes comes after all who looked for more.
        for found in sorted(covering.itertuples(), key=lambda found: -breadth[found.labeller]):
            if found.cover == FULL or not in_full:
                gates[found.system_no].append(Gate((found.labeller,), DEFAULT_GATE, found.cover != FULL))
    last = Gate(named_gate(scope))
    return {number: [*better, last] for number, better in gates.items()}


def _breadth(scope: Scope) -> dict[str, int]:
    """The labellers, other than rules, that looked for any of the gate's codes, and for how many of those in `pae`."""
    found = scope.table(
        f"""SELECT labeller, count(DISTINCT code) FILTER (taxonomy = 'pae') AS codes
            FROM (SELECT labeller, taxonomy, unnest(codes) AS code FROM stored_checks
                  WHERE taxonomy IN {PAE_TAXONOMIES}
                    AND labeller IN (SELECT name FROM labellers WHERE kind NOT IN ('rules', 'benchmark')))
            SEMI JOIN (FROM categories WHERE (groups ->> 'metric') IN $factors) USING (taxonomy, code) GROUP BY ALL""",
        factors=gate_factors(scope),
    )
    return dict(zip(found.labeller, found.codes, strict=True))


def members_table(scope: Scope, gates: Gates) -> TempTable:
    """A row for each `system_no` and `labeller` of its gate: whether it `reads`, and `only_sample`."""
    rows = [
        (number, name, name in gate.readers, gate.only_sample and name in gate.readers)
        for number, gate in gates.items()
        for name in (*gate.readers, *gate.helpers)
    ]
    types = {"system_no": "INT", "labeller": "VARCHAR", "reads": "BOOL", "only_sample": "BOOL"}
    return scope.temp_table(
        f"SELECT {', '.join(f'unnest(${name}::{kind}[]) AS {name}' for name, kind in types.items())}",
        **{name: [row[n] for row in rows] for n, name in enumerate(types)},
    )


def labellers_of(gates: Gates) -> list[str]:
    return list(dict.fromkeys(name for gate in gates.values() for name in (*gate.readers, *gate.helpers)))
