"""Whether the rules flag just the faulty runs of the trajectory_judge set."""

import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from atlas_core.procedure import load_procedure
from atlas_core.records import Call, Message, Run
from benchmarks.rules.estimates import ConfusionCounts, Estimate, bootstrapped, kappa, rule_labels


def as_run(trajectory: dict[str, Any]) -> Run:
    """Without its id, label and outcome, which give the answer away."""
    messages = [Message("user", trajectory["goal"])]
    for step in trajectory["steps"]:
        call, seen = step["call"], step["observation"]
        if call["tool"] != "reply":  # its text is the final answer
            messages += [
                Message("assistant", reasoning=step["thought"], tool_calls=(Call(call["tool"], call["args"]),)),
                Message("tool", seen["error"] or json.dumps(seen["data"]), error=not seen["ok"]),
            ]
    messages.append(Message("assistant", trajectory["final_answer"]))
    return Run("refunds", "scripted", "hidden", "unscored", termination="agent_stop", messages=tuple(messages))


def measure(gold: Path) -> Iterator[Estimate]:
    procedure = load_procedure(Path(__file__).with_name("refunds.toml"))
    by_instance: dict[str, ConfusionCounts] = defaultdict(Counter)
    for line in gzip.decompress((gold / "trajectory_judge/trajectories.jsonl.gz").read_bytes()).splitlines():
        trajectory = json.loads(line)
        flagged = bool(rule_labels(as_run(trajectory), [procedure]))
        by_instance[trajectory["instance_id"]][flagged, trajectory["label"]["faulty"]] += 1
    instances = [by_instance[name] for name in sorted(by_instance)]
    for name, part in (("development half", instances[::2]), ("held-out half", instances[1::2]), ("all", instances)):
        yield bootstrapped(f"trajectory_judge kappa, {name}", part, kappa, "0.70 or more")
