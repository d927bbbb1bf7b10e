"""Labels a study's data into its output folder, and says in the manifest how."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from poliprompt.annotation.codebook_summary import summary_of
from poliprompt.annotation.coordinator import Coordinator, Write
from poliprompt.annotation.estimate import Estimate
from poliprompt.annotation.fitted import Pool
from poliprompt.annotation.summary import Summary
from poliprompt.data.corpus import read_corpus
from poliprompt.data.quotes_table import quoted_variables
from poliprompt.data.sheets import Sheet
from poliprompt.embeddings.hosted import HostedEmbedder
from poliprompt.errors import Incomplete, InputError, PoliPromptError
from poliprompt.progress import note
from poliprompt.runs.changes import changes_since, code_inputs, codes_of, method_inputs
from poliprompt.runs.corpus_scan import CorpusScan
from poliprompt.runs.inputs import Inputs
from poliprompt.runs.label_files import labeller_keys, writing_labels
from poliprompt.runs.manifest import Manifest, variables_in, write_manifests
from poliprompt.runs.provenance import continued, method_facts
from poliprompt.runs.quotes_file import check_quotes_file
from poliprompt.runs.study import Study
from poliprompt.voting.base import Labeller
from poliprompt.voting.pipeline import briefing_of
from poliprompt.voting.student import STUDENT

Labellers = Mapping[str, Labeller]  # by variable


class Labelling:
    """One call, while the coordinator holds the folder. `also` is passed each chunk's labels."""

    def __init__(
        self, study: Study, coordinator: Coordinator, scan: CorpusScan, also: Write | None = None
    ) -> None:
        self._study, self._coordinator, self._scan, self._also = study, coordinator, scan, also
        self._views = {view.name: view for view in study.variables}
        # People may code on meanwhile.
        self._coded = {n: code_inputs(view.settings, view.task) for n, view in self._views.items()}

    def run(self, pools: Callable[[], Mapping[str, Pool]]) -> Summary:
        """A variable that `pools` leaves out keeps what it has learnt."""
        self._coordinator.refresh(self._scan.sample.texts)
        return self._scan.results.finish(self._label_items(pools), self._coordinator.embed)

    def _label_items(self, pools: Callable[[], Mapping[str, Pool]]) -> Summary:
        """The labels file is written also if the work stops early."""
        coordinator, scan = self._coordinator, self._scan
        labellers = estimate = None
        check_quotes_file(self._study)
        try:
            coordinator.learn_from(pools(), scan.sample.texts)
            coordinator.collect_batches()
            if not self._also and (repeated := self._repeated()):
                return repeated
            estimate = coordinator.approve(scan.sample, scan.rows)
            labellers = self._labellers()
            if self._study.settings.engine.name == "ray":
                _ = self._inputs  # before the long wait
                self._fill_record(labellers)
            return self._label(labellers, estimate)
        except (PoliPromptError, KeyboardInterrupt) as stop:
            coordinator.dispatcher.close()
            if labellers:
                self._label(labellers, estimate, recall=True)
            elif isinstance(stop, Incomplete) and not self._study.outputs.labels.exists():
                idle = {name: fit.idle_labeller() for name, fit in coordinator.fits.items()}
                self._label(idle, estimate, recall=True)
            raise

    def _labellers(self) -> Labellers:
        fitted = self._coordinator.fit()
        return {name: with_human_codes(fitted[name], view) for name, view in self._views.items()}

    @cached_property
    def _inputs(self) -> dict[str, Inputs]:
        """Read once in a run, so that an edit while it lasts is not taken for a part of it."""
        return {
            name: method_inputs(view.settings, view.task) | self._coded[name]
            for name, view in self._views.items()
        }

    def _fill_record(self, labellers: Labellers) -> None:
        from poliprompt.runs.on_ray.cluster import fill_record

        for name, labeller in labellers.items():
            fit = self._coordinator.fits[name]
            kinds = set(fit.models.local_kinds) - {"lexical"}
            embeds = (
                briefing_of(labeller) or kinds or fit.models.readers or STUDENT in labeller.voters
            )
            if embeds and isinstance(fit.fitter.embedder, HostedEmbedder):
                note(
                    "A hosted embedder is paid for, so this run stays in one process, without Ray."
                )
                return
        settings, record = self._study.settings, self._coordinator.dispatcher.record
        read = partial(read_corpus, settings.data, self._study.variables[0].task)
        fill_record(settings.engine, [*labellers.values()], read, self._scan.chunks, record)

    def _label(
        self, labellers: Labellers, estimate: Estimate | None, recall: bool = False
    ) -> Summary:
        study, coordinator, scan = self._study, self._coordinator, self._scan
        inputs, keys = self._inputs, labeller_keys(labellers)
        with writing_labels(study, labellers, self._also) as write:
            summaries = coordinator.label(
                scan.results.chunks(), labellers, scan.rows, write, recall
            )
        pending = not recall and any(one.sources["pending"] for one in summaries.values())
        stopped = coordinator.why_pending(scan.sample, scan.rows) if pending else ""
        manifests, labels = {}, study.outputs.labels_digest()
        for name, view in self._views.items():
            summary = summaries[name]
            summary.estimate, summary.path = estimate, str(study.outputs.labels)
            summary.stopped = stopped or summary.stopped
            manifest = Manifest(
                **method_facts(view.settings, coordinator.fits[name], labellers[name], summary),
                settings=view.stored_settings(),
                inputs=inputs[name],
                planned=bool(view.settings.planned_in),
                codebooks=view.codebooks(),
                engine=view.settings.engine.name,
                data=scan.facts,
                team=keys[name],
                labels=labels,
            )
            manifests[name] = continued(manifest, Manifest.read(study.output, name))
        whole = summary_of(summaries)
        write_manifests(
            study.output,
            manifests,
            settings=study.stored_settings(),
            labels=labels,
            summary=whole.to_dict(),
        )
        return whole

    def _repeated(self) -> Summary | None:
        """A finished run is kept, or rebuilt from its record. One with failed votes goes on."""
        study, before = self._study, {}
        for name, view in self._views.items():
            manifest = Manifest.read(study.output, name)
            if not (manifest and self._still_stands(manifest, view)):
                return None
            before[name] = manifest
        keys = labeller_keys(labellers := self._labellers())
        if any(manifest.team != keys[name] for name, manifest in before.items()):
            return None
        if variables_in(study.output) == list(before) and all(map(self._is_kept, before.items())):
            path = str(study.outputs.labels)
            kept = [
                Summary.of_counts(study.codebook[n], m.summary, path) for n, m in before.items()
            ]
            return summary_of({one.task.name: self._coordinator.accounted(one) for one in kept})
        summary = self._label(labellers, None, recall=True)
        return summary if summary.complete and not summary.tally.failed else None

    def _still_stands(self, manifest: Manifest, view: Study) -> bool:
        return (
            manifest.summary["complete"]
            and not any(voter.failed for voter in manifest.voters.values())
            and manifest.data.digest == self._scan.digest
            and not changes_since(manifest, view.settings, view.task)
        )

    def _is_kept(self, variable: tuple[str, Manifest]) -> bool:
        """Whether its files need no writing. Those of an old manifest, which has gaps, do."""
        name, manifest = variable
        return (
            manifest.inputs == self._inputs[name]
            and manifest.settings == self._views[name].stored_settings()
            and manifest.data.ids == self._scan.ids_digest
            and self._views[name].outputs.intact(manifest)
            and not quoted_variables(self._views[name].task)  # a space may have moved the offsets
        )


def with_human_codes(labeller: Labeller, view: Study) -> Labeller:
    """With the codes of the sheets other than the pool as final labels."""
    given = [Path(name) for name in view.settings.human]
    for path in given:
        if not Sheet(path, view.task).path.exists():
            raise InputError(f"human: there is no file {path}.")
    # The given codes may have chosen the plan, so they count as seen.
    seen = labeller.seen.union(codes_of(given, view.settings, view.task))
    return replace(labeller, human={**labeller.human, **view.later_codes()}, seen=seen)
