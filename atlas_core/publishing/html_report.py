"""A bundle as one HTML file. It has no script and loads nothing; figures are images, so their text is inert."""

from base64 import b64encode
from html import escape

from atlas_core.publishing.contents import BundleContents
from atlas_core.publishing.figures import BundleFigure

_HEAD = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Results from Agent Atlas</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 3rem; border-bottom: 1px solid #d9d9d9 }
figure { margin: 2.5rem 0 1rem } img { display: block; max-width: 100%; margin-bottom: .5rem }
figcaption, details { font-size: 14px; color: #444 } summary { cursor: pointer } details div { overflow-x: auto }
table { border-collapse: collapse; border-block: 2px solid; overflow-wrap: normal }
th, td { padding: .2rem .6rem; text-align: left } thead { border-bottom: 1px solid } td { white-space: nowrap }
</style></head><body>
<h1>Results from Agent Atlas</h1>
"""
_PIXELS_PER_INCH = 144


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def _figure(figure: BundleFigure) -> str:
    images = "".join(
        f'<img loading="lazy" width="{figure.request.inches * _PIXELS_PER_INCH:.0f}" alt="{escape(figure.title)}" '
        f'height="{part.height * _PIXELS_PER_INCH / 72:.0f}" style="height: auto" '
        f'src="data:image/svg+xml;base64,{b64encode(part.svg).decode()}">'
        for part in figure.parts
    )
    html = f"<figure>{images}{_tag('figcaption', f'{figure.caption} File: {figure.stem}.pdf')}</figure>"
    if figure.table is None:
        return html
    head, *rows = figure.table.grid
    body = "".join(f"<tr>{''.join(_tag('td', cell) for cell in row)}</tr>" for row in rows)
    table = f"<table><thead><tr>{''.join(_tag('th', c) for c in head)}</tr></thead><tbody>{body}</tbody></table>"
    return f"{html}<details><summary>Table</summary><div>{table}</div>{_tag('p', figure.table.note)}</details>"


def html_report(contents: BundleContents) -> str:
    manifest = contents.manifest
    links = "".join(f'<li><a href="#s{n}">{escape(heading)}</a></li>' for n, heading in enumerate(contents.sections))
    parts = [_tag("h2", "Methods"), _tag("p", contents.methods), f"<ul>{links}</ul>"]
    for n, (heading, figures) in enumerate(contents.sections.items()):
        parts += [f'<h2 id="s{n}">{escape(heading)}</h2>', *map(_figure, figures)]
    if contents.references:
        parts += [
            _tag("h2", "References"),
            "<ul>",
            *(_tag("li", reference.plain()) for reference in contents.references),
            "</ul>",
        ]
    parts += [
        _tag("h2", "Provenance"),
        _tag("p", f"Options: {manifest['options'] or 'none'}"),
        _tag("p", "Versions: " + ", ".join(f"{name} {version}" for name, version in manifest["versions"].items())),
        _tag("p", f"Checksum of the inputs: {manifest['inputs_sha256']}"),
    ]
    return _HEAD + "\n".join(parts) + "\n</body></html>\n"
