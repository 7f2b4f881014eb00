"""Every file of the site, each rendered only when it is asked for."""

import io
import re
import zipfile
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import quote

import jinja2
import msgspec

from hf_compat.answers import Resolution, as_document
from hf_compat.catalog.plans import Pair
from hf_compat.catalog.tables import OWN_PREFIX
from hf_compat.evidence import envelope
from hf_compat.questions.browse import listings, table
from hf_compat.questions.browse.explain import explain_breakage, explain_stack
from hf_compat.site import grids
from hf_compat.snapshot.exits import exits_in_words
from hf_compat.snapshot.library import Library

_HERE = Path(__file__).parent
Render = Callable[[], bytes]


class Site:
    def __init__(self, library: Library, is_served: bool = False) -> None:
        self._library, self._known = library, library.knowledge()
        self._causes = {each.id: each for each in library.causes()}
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_HERE / "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.globals |= {
            "catalog": library.catalog,
            "newest": library.newest_evidence,
            "stack_count": len(self._known.stacks),
            "is_served": is_served,
        }
        self.files = self._files(is_served)

    def _files(self, is_served: bool) -> dict[str, Render]:
        known, catalog = self._known, self._known.catalog
        files: dict[str, Render] = {
            "index.html": self._index,
            "errors.html": self._errors,
            "data.js": self._script_data,
            "data/answers.json": lambda: _json({"items": self._answers}),
            "data/breakages.json": lambda: _json({"items": known.breakages}),
            "data/stacks.json": lambda: _json({"items": listings.stacks(known)}),
            "data/results.zip": self._archive,
        }
        if is_served:
            files["paste.html"] = partial(self._page, "paste.html", "")
        files |= {each.name: each.read_bytes for each in (_HERE / "static").iterdir()}
        files |= {f"models/{each}.html": partial(self._model, each) for each in catalog.families}
        for pair in catalog.plans.frontiers.pairs:
            files[f"pairs/{'--'.join(pair.packages)}.html"] = partial(self._pair, pair)
        files |= {f"errors/{each}.html": partial(self._cause, each) for each in self._causes}
        files |= {f"stacks/{each}.html": partial(self._stack, each) for each in known.stacks}
        for model in listings.models(catalog):
            for task in (each for each in model.tasks if catalog.tasks[each].kinds):
                files[f"badges/{model.id}/{task}.json"] = partial(self._badge, model.id, task)
        return files

    def _page(self, template: str, root: str, **values: object) -> bytes:
        return self._templates.get_template(template).render(root=root, **values).encode()

    @cached_property
    def _answers(self) -> list[Resolution]:
        return table.answers(self._known)

    def _badge(self, model: str, task: str) -> bytes:
        (answer,) = (e for e in self._answers if (e.model, e.tasks) == (model, (task,)))
        return msgspec.json.encode(table.badge(answer))

    def _index(self) -> bytes:
        catalog = self._known.catalog
        tasks = [each for each in catalog.task_ids if catalog.tasks[each].kinds]
        rows = {(each.model, each.task): each for each in map(table.row, self._answers)}
        return self._page("index.html", "", tasks=tasks, rows=rows)

    def _titles(self, name: str) -> list[str]:
        """The errors by which people will look for it, the commonest first."""
        cause = self._causes[name]
        if cause.breakage:
            return [cause.breakage.error]
        return list(cause.errors) or [self._known.catalog.pitfalls[name].summary]

    def _summary(self, name: str) -> str:
        if breakage := self._causes[name].breakage:
            said = f"{breakage.summary}: " * (breakage.summary != breakage.error)
            return f"{said}{breakage.extent}"
        return self._known.catalog.pitfalls[name].summary

    def _errors(self) -> bytes:
        causes = sorted(self._causes.values(), key=lambda each: -len(each.stacks))
        listed = [(e, self._titles(e.id)[0], self._summary(e.id)) for e in causes]
        return self._page("errors.html", "", listed=listed)

    def _script_data(self) -> bytes:
        """A script, because a page that was opened from a folder may not fetch."""
        shown = ("verdict", "python", "install", "pins", "stack", "notes", "advice", "warnings")
        answers = {
            f"{each.model} {each.tasks[0]}": {
                key: getattr(each, key) for key in (*shown, "why_not_newer", "not_covered")
            }
            for each in self._answers
        }
        causes = [
            {
                "url": f"errors/{quote(each.id)}.html",
                "title": self._titles(each.id)[0],
                "summary": self._summary(each.id),
                "signatures": [
                    (" ".join(e.words), e.owner, e.is_commonplace) for e in each.signatures
                ],
            }
            for each in sorted(self._causes.values(), key=lambda each: -len(each.stacks))
        ]
        return (
            b"const MATRIX = "
            + msgspec.json.encode({"answers": answers, "causes": causes})
            + b";\n"
        )

    def _model(self, name: str) -> bytes:
        grid = grids.model_grid(self._known, self._known.catalog.probed_as(name))
        return self._page("model.html", "../", name=name, grid=grid)

    def _pair(self, pair: Pair) -> bytes:
        return self._page("pair.html", "../", pair=pair, grid=grids.pair_grid(self._known, pair))

    def _cause(self, name: str) -> bytes:
        known, cause = self._known, self._causes[name]
        stacks = [listings.stack_item(known, known.stacks[each]) for each in cause.stacks]
        return self._page(
            "cause.html",
            "../",
            cause=cause,
            titles=self._titles(name),
            summary=self._summary(name),
            facts=explain_breakage(known, cause.breakage).facts if cause.breakage else {},
            moves=[
                e for package, exits in cause.exits.items() for e in exits_in_words(package, exits)
            ],
            stacks=stacks,
        )

    def _stack(self, name: str) -> bytes:
        known, measured = self._known, self._known.stacks[name]
        breakages = [each for each in known.breakages if name in each.stacks]
        explained = explain_stack(known, measured)
        triggers = {probe for each in known.catalog.pitfalls.values() for probe in each.triggers}
        groups: dict[tuple[str, str, str], list[object]] = {}
        for each in explained.observations:
            seen, kind = each.observation, ""
            if seen.outcome != "pass" and seen.probe in triggers:
                kind = "pitfall"
            elif seen.outcome != "pass" and known.catalog.probes[seen.probe].hazard:
                kind = "hazard"
            key = (kind, "flaky" if each.flaky else seen.outcome, seen.error)
            groups.setdefault(key, []).append(seen)
        # Faults, then passes, then what fails only with some script or file.
        ordered = sorted(groups.items(), key=lambda item: (item[0][0], item[0][1] == "pass"))
        return self._page("stack.html", "../", stack=explained, groups=ordered, breakages=breakages)

    def _archive(self) -> bytes:
        """For `compat update`. Runs of somebody's own checkpoint stay out."""
        paths = {
            f"{folder}/{path.name}": path
            for store in self._library.stores
            for folder in ("runs", "releases")
            for path in envelope.files_in(store / folder)
        }
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, path in sorted(paths.items()):
                if not re.search(rb'"model":"' + OWN_PREFIX.encode(), data := path.read_bytes()):
                    archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        return content.getvalue()


def _json(document: object) -> bytes:
    return msgspec.json.encode(as_document(document))
