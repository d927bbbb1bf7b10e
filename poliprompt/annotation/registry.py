"""The models that the settings name, checked before any work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from poliprompt.annotation.pool_reader import NamedReader
from poliprompt.annotation.settings import MethodSettings, VoterSettings
from poliprompt.classifiers.local.targets import target_of
from poliprompt.classifiers.trained import TrainedClassifier
from poliprompt.errors import InputError, suggest
from poliprompt.llm.costs import Costs
from poliprompt.llm.model import ChatModel, Model, ModelSettings
from poliprompt.model_names import READER, ModelName
from poliprompt.tasks.task import Task
from poliprompt.voting.base import JUDGE
from poliprompt.voting.local import Judge
from poliprompt.voting.table import FIXED_COLUMNS

LOCAL_NAMES = ("local/embedding", "local/lexical", "local/combined", READER)
NO_JUDGE = ("none", "null", "false", "no", "~", "")


@dataclass(frozen=True)
class PoolFitted:
    """A classifier that exists only once the pool is coded."""

    name: str
    read: float | None = None

    @property
    def kind(self) -> str:
        return self.name.removeprefix("local/")


class NamedModels:
    """Each member is a `Model`, a `PoolFitted`, a `NamedReader`, a `Classifier` or a `Judge`."""

    def __init__(
        self, task: Task, settings: MethodSettings, made: dict[int, Model] | None = None
    ) -> None:
        """Variables that share `made` share each LLM whose settings they share."""
        self._task, self._settings = task, settings
        self._made = {} if made is None else made
        self.costs = Costs(settings.costs)
        self.voters: dict[str, Any] = {}
        self._add_voters(settings.voters)
        self.judge = self._judge()
        self.members = self.voters | ({JUDGE: self.judge} if self.judge else {})
        self.llms = [member for member in self.members.values() if isinstance(member, Model)]
        fitted = [member for member in self.members.values() if isinstance(member, PoolFitted)]
        self.local_kinds = sorted({member.kind for member in fitted})
        self.read = max((member.read for member in fitted if member.read), default=None)
        self.readers = [one for one in self.members.values() if isinstance(one, NamedReader)]
        self.trained_readers = [
            one
            for one in self.members.values()
            if isinstance(one, TrainedClassifier) and one.reading
        ]
        self.reading = [one.name for one in self.readers] + [t.name for t in self.trained_readers]
        if fitted and settings.pool.size == 0 and not settings.pool.path:
            raise InputError(
                f"{fitted[0].name} learns from the pool, so pool.size cannot be 0. "
                "For zero-shot labels, name an LLM or local/reader under voters."
            )
        self.rule_writer = self._rule_writer()

    @property
    def uses_pool(self) -> bool:
        return bool(self.llms) or self.fits_on_pool

    @property
    def fits_on_pool(self) -> bool:
        return bool(self.local_kinds) or any(reader.learns for reader in self.readers)

    @property
    def are_the_default(self) -> bool:
        """The three local classifiers, and nothing else."""
        return len(self.members) == 3 == len(self.local_kinds)

    @property
    def trained_on(self) -> frozenset[str]:
        """The keys of texts whose labels a trained member saw, and which would flatter it."""
        return frozenset().union(*(getattr(one, "seen", ()) for one in self.members.values()))

    def model(self, settings: ModelSettings) -> Model:
        if id(settings) not in self._made:
            self._made[id(settings)] = Model(settings, self.costs, self._settings.concurrency)
        return self._made[id(settings)]

    def _add_voters(self, voters: Sequence[VoterSettings]) -> None:
        taken = {
            *FIXED_COLUMNS,
            JUDGE,
            "key",
            "seen",
            "model_source",
            *(f"p_{x}" for x in self._task.labels),
        }
        identities = set()
        for settings in voters:
            member = self._member(settings)
            own = not isinstance(settings.model, str)
            identity = getattr(member, "identity", None) or (own and id(settings.model))
            identity = identity or settings.model_dump_json(exclude={"name"})
            if identity in identities:
                raise InputError(
                    f"The voter {member.name} is listed twice, and would always agree with "
                    "itself. Use two models, or give one of them another temperature."
                )
            identities.add(identity)
            name = wanted = settings.name or member.name
            for number in range(2, len(voters) + 2):
                name = f"{wanted} ({number})" if name in taken else name
            taken.add(name)
            self.voters[name] = member

    def _judge(self) -> Any:
        given = self._settings.judge
        if given is None:
            llm = any(isinstance(voter, Model) for voter in self.voters.values())
            local = gets_local_judge(self._settings, llm)
            return self._member(VoterSettings.parse("local/combined")) if local else None
        if isinstance(given.model, str) and given.model.lower() in NO_JUDGE:
            return None
        return given.model if isinstance(given.model, Judge) else self._member(given)

    def _rule_writer(self) -> Any:
        rules = self._settings.rules
        if not rules.enabled or not self.llms:
            return None
        if rules.model:
            return (
                rules.model.model
                if hasattr(rules.model.model, "write")
                else self.model(rules.model)
            )
        return self.judge if isinstance(self.judge, Model) else self.llms[0]

    def _member(self, settings: VoterSettings) -> Any:
        given, task = settings.model, self._task
        _check_keys_apply(settings)
        if isinstance(given, ChatModel):
            return self.model(settings)
        if not isinstance(given, str):
            from poliprompt.classifiers.custom import CustomClassifier

            return CustomClassifier(task, given, settings.labels)
        family, source = ModelName.of(given)
        if family in ("trained", "hf", READER):
            _ = task.classes  # refuses a kind before a download
        if family == READER:
            return NamedReader(task, settings)
        if family == "local":
            if given not in LOCAL_NAMES:
                raise InputError(f"Unknown voter {given!r}. {suggest(given, LOCAL_NAMES)}")
            if settings.read and given != "local/combined":
                raise InputError(f"read does not apply to {given}. Give it to local/combined.")
            target_of(task)  # refuses a kind before anyone codes a pool for it
            return PoolFitted(given, settings.read)
        if family == "keywords/epu":
            from poliprompt.classifiers.keywords import KeywordRule

            return KeywordRule(task, settings.terms, settings.language)
        if family == "keywords":
            from poliprompt.classifiers.dictionary import KeywordDictionary

            return KeywordDictionary(task, given, settings.terms, settings.labels, settings.default)
        if family == "trained":
            return TrainedClassifier(
                task, source, settings.labels, settings.threshold, settings.folder, settings.exact
            )
        if family == "hf":
            from poliprompt.classifiers.likelihood import LikelihoodClassifier

            return LikelihoodClassifier(task, source, folder=settings.folder)
        return self.model(settings)


def gets_local_judge(settings: MethodSettings, has_llm: bool) -> bool:
    """Whether `local/combined` is the judge although the settings name none."""
    voters, pool = settings.voters, settings.pool
    if "judge" in settings.model_fields_set or has_llm or not (pool.size or pool.path):
        return False
    return len(voters) > 1 and all(ModelName.of(one.model).family != "hf" for one in voters)


def _check_keys_apply(settings: VoterSettings) -> None:
    """A setting that its model ignores would mislead."""
    given = settings.model
    applies = ModelName.of(given).voter_settings
    if applies is None or isinstance(given, ChatModel):
        applies = frozenset(ModelSettings.model_fields)
    for key in settings.model_fields_set - applies - {"model", "name", "folder"}:
        raise InputError(f"{key} does not apply to the model {given}.")
