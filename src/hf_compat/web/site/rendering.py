"""The templates. Every answer on a page is rendered here, for the service and the static site."""

from functools import cache
from pathlib import Path

import jinja2
import msgspec
from markupsafe import Markup

from hf_compat.formats.migration import diff
from hf_compat.formats.text import versions_and_code
from hf_compat.web.site import wording
from hf_compat.web.site.cells import MARKS

_FOLDER = Path(__file__).with_name("templates")


def as_script(name: str, value: object) -> bytes:
    """Data goes in a script, because a page that was opened from a folder may not fetch."""
    return b"provide(%s, %s);\n" % (msgspec.json.encode(name), msgspec.json.encode(value))


def _inline_json(value: object) -> Markup:
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"MARKS": MARKS, "BASES": wording.BASES}
    environment.filters |= {
        "diff": diff,
        "inline_json": _inline_json,
        "versions_and_code": versions_and_code,
        "sentence": wording.sentence,
        "page_words": wording.for_the_page,
        "with_code": wording.with_code,
        "warning_text": wording.warning_text,
    }
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)
