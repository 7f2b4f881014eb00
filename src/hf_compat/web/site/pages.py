"""Every file of the site, each rendered only when it is asked for."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path

import msgspec

from hf_compat.answers import Resolution, StackItem, as_document
from hf_compat.catalog.checklist import applies
from hf_compat.catalog.plans import Pair
from hf_compat.commands.browse import between, listings, table
from hf_compat.commands.browse.explain import explain_breakage, explain_stack
from hf_compat.index.lookup import Index
from hf_compat.inputs.questions import parse_holds
from hf_compat.question.options import several
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.web.site import stacks
from hf_compat.web.site.archive import archive
from hf_compat.web.site.cells import Explainer
from hf_compat.web.site.error_keys import error_keys
from hf_compat.web.site.errors import Errors
from hf_compat.web.site.model_grid import model_grid
from hf_compat.web.site.overview import Overview
from hf_compat.web.site.pair_grid import PairGrid
from hf_compat.web.site.rendering import as_script, render
from hf_compat.web.site.settings import load_settings
from hf_compat.web.site.symbols import SHARDS, Shards

_STATIC = Path(__file__).with_name("static")
_STACKS_SHOWN = 20
Render = Callable[[], bytes]


class Site:
    def __init__(self, library: ResultStore, is_served: bool = False, index: Index | None = None):
        self._library, self._known, self._is_served = library, library.evidence(), is_served
        self._index, self._settings = index or Index(), load_settings()
        self._overview = Overview(self._known)
        self.errors = Errors(library, self._index, self._settings.messages)
        self._explainer = Explainer(self._known, self.errors)
        self._shards = Shards(self._index, self._settings.symbols)
        self._shared = {
            "catalog": library.catalog,
            "settings": self._settings,
            "newest": library.newest_evidence,
            "stack_count": len(self._known.stacks),
            "is_served": is_served,
            "link": self.errors.link,
        }

    @cached_property
    def files(self) -> dict[str, Render]:
        known, catalog, errors = self._known, self._known.catalog, self.errors
        scripts: dict[str, Callable[[], object]] = {"data.js": self._error_keys}
        scripts["symbols/releases.js"] = self._releases
        scripts |= {f"symbols/{e}.js": partial(self._shards.__getitem__, e) for e in SHARDS}
        scripts |= {f"answers/{each}.js": partial(self._answers, each) for each in catalog.models}
        if not self._is_served:
            scripts |= {f"changes/{e}.js": partial(self._changes, e) for e in self._compared}
        files: dict[str, Render] = {
            "changes.html": lambda: self._page("changes.html", releases=self._compared),
            "index.html": self._first_page,
            "errors.html": lambda: self._page("errors.html", groups=errors.grouped()),
            "symbols.html": partial(self._page, "symbols.html"),
            "404.html": partial(self.missing, ""),
            "data/answers.json": self._all_answers,
            "data/breakages.json": lambda: _json({"items": known.breakages}),
            "data/stacks.json": lambda: _json({"items": listings.stacks(known)}),
            "data/results.zip": partial(archive, self._library.stores, self._index.folder),
        }
        if self._is_served:
            files["paste.html"] = partial(self._page, "paste.html")
        files |= {each.name: each.read_bytes for each in _STATIC.iterdir()}
        files |= {name: partial(_script, name, make) for name, make in scripts.items()}
        files |= {f"models/{each}.html": partial(self._model, each) for each in catalog.models}
        for pair in catalog.plans.frontiers.pairs:
            files[f"pairs/{'--'.join(pair.packages)}.html"] = partial(self._pair, pair)
        files |= {f"errors/{each}.html": partial(self._cause, each) for each in errors.ids}
        files |= {f"stacks/{each}.html": partial(self._stack, each) for each in known.stacks}
        for model in catalog.models:
            for task in self._overview.answered(model):
                files[f"badges/{model}/{task}.json"] = partial(self._badge, model, task)
        return files

    def part(self, name: str, **values: object) -> str:
        """An answer, for a page at the site's root to show."""
        return render(f"answers/{name}.html", root="", **self._shared, **values)

    def nearest_pass(self, answer: Resolution, holds: str | Iterable[str]) -> StackItem | None:
        """The verified stack whose releases are nearest to those that were to be kept."""
        known, catalog = self._known, self._known.catalog
        if answer.model not in catalog.models or not all(
            applies(catalog, answer.model, e) for e in answer.tasks
        ):
            return None
        kept = parse_holds(several(holds), catalog, self._library.locked_packages)
        found = self._overview.survey(answer.model, answer.tasks).nearest(kept) if kept else None
        return listings.stack_item(known, found) if found else None

    @cached_property
    def _compared(self) -> dict[str, list[str]]:
        """Newest first. A static site has only the release that began each half of a year."""
        found = {}
        for package in self._settings.symbols.packages:
            days = self._index.manifest.packages[package].releases
            halves = {(day[:4], day[5:7] > "06"): e for e, day in reversed(days.items())}
            chosen = {*halves.values(), list(days)[-1]}
            found[package] = [e for e in reversed(days) if self._is_served or e in chosen]
        return found

    def _changes(self, package: str) -> dict[str, str]:
        newest, *older = self._compared[package]
        changes = {e: between.changes(self._index, package, e, newest)._asdict() for e in older}
        return {f"{e}..{newest}": self.part("changes", answer=changes[e]) for e in older}

    def missing(self, path: str) -> bytes:
        return self._page("404.html", "../" * path.count("/"))

    def _page(self, template: str, root: str = "", **values: object) -> bytes:
        return render(template, root=root, **self._shared, **values).encode()

    def _first_page(self) -> bytes:
        rows = {each: self._overview.headlines(each) for each in self._known.catalog.models}
        return self._page("index.html", tasks=self._overview.tasks, rows=rows)

    def _answers(self, model: str) -> dict[str, str]:
        overview, answered = self._overview, self._overview.answered(model)
        return {
            task: self.part("resolution", answer=overview.resolution(model, task))
            if task in answered
            else self.part("no_pass", model=model, task=task, proof=survey.proof({}))
            for task, survey in overview.surveys(model).items()
        }

    def _all_answers(self) -> bytes:
        overview, models = self._overview, self._known.catalog.models
        asked = ((model, task) for model in models for task in overview.answered(model))
        return _json({"items": [overview.resolution(*each) for each in asked]})

    def _badge(self, model: str, task: str) -> bytes:
        return msgspec.json.encode(table.badge(self._overview.resolution(model, task)))

    def _error_keys(self) -> object:
        return error_keys(self.errors, lambda match: self.part("match", match=match))

    def _releases(self) -> object:
        releases = {each: self._index.releases(each) for each in self._index.manifest.packages}
        carried = self._settings.symbols.packages
        return {"roots": self._index.roots, "releases": releases, "carried": carried}

    def _model(self, name: str) -> bytes:
        surveys, grid = self._overview.surveys(name), None
        if self._known.catalog.probed_as(name) in self._library.models:
            grid = model_grid(surveys, self._explainer, self._is_served)
        return self._page("model.html", "../", name=name, tasks=list(surveys), grid=grid)

    def _pair(self, pair: Pair) -> bytes:
        made = PairGrid(self._known, pair, self._overview.survey, self._explainer, self._is_served)
        return self._page("pair.html", "../", pair=pair, tasks=made.tasks, grid=made.grid())

    def _cause(self, name: str) -> bytes:
        known, entry = self._known, self.errors.entry(name)
        seen = [known.stacks[each] for each in entry.match.stacks[:_STACKS_SHOWN]]
        return self._page(
            "cause.html",
            "../",
            entry=entry,
            facts=explain_breakage(known, entry.rule).facts if entry.rule else {},
            strips=list(self.errors.strips(entry.rule)) if entry.rule and not entry.further else [],
            siblings=self.errors.siblings(name),
            stacks=[listings.stack_item(known, each) for each in seen],
        )

    def _stack(self, name: str) -> bytes:
        stack = explain_stack(self._known, self._known.stacks[name])
        groups = stacks.grouped(self._known.catalog, stack)
        rules = self._rules_by_stack.get(name, ())
        return self._page("stack.html", "../", stack=stack, groups=groups, rules=rules)

    @cached_property
    def _rules_by_stack(self) -> dict[str, list[object]]:
        found: dict[str, list[object]] = {}
        for rule in self._known.breakages:
            for each in rule.stacks:
                found.setdefault(each, []).append(rule)
        return found


def _script(name: str, make: Callable[[], object]) -> bytes:
    return as_script(name, make())


def _json(document: object) -> bytes:
    return msgspec.json.encode(as_document(document))
