"""Reads a JSON value as `atlas import` would, without a database."""

import json
from pathlib import PurePath

from atlas_core.ingest.finding import File
from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.pipeline import read_and_label, read_file
from atlas_core.transcript import actions


def read_bytes(content, name="log.json"):
    return read_file(File(name, PurePath("/logs", name), content), ImportOptions())


def encoded(value, name):
    return (
        "".join(json.dumps(line) + "\n" for line in value) if name.endswith(".jsonl") else json.dumps(value)
    ).encode()


def read(value, name="log.json"):
    return read_bytes(encoded(value, name), name)


def read_labelled(value, name="log.json"):
    return read_and_label(File(name, PurePath("/logs", name), encoded(value, name)), ImportOptions())


def calls(run):
    """Each call that is a step: its name, its arguments, its result and whether that failed."""
    return [
        (a.call.name, a.call.arguments, a.result and a.result.content, a.failed)
        for a in actions(run.messages)
        if a.call
    ]
