"""The best stack for each model and task."""

from functools import cache
from typing import NamedTuple

from hf_compat.answers import Resolution
from hf_compat.catalog.checklist import applies
from hf_compat.snapshot.evidence import Evidence
from hf_compat.web.site.cells import State
from hf_compat.web.site.survey import Proofs, Survey


class Headline(NamedTuple):
    state: State
    text: str


class Overview:
    def __init__(self, known: Evidence) -> None:
        self._known, self._proofs, catalog = known, Proofs(), known.catalog
        self.tasks = [each for each in catalog.task_ids if catalog.tasks[each].kinds]
        self.tasks.sort(key=lambda each: "text" not in catalog.tasks[each].kinds)
        self._families = set(catalog.families)
        self.survey, self.resolution = cache(self._survey), cache(self._resolution)

    def surveys(self, model: str) -> dict[str, Survey]:
        tasks = (each for each in self.tasks if applies(self._known.catalog, model, each))
        return {task: self.survey(model, (task,)) for task in tasks}

    def answered(self, model: str) -> list[str]:
        """The tasks whose whole answer is published. Composing pins for all would take minutes."""
        surveys = self.surveys(model).items()
        return [task for task, each in surveys if each.passes or model in self._families]

    def headlines(self, model: str) -> dict[str, Headline]:
        return {task: self._headline(each) for task, each in self.surveys(model).items()}

    def _headline(self, survey: Survey) -> Headline:
        if judgement := survey.passed({}):
            version = judgement.setup.versions[self._known.catalog.dependencies.leader]
            if judgement.verdict == "verified":
                return Headline("passed", version)
            return Headline("stand-in", f"≈ {version}")
        return Headline("failed", "broken") if survey.proof({}) else Headline("untested", "?")

    def _survey(self, model: str, tasks: tuple[str, ...]) -> Survey:
        return Survey(self._known, model, tasks, self._proofs)

    def _resolution(self, model: str, task: str) -> Resolution:
        return self.survey(model, (task,)).resolution()
