"""The run file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from poliprompt.annotation.settings import MethodSettings, OwnMethod, moved_to_variables
from poliprompt.data.run_folder import RunFolder
from poliprompt.errors import InputError, some
from poliprompt.runs.on_ray.settings import EngineSettings
from poliprompt.settings import DataSettings, GoldSource, Location, OneOrMore, TaskSettings
from poliprompt.tasks.codebook import Codebook
from poliprompt.tasks.kind import Kind, kind_named


class VariableSettings(OwnMethod, TaskSettings):
    gold: Annotated[list[GoldSource], OneOrMore] = []
    """Its columns of human labels. `data.gold: {NAME: ...}` says the same."""


class RunSettings(MethodSettings):
    data: DataSettings
    """The texts."""
    task: TaskSettings | None = None
    """The question and its labels."""
    variables: Mapping[str, VariableSettings] = {}
    """In place of `task`: several questions, each under its name."""
    human: Annotated[list[Location], OneOrMore] = []
    """More coding sheets. Their codes become `human` rows, reach no model, and are not scored."""
    codes: Location | None = None
    """Another run file on the same texts, whose pool, audit and other sheets this one shares."""
    codes_in: Path | None = Field(None, exclude=True)
    """The output folder that holds those sheets."""
    replay: bool = False
    """Rebuild the labels from the output folder's record alone. `poliprompt bundle` sets it."""
    labels_format: Literal["csv", "parquet"] = "csv"
    """The format of the labels file."""
    engine: EngineSettings = Field("local", validate_default=True)
    """Where local models run: local, ray, or Ray's settings."""

    @classmethod
    def from_short_form(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            given = moved_to_variables(given, "data", "gold", to=["gold"])
        return super().from_short_form(given)

    @model_validator(mode="after")
    def _task_or_variables(self) -> Self:
        if self.task and self.variables:
            raise ValueError("give `task` or `variables`, not both. Make the task a variable.")
        if not (self.task or self.variables):
            raise ValueError("task: this key is required, or `variables` for several questions.")
        kind = kind_named(self.task.type) if self.task else Kind
        if obstacle := kind.obstacle_in_data(bool(self.data.within), self.data.in_units):
            raise ValueError(obstacle)
        return self

    @field_validator("output")
    @classmethod
    def _on_a_disk(cls, output: str | None) -> str | None:
        if "://" in (output or ""):
            raise ValueError(
                "the run's record needs a folder on a disk. To put the labels in object storage: "
                "poliprompt export RUN URL"
            )
        return output

    @model_validator(mode="after")
    def _bundled_data(self) -> Self:
        """A bundle's data is a table of our own writing, whatever its run file says."""
        if self.replay:
            object.__setattr__(self, "data", self.data.of_copy(self.data.path))
        return self

    @classmethod
    def of_file(cls, path: Path) -> Self:
        """With the default output folder, if the run file names none, and that of its `codes`."""
        settings = cls.load(path).with_output(path)
        if not settings.codes:
            return settings
        owner = cls.load(other := Path(settings.codes)).with_output(other)
        if obstacle := settings._obstacle_to_sharing(owner):
            raise InputError(f"{path} cannot share the codes of {settings.codes}: {obstacle}")
        pool = settings.pool if settings.pool.path or not settings.pool.size else owner.pool
        return settings.model_copy(update={"codes_in": Path(owner.output or ""), "pool": pool})

    def with_output(self, path: Path) -> Self:
        """With the default output folder of the run file at `path`, if it names none."""
        default = path.resolve().parent / "runs" / path.stem
        return self.model_copy(update={"output": self.output or str(default)})

    def _obstacle_to_sharing(self, owner: Self) -> str:
        """Either run would move, redraw or refuse the other's codes."""

        def texts(one: Self) -> dict[str, Any]:
            data = one.data
            read = {"data.path": str(Path(data.path).resolve()), "data.id": data.id}
            return read | one.data_inputs() | data.reading

        if owner.codes:
            return f"that one shares those of {owner.codes}. Name this file instead."
        if Path(owner.output or "").resolve() == Path(self.output or "").resolve():
            return "they have the same `output`. Give each its own."
        ours, theirs = texts(self), texts(owner)
        if keys := [key for key in ours | theirs if ours.get(key) != theirs.get(key)]:
            return f"they differ in {some(keys)}. To share only the pool, use pool.path."
        own, other = self.codebook(), owner.codebook()
        for name, task in own.items():
            if name not in other:
                return f"that one has no {f'variable {name!r}' if name else '`task`'}."
            if (task.type, {*task.labels}) != (other[name].type, {*other[name].labels}):
                return f"give {name or 'the task'} the same type and labels in both."
            if self.of_variable(name).data.gold not in ([], owner.of_variable(name).data.gold):
                return "they differ in their gold values."
        return ""

    def folder(self, variable: str = "") -> RunFolder:
        return RunFolder(self.output, variable, self.codes_in)

    def with_pairs(self) -> Self:
        """Such that data which is read as pairs gives those that this run has drawn."""
        pairs_of = RunFolder(self.output).drawn_pairs, self.seed
        return self.model_copy(update={"data": self.data.model_copy(update={"pairs_of": pairs_of})})

    def codebook(self) -> Codebook:
        if self.task:
            return Codebook.of(self.task.build())
        tasks = {}
        for name, variable in self.variables.items():
            try:
                tasks[name] = variable.build()
            except InputError as error:
                raise InputError(f"variables.{name}: {error}") from None
        self.check_variables(tasks)
        return Codebook(tasks)

    def of_variable(self, name: str) -> Self:
        if not name:
            return self
        own = self.variables[name]
        task = TaskSettings.parse(own.model_dump(include=set(TaskSettings.model_fields)))
        data = self.data.model_copy(update={"gold": own.gold or self.data.gold})
        return super().of_variable(name).model_copy(update={"task": task, "data": data})

    def _for_one_variable(self) -> dict[str, object]:
        return {"data.gold": self.data.gold, **super()._for_one_variable()}

    def data_inputs(self) -> dict[str, Any]:
        """The columns that models read. Changed texts show in their keys, row by row."""
        data = self.data
        found: dict[str, Any] = {"data.text": data.text, "data.language": data.language}
        if data.within:
            found["data.within"] = data.within
        if data.context:
            found["data.context"] = sorted(data.context)
        return found | ({"data.unit": data.unit} if data.in_units else {})
