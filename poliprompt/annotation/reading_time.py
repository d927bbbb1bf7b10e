"""How long a variable's readers will take: `local/reader`, and models trained from it."""

from collections.abc import Iterator, Sequence
from math import ceil

from poliprompt.annotation.applicable import share_applicable
from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.local_fits import fit_readers
from poliprompt.classifiers.reader.entailment import Entailment
from poliprompt.classifiers.reader.features import read_together
from poliprompt.classifiers.reader.speed import seconds_to_read
from poliprompt.classifiers.reader.workload import Workload
from poliprompt.pool.sample import Sample, is_whole
from poliprompt.tasks.item import bodies


def reading_seconds(dry: Fitter, sample: Sample) -> float:
    if not (dry.models.reading and (texts := bodies(sample.texts))):
        return 0
    share, longest = share_applicable(dry.pool.applies), dict[object, float]()
    for model, claims, workload in _readings(dry, sample.texts, share):
        seconds = seconds_to_read(model, claims, workload, texts, sample.distinct, share)
        same = (model.key, *claims)  # such voters share their readings
        longest[same] = max(seconds, longest.get(same, 0))
    return sum(longest.values())


def _readings(
    dry: Fitter, texts: Sequence[str], share: float
) -> Iterator[tuple[Entailment, Sequence[str], Workload]]:
    fitted = fit_readers(dry)
    for reader in dry.models.readers:
        model = reader.model(texts, dry.state)
        if fit := fitted.get(reader.identity):  # its share stays as the data grows
            workload = Workload(fit.facts["share"], ())
        else:
            workload = reader.workload(
                model, texts[: ceil(share * len(texts))], (), is_whole(texts)
            )
        yield model, reader.hypotheses.sentences, workload
    for trained in dry.models.trained_readers:
        saved = trained.reading
        for claims in read_together(saved["hypotheses"], saved.get("together", False)):
            yield Entailment(saved["model"], saved["revision"]), claims, Workload(1, ())
