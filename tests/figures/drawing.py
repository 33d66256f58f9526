"""Reads the text that a chart draws."""

import itertools

from atlas_core.figures.text_metrics import text_width


def spec_of(chart):
    return chart if isinstance(chart, dict) else chart.to_dict(validate=False)


def texts(chart):
    """Each piece of text with its size and its box."""
    spec = spec_of(chart)
    for layer in spec["layer"]:
        if (mark := layer["mark"])["type"] == "text":
            size = mark["fontSize"]
            for item in spec["datasets"][layer["data"]["name"]]:
                length = text_width(item["text"], size, mark["fontWeight"] == "bold")
                before = {"left": 0, "center": length / 2, "right": length}[mark["align"]]
                x, y, half = item["x"], item["y"], size * 0.42
                box = (x - before, y - half, x - before + length, y + half)
                if mark["angle"]:
                    box = (x - half, y + before - length, x + half, y + before)
                if item["text"]:
                    yield item["text"], size, box


def assert_legible(chart):
    spec = spec_of(chart)
    found = sorted(texts(spec), key=lambda text: text[2][1])
    for n, (text, size, (left, top, right, bottom)) in enumerate(found):
        assert size >= 7
        assert left >= 0 and top >= 0 and right <= spec["width"] and bottom <= spec["height"], f"{text!r} is clipped"
        for other, _, box in itertools.takewhile(lambda t, bottom=bottom: t[2][1] < bottom, found[n + 1 :]):
            assert box[0] >= right or box[2] <= left, f"{text!r} overlaps {other!r}"
