"""The manifest: what was asked, of which models, and how. Every result is told from it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pydantic
from pydantic import BaseModel, ConfigDict

from poliprompt.data.run_folder import RunFolder
from poliprompt.display import plain
from poliprompt.errors import InputError
from poliprompt.files import read_json, write_json
from poliprompt.runs.inputs import Inputs
from poliprompt.tasks.kind import kind_named

FORMAT = 2
CODEBOOK_FORMAT = 3  # it has one of format 2 for each of its `variables`


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class ModelFacts(_Part):
    """A model, and its share in these labels. `usd` is None if its price is not known."""

    model: str
    served: list[str] = []  # the names that the provider returned
    revision: str = ""  # on the hub
    usd: float | None = 0.0  # what its answers cost when they were first asked


class TrainingFacts(_Part):
    recipe: str
    texts: int  # those that shaped it, its thresholds included


class ReadingFacts(_Part):
    """Of `local/reader`."""

    model: str
    revision: str
    hypotheses: dict[str, list[str]]
    coded: int  # the texts that its head learnt from
    share: float  # of the texts that it was to read. Its student labelled the others


class VoterFacts(ModelFacts):
    """A model in one role: a vote, a vote's reasons, or the judge."""

    key: str  # of its answers in the record
    reads: list[str]
    local: bool
    sent: dict[str, Any] | None = None  # an LLM's temperature and effort, as its server took them
    refused: list[str] = []  # the parameters that its server did not take
    reads_languages: bool = False
    training: TrainingFacts | None = None  # of a model that `train` made
    reading: ReadingFacts | None = None
    embedded: float | None = None  # the share of texts that it was to embed, if not all
    asked: int = 0  # rows
    failed: int = 0


class RulesOrigin(ModelFacts):
    revised: bool = False  # by the model, after an objection
    edited: bool = False  # by a person


class Lessons(_Part):
    """The numbers of texts from which a plan's local classifier learnt."""

    coded: int  # by people
    labelled: int  # by models
    judge: str = ""  # the pilot's


class PoolFacts(_Part):
    size: int = 0
    selected: int = 0  # the texts in the sheet, of which a variable may have fewer
    chosen: dict[str, Any] | None = None  # `reducer`, `selector`, `embedder`; None if supplied


class DataFacts(_Part):
    rows: int
    digest: str  # of the texts
    ids: str = ""  # their digest


class Manifest(_Part):
    written: str
    versions: dict[str, str]
    task: dict[str, Any]  # the arguments of `Task`
    settings: dict[str, Any]
    inputs: Inputs  # what results check before they are shown
    engine: str = "local"
    data: DataFacts
    team: str  # see `label_files.labeller_keys`
    labels: str  # the digest of the labels file
    policy: dict[str, Any]
    columns: list[str]  # the voters that have a column in the labels
    voters: dict[str, VoterFacts]
    embedder: ModelFacts | None = None
    pool: PoolFacts = PoolFacts()
    lessons: dict[str, Lessons] = {}  # by voter
    rules: str = ""
    has_rules: bool = False  # also where a bundle withholds them
    rules_origin: RulesOrigin | None = None  # None if no model wrote them
    prompts: dict[str, str] = {}
    codebooks: dict[str, Any] = {}  # by sheet, those under which it was coded
    planned: bool = False  # a pilot chose the settings
    batched: bool = False
    estimate: dict[str, Any] | None = None  # the first one for these voters
    usd_before: float = 0.0  # what the folder had spent by that estimate
    summary: dict[str, Any]

    @classmethod
    def read(cls, output: Path, variable: str = "") -> Self | None:
        """None before the first run."""
        path = RunFolder(output, variable).manifest
        whole = read_json(path, CODEBOOK_FORMAT)
        if not (stored := whole.get("variables", {"": whole}).get(variable)):
            return None
        try:
            if "inputs" not in stored:
                from poliprompt.runs.migration import from_format_1

                stored = from_format_1(stored, output)
            return cls.model_validate(stored)
        except (KeyError, pydantic.ValidationError):
            raise InputError(
                f"{path} is damaged. Restore it, or delete it and run again."
            ) from None

    def write(self, output: Path, variable: str = "") -> None:
        """The file's other variables stay as they are."""
        whole = RunFolder(output).plain_manifest()
        others = {name: Manifest(**one) for name, one in whole.pop("variables", {}).items()}
        write_manifests(output, others | {variable: self}, **(whole if others else {}))

    @property
    def item(self) -> str:
        """What got a label, such as "text" or "pair"."""
        return kind_named(self.task["type"]).item

    @property
    def sources(self) -> list[ModelFacts]:
        """Each model that these labels rest on."""
        return [*filter(None, [self.embedder, self.rules_origin]), *self.voters.values()]

    @property
    def usd(self) -> float | None:
        """The cost of these labels alone, also where the cache gave their answers."""
        return usd_of([self])


def usd_of(manifests: Sequence[Manifest]) -> float | None:
    """The cost of several variables' labels. They share their embeddings."""
    embedders = {one.embedder.model: one.embedder for one in manifests if one.embedder}
    own = [source for one in manifests for source in one.sources if source is not one.embedder]
    costs = [source.usd for source in (*embedders.values(), *own)]
    return None if None in costs else sum(filter(None, costs))


def write_manifests(output: Path, manifests: Mapping[str, Manifest], **whole: Any) -> None:
    """One file for all variables, which begins with what is said of the `whole` codebook."""
    path = RunFolder(output).manifest
    stored = {name: manifest.model_dump(mode="json") for name, manifest in manifests.items()}
    if "" in stored:
        write_json(path, stored[""], FORMAT)
    else:
        write_json(path, plain(whole) | {"variables": stored}, CODEBOOK_FORMAT)


def variables_in(output: Path) -> list[str]:
    """Those that the last run labelled."""
    whole = RunFolder(output).plain_manifest()
    return list(whole.get("variables", [""])) if whole else []
