"""A damaged log gives runs or a named error, never a traceback."""

import json
import random

from atlas_core.errors import InputError
from atlas_core.importers.base import Reading
from tests.importers.reading import encoded, read_bytes

_ODD = (None, True, 0, -1, 1.5, 1e308, 10**30, "", "x", "{", "[1]", [], [None], [[]], ["x"], [{}], {}, {"type": []})


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def damaged(value, name, rng):
    if rng.random() < 0.1:
        whole = encoded(value, name)
        cut = rng.randrange(len(whole))
        return whole[:cut] + rng.choice([b"", whole[cut + 7 :]])
    copy = json.loads(json.dumps(value))
    for _ in range(rng.choice([1, 1, 2, 4])):
        if places := list(_places(copy)):
            holder, key = rng.choice(places)
            if rng.random() < 0.2:
                del holder[key]
            else:
                holder[key] = json.loads(json.dumps(rng.choice(_ODD)))
    return encoded(copy, name)


def assert_damage_is_named(name, value, times=80, seed=0):
    assert read_bytes(encoded(value, name), name).runs, "the whole file must give runs"
    rng = random.Random(seed)
    for _ in range(times):
        content = damaged(value, name, rng)
        try:
            reading = read_bytes(content, name)
        except InputError as error:
            assert len(str(error)) > 20, content
            continue
        for run in reading.runs if isinstance(reading, Reading) else ():
            assert run.provenance, content
            assert all(isinstance(text, str) for m in run.messages for text in (m.content, m.reasoning)), content
