"""The prompt templates. Texts are only ever their values, never a part of their source."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from poliprompt.errors import InputError, suggest
from poliprompt.files import shipped
from poliprompt.hashing import digest

_FIXED = {"instruct", "translate"}  # trained models depend on their wording


class Prompts:
    """The shipped templates, of which `overrides` replaces some by the user's files."""

    def __init__(self, overrides: Mapping[str, str] | None = None) -> None:
        paths = {path.stem: path for path in shipped("prompts").glob("*.jinja")}
        known = sorted(paths.keys() - _FIXED)
        for name, location in (overrides or {}).items():
            if name not in known:
                raise InputError(f"prompts: a run has no template {name!r}. {suggest(name, known)}")
            paths[name] = Path(location)
        self.sources = {name: read_prose(path) for name, path in sorted(paths.items())}
        self._jinja = ImmutableSandboxedEnvironment(
            loader=jinja2.DictLoader(self.sources),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )

    def render(self, name: str, /, **values: object) -> str:
        try:
            return self._jinja.get_template(name).render(values).strip()
        except (jinja2.TemplateError, TypeError, ArithmeticError, RecursionError) as error:
            raise InputError(
                f"The prompt template {name!r} cannot be filled in: {error}. "
                f"It may use: {', '.join(values)}."
            ) from None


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
