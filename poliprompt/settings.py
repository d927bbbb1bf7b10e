"""Reading YAML settings strictly, with errors that name the key."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
import yaml
from pydantic import BeforeValidator, ConfigDict, Field, NonNegativeInt, ValidationInfo

from poliprompt.errors import InputError, some, suggest
from poliprompt.tasks.item import NEIGHBOURS
from poliprompt.tasks.kind import kind_names
from poliprompt.tasks.relabelling import Relabelling
from poliprompt.tasks.task import Task

MAX_DEPTH = 20
MAX_NODES = 100_000
_UNNAMED = 'in "<byte string>",'
_NULL = ("", "~", "null", "Null", "NULL")


class Settings(pydantic.BaseModel):
    """A section of a settings file. A field's docstring is its help text."""

    model_config = ConfigDict(
        frozen=True,
        populate_by_name=True,
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        defer_build=True,
        extra="forbid",
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        given = cls.from_short_form(given)
        if not isinstance(given, Mapping):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known and key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(str(key), known)}")
        null = [key for key, value in given.items() if isinstance(value, str) and value in _NULL]
        said = {key: value for key, value in given.items() if key not in null}
        return said | dict.fromkeys(filter(cls.keeps_null, null))

    @classmethod
    def from_short_form(cls, given: Any) -> Any:
        """The mapping that a bare value stands for, in sections that allow one."""
        return given

    @classmethod
    def keeps_null(cls, key: str) -> bool:
        """Whether `key: null` means something other than the default."""
        return False

    @classmethod
    def parse(cls, given: Any, where: str = "", folder: Path | None = None) -> Self:
        try:
            return cls.model_validate(given, context={"folder": folder})
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
            cause = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "missing":
                cause = "this key is required."
            elif problem["type"] == "model_type":
                cause = f"expected keys with values, not {str(problem['input'])[:60]!r}."
            elif problem["type"] != "value_error":
                cause += f", not {str(problem['input'])[:60]!r}."
            raise InputError(": ".join(filter(None, [where, key, cause]))) from None

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.parse(read_yaml(path), str(path), path.resolve().parent)


def _beside_file(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, str | Path) or "://" in str(value):
        return value
    return str(((info.context or {}).get("folder") or Path()) / Path(value).expanduser())


def _one_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        raise ValueError("only a run file with `variables` gives this by name.")
    return value


def _file_or_column(name: Any, info: ValidationInfo) -> Any:
    path = Path(_beside_file(str(name), info))
    return str(path.resolve()) if path.suffix and path.is_file() else name


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Location = Annotated[str, BeforeValidator(_beside_file)]  # a path, relative to the settings file
GoldSource = Annotated[str, BeforeValidator(_file_or_column)]
OneOrMore = BeforeValidator(_listed)
ByVariable = BeforeValidator(_one_value)  # marks a key that a run file may give by variable


class DataSettings(Settings):
    path: Location
    """The table, a folder of text, PDF or Word files, or a glob of shards."""
    text: Annotated[list[str], OneOrMore, Field(min_length=1)] = ["text"]
    """The column of texts, or several that are joined, such as [title, body]."""
    id: str | None = None
    """The column of unique ids. Default: the row number."""
    context: Annotated[list[str], OneOrMore] = []
    """Columns that coders and LLMs see by name beside each text, such as [speaker, party]."""
    unit: Literal["document", "paragraph", "sentence"] = "document"
    """What gets a label: each row's whole text, or each of its paragraphs or sentences."""
    offsets: str | None = None
    """With `unit`, a column that says where a text's units are, as in `0-24 25-61`."""
    within: str | None = None
    """For `type: compare`: a column, such as the debate, inside whose groups pairs are drawn."""
    pairs_of: tuple[Path | None, int] = Field(default=(None, 0), exclude=True)
    """The file in which a run keeps the pairs that it drew, and its seed."""
    gold: Annotated[list[GoldSource], OneOrMore, ByVariable] = []
    """Human labels: one column, a column per coder, or a 0/1 column per label of a multi task.
    For quotes, also a file like quotes.csv. With `variables`: one under each variable's name."""
    blank_gold: Literal["uncoded", "none"] | None = None
    """For multi and quotes: whether a blank gold cell is `uncoded` or means that `none` apply."""
    language: str | None = None
    """The column that names each text's language."""
    sheet: str | None = None
    """The sheet of a workbook. Default: the only one that holds the table."""
    encoding: str | None = None
    """The encoding of a text file, such as cp1252. Default: detected."""
    header: Annotated[list[NonNegativeInt], OneOrMore] = []
    """The header's row, its rows such as [1, 2], or 0 if there is none. Default: detected."""
    from_poliprompt: bool = False
    """PoliPrompt wrote this CSV file: its layout is known, and its added apostrophes go."""

    @pydantic.model_validator(mode="after")
    def _fits_its_unit(self) -> Self:
        if self.offsets and not self.in_units:
            raise ValueError("`offsets` needs `unit: paragraph` or `unit: sentence`.")
        if len(set(shown := [*self.context, *NEIGHBOURS * self.in_units])) < len(shown):
            raise ValueError(f"context: name each column once, not {some(shown, 30)}.")
        return self

    @property
    def gold_file(self) -> str | None:
        return self.gold[0] if len(self.gold) == 1 and Path(self.gold[0]).is_absolute() else None

    @property
    def gold_columns(self) -> list[str]:
        return [] if self.gold_file else self.gold

    @property
    def in_units(self) -> bool:
        return self.unit != "document"

    @property
    def reading(self) -> dict[str, Any]:
        """The settings that say how the file is read, as `read_chunks` takes them."""
        return self.model_dump(include={"sheet", "encoding", "header", "from_poliprompt"})

    def without_gold(self) -> Self:
        return self.model_copy(update={"gold": []})

    def of_documents(self) -> Self:
        """The settings that read each row whole, and without its gold."""
        return self.model_copy(update={"unit": "document", "offsets": None, "gold": []})

    def of_copy(self, path: str) -> Self:
        """The settings that read these columns back from a file that `table_writer` wrote."""
        reading = {"sheet": None, "encoding": "utf-8", "from_poliprompt": True}
        return self.model_copy(update={"path": path, "header": [], **reading})


def _with_kinds(schema: dict[str, Any]) -> None:
    schema["enum"] = kind_names()


FOR_OWN_FILES = {"read_as", "read_as_in"}  # they tell how files are read, and are no part of a Task


class TaskSettings(Settings):
    question: str
    """What is asked about each text."""
    labels: list[Any] | dict[Any, Any] = []
    """A list, or names with definitions: a text, or `definition`, `examples` and `exclusions`."""
    type: Annotated[str, Field(json_schema_extra=_with_kinds)] = "single"
    """single, multi, ordinal (labels from low to high), number, quotes or compare."""
    instructions: str = ""
    """A codebook, shown to coders and models."""
    range: list[float] | None = None
    """For a number: the lowest and the highest, as [0, 100]. Any `labels` describe points on it."""
    tolerance: float | None = None
    """Votes this far apart still agree. Default: 0 ordinal steps, or a fifth of a range."""
    comparisons: int | None = None
    """To compare: the mean number of pairs that each text is in. Default: 12."""
    when: dict[str, Annotated[list[str], OneOrMore]] = {}
    """For a variable: the labels that others must have for it to apply, as {tone: [attack]}."""
    read_as: dict[str, Annotated[list[str], OneOrMore, Field(min_length=1)]] | None = None
    """The label for each name in your own files, such as gold columns. `relabel` writes it."""
    read_as_in: Annotated[list[str], OneOrMore] | None = None
    """Marks of the files that have those names, where one is also a label. `relabel` writes it."""

    def build(self) -> Task:
        if any(isinstance(label, dict | list) for label in self.labels):
            raise InputError("task.labels: write `name: definition` lines without a leading dash.")
        keys = TaskSettings.model_fields.keys() - FOR_OWN_FILES
        task = Task(**{key: getattr(self, key) for key in keys})
        if self.read_as:
            for name in (new for heirs in self.read_as.values() for new in heirs):
                if not task.kind.named(name):
                    advice = suggest(name, task.labels)
                    raise InputError(f"read_as: {name!r} is not a label of the task. {advice}")
            task.read_as = Relabelling.towards(task.type, task.labels, self.read_as)
        return task


def read_yaml(path: Path) -> Any:
    """The file with every value as typed, so that the labels `no` and `007` stay what they are."""
    try:
        content = path.read_bytes()
        depth = 0
        for event in yaml.parse(content, Loader=yaml.CBaseLoader):  # composing would recurse
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise _too_large(path)
        node = yaml.compose(content, Loader=yaml.CBaseLoader)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.reader.ReaderError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.YAMLError as error:
        raise InputError(
            f"{path} is not valid YAML: {' '.join(str(error).replace(_UNNAMED, 'at').split())}\n"
            "Use plain spaces, and put quotes around a value that holds ': '."
        ) from None
    nodes = iter(range(MAX_NODES))

    def value_of(node: yaml.Node, depth: int) -> Any:
        if depth > MAX_DEPTH or next(nodes, None) is None:
            raise _too_large(path)
        if isinstance(node, yaml.SequenceNode):
            return [value_of(item, depth + 1) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        mapping = {}
        for key, value in node.value:
            if (name := str(key.value)) in mapping:
                raise InputError(f"{path}, line {key.start_mark.line + 1}: {name!r} is set twice.")
            mapping[name] = value_of(value, depth + 1)
        merged = mapping.pop("<<") if isinstance(mapping.get("<<"), dict) else {}
        return merged | mapping

    return value_of(node, 0) if node else {}


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} nests over {MAX_DEPTH} levels, or holds over {MAX_NODES:,} values.")
