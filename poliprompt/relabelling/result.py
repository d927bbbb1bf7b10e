from dataclasses import dataclass
from pathlib import Path

from poliprompt.display import Part, Shown, counted, dollars
from poliprompt.errors import with_run_file


@dataclass(frozen=True, repr=False)
class Relabelled(Shown):
    """By sheet, the number of `codes` that changed, and of texts that need a `second_look`.

    `usd` is what labelling the texts in the new names would cost, if that is known.
    """

    variable: str
    changes: dict[str, list[str]]
    labels: list[str]
    run_files: list[Path]
    codes: dict[str, int]
    second_look: dict[str, int]
    rules: list[Path]
    backup: Path
    usd: float | None
    notes: list[str]

    def parts(self) -> list[Part]:
        of = f" of {self.variable}" * bool(self.variable)
        changed = [
            *map(str, [*self.run_files, *self.rules]),
            *(f"{counted(n, 'codes')} in {sheet}" for sheet, n in self.codes.items() if n),
        ]
        lines = [
            f"The labels{of} are now: {', '.join(self.labels)}.",
            f"Changed: {'; '.join(changed)}.",
            f"The files as they were: {self.backup}",
            *self.notes,
        ]
        if awaited := [f"{count:,} in {sheet}" for sheet, count in self.second_look.items()]:
            lines.append(f"Texts that need a second look: {', '.join(awaited)}. The others stand.")
            lines.append("Next: poliprompt label RUN")
        if self.usd is None:
            cost = "LLMs are asked about every text again. For the price: poliprompt estimate RUN"
        elif self.usd:
            cost = (
                f"Prompts name the labels, so no earlier answer serves: about {dollars(self.usd)}."
            )
        else:
            cost = "That costs nothing."
        lines += [f"To label the texts in the new names: poliprompt run RUN\n{cost}"]
        return [with_run_file("\n".join(lines))]
