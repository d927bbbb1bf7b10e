"""How large an audit a wanted precision needs, before any row is coded."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from poliprompt.display import Part, Shown, by_row
from poliprompt.errors import InputError
from poliprompt.runs import Run
from poliprompt.runs.finished_run import FinishedRun
from poliprompt.stats.articles import refuse_pending
from poliprompt.stats.estimates import check_margin
from poliprompt.stats.label_sets import group_counts
from poliprompt.stats.sampling import rows_for_margin
from poliprompt.tasks.codebook import NOT_APPLICABLE

_MODELS = {"any_model": 0.0, "fair_model": 0.6, "good_model": 0.85}  # correlations with the codes
_SHARE_ERROR = 0.05  # the model's share may be off, and one nearer a half needs more rows


@dataclass(frozen=True, repr=False)
class AuditSize(Shown):
    """`needs` has a row for each share or mean. NaN means that the corpus is too small."""

    margin: float
    population: int
    needs: pd.DataFrame

    def _most(self, model: str) -> int | None:
        return None if self.needs[model].isna().any() else int(self.needs[model].max())

    @property
    def rows(self) -> int | None:
        """Enough for every estimate, even if the model is no help."""
        return self._most("any_model")

    def to_dict(self) -> dict[str, Any]:
        sizes = {"rows": self.rows, "rows_with_good_model": self._most("good_model")}
        return vars(self) | sizes | {"needs": by_row(self.needs)}

    def parts(self) -> list[Part]:
        wanted = f"plus or minus {self.margin:g}"
        counts = self.needs[list(_MODELS)].map(
            lambda rows: "-" if np.isnan(rows) else f"{rows:,.0f}"
        )
        shown = [
            f"Audited rows for a 95% interval of {wanted}, among {self.population:,}:",
            self.needs.assign(**counts),
            "A fair model's labels correlate {fair_model} with your codes, and a good one's "
            "{good_model}. Nothing was drawn.".format(**_MODELS),
        ]
        if self.rows is None:
            return [
                *shown,
                f"A dash means that even an audit of every row would not reach {wanted}.",
            ]
        return [
            *shown,
            f"{self.rows:,} rows are enough with any model. An audit can grow, so begin with fewer:"
            f"\n  poliprompt audit RUN --size {self._most('good_model')}\n"
            f"Once they are coded, this says how many to add:\n"
            f"  poliprompt infer RUN --margin {self.margin:g}",
        ]


def audit_size(run: Run, margin: float, variable: str | None) -> AuditSize:
    """For each label's share. A rating's margin is in its own units, so it is taken alone."""
    check_margin(margin)
    run.refuse_pairs("audit --margin")
    views = run.narrowed(variable).variables
    lines = {}
    for view in [one for one in views if not one.task.kind.numeric] or views:
        if margin >= 0.5 and not view.task.kind.numeric:
            raise InputError(
                "A share's margin is below 0.5. For five percentage points, give 0.05."
            )
        table = FinishedRun(view).table(["model_label", "model_source"])
        refuse_pending(table)
        table = table[table.key != ""]
        applies = float((table.model_source != NOT_APPLICABLE).mean())
        for name, (value, variance) in _spreads(view, table.model_label.dropna()).items():
            lines[": ".join(filter(None, [view.name, name]))] = {"by_the_model": value} | {
                model: rows_for_margin(margin, variance, len(table), correlation, applies)
                for model, correlation in _MODELS.items()
            }
    return AuditSize(margin, len(table), pd.DataFrame.from_dict(lines, "index", float))


def _spreads(view: Run, labels: pd.Series) -> dict[str, tuple[float, float]]:
    """Each share or mean by the model's labels, and the variance of one row."""
    kind = view.task.kind
    if len(labels) < 2:
        raise InputError(f"Too few rows have a label {f'for {view.name} ' * bool(view.name)}yet.")
    if kind.numeric:
        return {"mean": (kind.typed(labels).mean(), kind.typed(labels).var())}
    shares = group_counts(labels.value_counts(normalize=True), kind)
    nearer = {n: np.clip(0.5, p - _SHARE_ERROR, p + _SHARE_ERROR) for n, p in shares.items()}
    return {name: (shares[name], p * (1 - p)) for name, p in nearer.items()}
