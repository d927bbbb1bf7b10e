"""The `reader` recipe: `head`, with what an entailment model reads as further features."""

from dataclasses import replace
from functools import partial

from poliprompt.classifiers.reader.entailment import Entailment, model_for
from poliprompt.classifiers.reader.features import ReadingFeatures
from poliprompt.classifiers.reader.hypotheses import Hypotheses
from poliprompt.classifiers.reader.listing import Listing
from poliprompt.progress import note
from poliprompt.training.fitting import Candidate, TrainingJob
from poliprompt.training.linear import fit_head
from poliprompt.training.recipes import ReaderHead


def fit_reader_head(recipe: ReaderHead, job: TrainingJob) -> list[Candidate]:
    model = Entailment(recipe.model or model_for(job.foreign))
    hypotheses = Hypotheses.of(job.task, recipe.hypotheses)
    note(str(Listing(job.task.name, hypotheses.of_label)))
    widened = partial(ReadingFeatures.fit, model, hypotheses.sentences, texts=job.train.texts)
    trials, scorer = fit_head(recipe, job, widened)
    assert isinstance(scorer.embedder, ReadingFeatures)
    job.model_folder.mkdir(parents=True, exist_ok=True)
    scorer.save(job.model_folder)
    needs, used = {"reading": scorer.embedder.save(job.model_folder)}, {"model": model.source}
    return [replace(one, settings=used | one.settings, needs=needs | one.needs) for one in trials]
