"""Where named coders differ, and how well they agree."""

import pandas as pd

from poliprompt.display import with_interval
from poliprompt.tasks.task import Task
from poliprompt.web.codes import SheetCodes


class Differences:
    """Each table has a row for each text, and a column for each variable."""

    def __init__(self, sheet: SheetCodes) -> None:
        self._sheet, self._variables = sheet, list(sheet.variables.values())
        self.cells = sheet.by_variable([differing(one.named_codes) for one in self._variables])

    def unsettled(self) -> int:
        """The number of texts."""
        return int((self.cells & ~self._sheet.done("")).any(axis=1).sum())

    @property
    def agreed(self) -> pd.DataFrame:
        """The code that all who gave one gave."""
        codes = [one.named_codes.assign(**{"": ""}).max(axis=1) for one in self._variables]
        return self._sheet.by_variable(codes).mask(self.cells, "")

    @property
    def sides(self) -> dict[str, pd.DataFrame]:
        """Each coder's code and note."""
        sheet, sides = self._sheet, {}
        for who in sheet.names:
            own = [one.named_codes.reindex(columns=[who], fill_value="") for one in self._variables]
            note = "\n" + sheet.first.cells(f"note_{who}")
            sides[who] = sheet.by_variable([(codes[who] + note).str.strip() for codes in own])
        return sides

    def agreement(self) -> dict[str, list[tuple[str, str]]]:
        tasks = [(one.sheet.task, one.named_codes) for one in self._variables]
        return {task.name: agreement_lines(codes, task) for task, codes in tasks}


def differing(codes: pd.DataFrame) -> pd.Series:
    return codes.mask(codes == "").nunique(axis=1) > 1


def agreement_lines(codes: pd.DataFrame, task: Task) -> list[tuple[str, str]]:
    """Titles and figures. Skipped texts count as uncoded."""
    from poliprompt.stats.coders import agreement

    labels = codes.where(codes.map(task.kind.parse).notna())
    labels = labels[labels.count(axis=1) > 1].dropna(axis=1, how="all")
    lines = [("Texts coded twice or more", f"{len(labels):,}")]
    if labels.empty:
        return lines
    lines.append(("Texts with the same code from all", f"{1 - differing(labels).mean():.0%}"))
    kind = task.kind
    variables = {
        f", {name}": labels.map(lambda code, n=name: str(n in kind.names_in(code)), "ignore")
        for name in kind.independent
    } or {"": labels.map(kind.measures(labels.stack().dropna()).get, "ignore")}
    for suffix, table in variables.items():
        table = table.set_axis([f"coder {n}" for n in range(table.shape[1])], axis=1)
        result = agreement(table.reset_index(drop=True), kind.level, coders=list(table.columns))
        for name, title in kind.agreement_names.items():
            if name in result.intervals:
                figure = with_interval(getattr(result, name), *result.intervals[name])
                lines.append((f"{title}{suffix} [95% interval]", figure))
    return lines
