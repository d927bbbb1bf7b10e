"""A run file as an object: it reads the data and the pool's sheet for an `Annotator`."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from poliprompt.annotation.estimate import Estimate
from poliprompt.annotation.summary import Summary
from poliprompt.annotation.variable_fit import VariableFit
from poliprompt.annotation.wanted import Wanted
from poliprompt.data.corpus import check_wording
from poliprompt.data.sheets import Sheet
from poliprompt.errors import InputError, missing_extra, name_run_file
from poliprompt.runs.annotator import Annotator
from poliprompt.runs.corpus_scan import CorpusScan
from poliprompt.runs.data_facts import data_stamp, remember_data
from poliprompt.runs.inherited_rules import inherit_rules
from poliprompt.runs.inputs import Inputs, model_inputs
from poliprompt.runs.labelling import Labelling
from poliprompt.runs.own_files import require_old_names
from poliprompt.runs.pool import RunPool
from poliprompt.runs.settings import RunSettings
from poliprompt.runs.stored_study import StoredStudy
from poliprompt.runs.study import Study
from poliprompt.tables import refuse_input


class Run(Study):
    """A run file and its output folder. Each method does the stages that are not done yet.

    In place of a run file, `path` may be an `Annotator` that has an `output`, or that folder.
    """

    def __init__(self, path: str | Path | Annotator) -> None:
        self._annotator: Annotator | None = None
        self._models: list[Inputs] | None = None  # as they were when this run opened them
        if isinstance(path, Annotator):
            self._annotator, stored = path, path.stored
        else:
            stored = StoredStudy.at(Path(path))
        if stored:
            super().__init__(stored.run_settings(), stored.path)
        elif isinstance(path, Annotator):
            raise InputError(
                "This needs the annotator's own folder: Annotator(..., output=FOLDER)."
            )
        else:
            super().__init__(RunSettings.of_file(Path(path)), Path(path))
        name_run_file(self.path)
        for view in self.variables:
            require_old_names(view)

    @property
    def annotator(self) -> Annotator:
        """It does the work, for all variables."""
        whole = self.whole
        if not whole._annotator:
            whole._annotator = Annotator.of(self.codebook, whole.settings)
            whole._models = whole._model_inputs()
        return whole._annotator

    @property
    def fitting(self) -> VariableFit:
        """This variable's models, and what they have learnt."""
        return self.annotator.coordinator.fits[self.task.name]

    def read_pool(self) -> RunPool:
        return RunPool(self, self.annotator.coordinator)

    def select_pool(
        self, more: int | None = None, label: str | None = None, variable: str | None = None
    ) -> Sheet:
        """Write the pool's sheet, or grow it to `pool.size`.

        `more` adds as many of the texts that teach most, or of those likeliest to have `label`.
        """
        wanted = Wanted.given(self.codebook, more, variable or self.name, label)
        with self.prepared() as (pool, scan):
            if not pool.size:
                raise InputError("This run selects no pool: see pool.size, pool.path and voters.")
            if wanted:
                pool.grow(scan, wanted)
            return pool.sheet

    def rules(
        self, objection: str | None = None, variable: str | None = None
    ) -> str | dict[str, str]:
        """Write the rules if they are not written, and revise them if there is an objection.

        With `variables`, and none of them named, it gives each one's rules by its name.
        """
        run = self.variable(variable) if variable or objection else self
        views = [view for view in run.variables if view.fitting.models.rule_writer]
        if not views:
            raise InputError("Only LLMs write and read rules. Name one under voters or judge.")
        with self.prepared() as (pool, scan):
            self.annotator.coordinator.learn_from(pool.all_coded(views), scan.sample.texts)
            if objection:
                return run.fitting.revise_rules(objection)
            rules = {view.name: view.fitting.fitter.write_rules() for view in views}
        return rules.get(run.name, rules)

    def renew_prompts(self, undo: bool = False) -> bool:
        """Take the newest prompts in place of those that the folder began with, or `undo` that.

        Answers are bought again wherever the wording differs. Returns whether it changed.
        """
        return self.annotator.renew_prompts(undo)

    def abandon_batches(self) -> int:
        """Give up the batches that cannot be collected, so that their rows are asked again."""
        return self.annotator.abandon_batches()

    def estimate(self) -> Estimate:
        """What the rest of the run would cost. Sends nothing, and writes nothing."""
        self._forget_changed_models()
        coordinator, pool = self.annotator.coordinator, self.read_pool()
        scan = self._scan(pool)
        texts = list(pool.texts.values())
        selected = len(texts) >= min(pool.size, scan.sample.distinct)
        coded = pool.coded_so_far(selected)
        coordinator.learn_from(coded, scan.sample.texts)
        typical = [*texts, *scan.sample.texts][: pool.size]
        uncoded = {name: typical for name in self.codebook if name not in coded}
        return coordinator.estimate(scan.sample, scan.rows, uncoded)

    def run(self) -> Summary:
        """Label every row. The labels file is written also if the run stops early."""
        if self.settings.replay:
            from poliprompt.runs.replay import replay

            return replay(self.whole)
        self._forget_changed_models()
        if self.settings.engine.name == "ray" and not find_spec("ray"):
            raise missing_extra("engine: ray", "ray")
        stamp = data_stamp(self)
        with self.prepared() as (pool, scan):
            remember_data(self, stamp, scan)
            return Labelling(self.whole, self.annotator.coordinator, scan).run(pool.all_coded)

    @contextmanager
    def prepared(self, extra_budget: float | None = None) -> Iterator[tuple[RunPool, CorpusScan]]:
        """Hold the output folder, with the data scanned and the pool selected."""
        data = [self.settings.data.path]
        for view in self.whole.variables:
            rules = view.fitting.models.rule_writer and view.folder.rules
            for file in filter(None, [*view.outputs.tables, view.folder.pool, rules]):
                refuse_input(file, data, "Give the run another output folder.")
        with self.annotator.coordinator.open(extra_budget):
            pool = self.read_pool()
            scan = self._scan(pool)
            scan.results.fix_items()
            pool.select(scan)
            inherit_rules(self.whole)
            yield pool, scan

    def _scan(self, pool: RunPool) -> CorpusScan:
        name_run_file(self.path)
        if self.settings.replay:
            raise InputError(
                f"{self.path} only replays recorded answers. Remove `replay` to ask models again."
            )
        check_wording(self.settings.data, self.codebook.values())
        watched = pool.watched()
        scan = CorpusScan(self.whole, watched)
        if not scan.rows:
            raise InputError(f"{self.settings.data.path} holds no rows.")
        pool.report_strays(scan, watched)
        scan.gold.report()
        return scan

    def _model_inputs(self) -> list[Inputs]:
        return [model_inputs(view.settings) for view in self.whole.variables]

    def _forget_changed_models(self) -> None:
        """In a notebook, one object may outlive a model's files."""
        if self.whole._models not in (None, self._model_inputs()):
            self.whole._annotator = None
