"""The prompt templates. Texts are only ever their values, never a part of their source."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from poliprompt.errors import InputError, suggest
from poliprompt.files import read_json, shipped
from poliprompt.hashing import digest
from poliprompt.tasks.item import body_of, context_of, pair_of, sides_of

EDITION = 2  # raise it when a wording changes, and keep the last one in prompts/earlier/
CUT_MARK = "\n[The rest is cut off.]"
CONTEXT_MARK = "[Context. Use it to understand the text, but do not label it.]"
BODY_MARK = "[The text to label.]"
_FIXED = {"instruct", "translate"}  # trained models depend on their wording
# The first character of a special token. Servers find these by their exact spelling.
_SPECIAL_TOKEN = re.compile(
    r"""
    <(?= [|｜][^\s<>]{1,80}> | [^\s<>]{1,80}[|｜]>
       | (?:start|end|begin|beginning)_of_\w+> | (?:extra_id|SPECIAL|reserved)_\d+> | unused\d+>
       | /?(?: s | [be]os | eo[adhmpt] | sop | pad | unk | sep | cls | mask | think | role
             | seed:\w+ | tool_\w+ | 用户 | AI )>
       | </?SYS>> )
    | \[(?= \|\w+\|] | e~\[
       | /?(?: INST | SYSTEM_PROMPT | AVAILABLE_TOOLS | TOOL_[A-Z]+ | THINK | [gs]MASK | [BE]OS )] )
    | ](?= ~!?b[\[\]] )
    """,
    re.VERBOSE,
)


class Edition(NamedTuple):
    """The shipped templates of one time. The first neither marks cuts nor breaks special tokens."""

    number: int
    templates: Mapping[str, str]


def newest_edition() -> Edition:
    paths = sorted(shipped("prompts").glob("*.jinja"))
    return Edition(EDITION, {path.stem: read_prose(path) for path in paths})


def earlier_editions() -> list[Edition]:
    """The oldest first."""
    paths = shipped("prompts").glob("earlier/*.json")
    return sorted(Edition(**read_json(path)) for path in paths)


class _Sandbox(ImmutableSandboxedEnvironment):
    def make_globals(self, d: Mapping[str, Any] | None) -> dict[str, Any]:
        """Jinja copies them for each rendering, and its own chain of mappings is slow to copy."""
        return {**self.globals, **(d or {})}


class Prompts:
    """An edition's templates, some replaced by the user's `own`. `columns` make up a text."""

    def __init__(
        self,
        edition: Edition | None = None,
        own: Mapping[str, str] | None = None,
        columns: Sequence[str] = (),
    ) -> None:
        self.edition, templates = edition or newest_edition()
        self.sources = {**templates, **(own or {})}
        self._columns = list(columns) if len(columns) > 1 else []
        self._jinja = _Sandbox(
            loader=jinja2.DictLoader(self.sources),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            finalize=_without_special_tokens if self.edition > 1 else None,
        )
        self._jinja.globals["columns"] = self._columns

    def key(self, name: str) -> object:
        """Differs whenever the template could word a request differently."""
        source = self.sources[name]
        return [self.edition, self._columns, source] if self.edition > 1 else source

    def cut(self, text: str, length: int | None) -> str:
        """A text as every template gets it: with its context written out, and cut to `length`."""
        if not (context := context_of(text)):
            return self._start(text, length)
        body, lines = body_of(text), [f"{name}: {value}" for name, value in context.items()]
        if length is not None and len(text) > length:  # the text itself comes first
            share = max(length - len(body), length // 3) // len(lines)
            lines = [line if len(line) <= share else f"{line[:share]}..." for line in lines]
            body = self._start(body, length - sum(min(len(line), share) for line in lines))
        return "\n".join([CONTEXT_MARK, *lines, BODY_MARK, body])

    def _start(self, text: str, length: int | None) -> str:
        if length is None or len(text) <= length:
            return text
        if sides := sides_of(text):  # neither may crowd out the other
            each = max(length // 2, length - min(map(len, sides)))
            return pair_of(*(self._start(side, each) for side in sides))
        return text[:length] + (CUT_MARK if self.edition > 1 else "")

    def render(self, name: str, /, **values: object) -> str:
        try:
            return self._jinja.get_template(name).render(values).strip()
        except (jinja2.TemplateError, TypeError, ArithmeticError, RecursionError) as error:
            raise InputError(
                f"The prompt template {name!r} cannot be filled in: {error}. "
                f"It may use: {', '.join(values)}."
            ) from None


@jinja2.pass_context
def _without_special_tokens(context: Context, value: object) -> object:
    """A space turns each into plain text, so that no value can end a turn of the chat."""
    return value if context.name in _FIXED else _SPECIAL_TOKEN.sub(r"\g<0> ", str(value))


def read_templates(paths: Mapping[str, str]) -> dict[str, str]:
    """The sources of the user's own templates, by name."""
    known = sorted({path.stem for path in shipped("prompts").glob("*.jinja")} - _FIXED)
    for name in paths:
        if name not in known:
            raise InputError(f"prompts: a run has no template {name!r}. {suggest(name, known)}")
    return {name: read_prose(Path(path)) for name, path in paths.items()}


def check_templates_apply(own: Collection[str], named: bool) -> None:
    """A template that no request would use must not pass for one that counts."""
    for of_task, of_variables in (("vote", "vote_variables"), ("reason", "reason_variables")):
        used, unused = (of_variables, of_task) if named else (of_task, of_variables)
        if unused in own and used not in own:
            raise InputError(
                f"prompts: a run with `{'variables' if named else 'task'}` words these requests "
                f"with the template {used!r}, not {unused!r}. Give your own version of that one."
            )


def read_prose(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def fence(texts: Iterable[str]) -> str:
    """A suffix for the tags around these texts, such that none of them can close its own tag."""
    suspects = [text for text in texts if "<" in text]
    return f"-{digest(suspects)[:12]}" if suspects else ""
