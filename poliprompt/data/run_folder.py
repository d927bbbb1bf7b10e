"""The name of every file in an output folder."""

import re
import sys
from pathlib import Path
from typing import Any

from poliprompt.files import read_json
from poliprompt.hashing import hash_text

POOL, CHECK, AUDIT, REVIEW = "pool.csv", "check.csv", "audit.csv", "review.csv"
AFTER_A_RUN = (AUDIT, REVIEW)
DEVELOPMENT = "dev.csv"
SHEETS = (POOL, CHECK, DEVELOPMENT, *AFTER_A_RUN)
_OWN_FILES = re.compile(
    r"(labels|pairs)(\.\d.*)?\.(csv|parquet)|rules(\.\w+)?(\.previous)?\.txt|quotes\.csv"
    rf"|({'|'.join(Path(name).stem for name in SHEETS)})\.(csv|xlsx|journal\.jsonl)"
)


class RunFolder:
    """A named `variable` has its own rules, rows, fit and map. The rest is shared.

    The human codes may lie in another run's folder, `codes`.
    """

    def __init__(
        self, path: str | Path | None, variable: str = "", codes: Path | None = None
    ) -> None:
        self.path = path = Path(path or "")
        self.variable = variable
        self.state = state = path / "state"  # what users need not open
        self.own_state = own = state / "variables" / variable if variable else state
        self.manifest = path / "manifest.json"
        self.rows, self.fit, self.map = own / "rows.parquet", own / "fit.json", own / "map.json"
        self.replay = own / "replay.json"
        self.relabellings, self.earlier_rows = own / "relabellings.json", own / "earlier.parquet"
        rules = f"rules.{variable}" if variable else "rules"
        self.rules, self.previous_rules = path / f"{rules}.txt", path / f"{rules}.previous.txt"

        home = codes or path
        self.codes, self.check, self.backups = home.resolve(), path / CHECK, path / "backups"
        self.pool, self.development = home / POOL, home / DEVELOPMENT
        self.audit, self.review = home / AUDIT, home / REVIEW
        self.report = path / (f"report.{variable}.html" if variable else "report.html")
        self.bundle = path / "bundle.zip"
        self.quotes = path / "quotes.csv"
        self.plan_file, self.previous_plan = path / "plan.yaml", path / "plan.previous.yaml"
        self.plan_output = path / "plan"  # the output folder of this run's plan
        self.router = path / "router"
        self.suggested = path / (f"suggested.{variable}.csv" if variable else "suggested.csv")
        self.page_lock = home / ".label.lock"

        self.record, self.cache = state / "record.sqlite", state / "cache"
        self.lock, self.budget_lock = state / "lock", state / "budget.lock"
        shared = home / state.name
        self.pool_selection, self.followed = shared / "pool.json", shared / "followed.json"
        self.audit_design, self.reviewed = shared / "audit.json", shared / "review.json"
        self.drawn_pairs, self.scale = state / "pairs.parquet", state / "scale.parquet"
        self.tries, self.tuning = state / "tries", shared / "tuning.json"
        self.scanned = state / "data.json"  # spares `status` a reading of the data
        self.index_bases = state / "index.json"
        self.plans = state / "plans.json"  # the output folders that share this one's budget
        # What an `Annotator` was given, in place of a run file and its data.
        self.arguments = state / "annotator.json"
        self.texts, self.coded = state / "texts.parquet", state / "coded.parquet"

    def labels(self, suffix: str, name: str = "labels") -> Path:
        return self.path / f"{name}.{suffix}"

    def replaced_run_file(self, content: str) -> Path:
        """Where a run file is kept when a command edits it."""
        return self.path / f"run.{hash_text(content)[:8]}.yaml"

    def plain_manifest(self) -> dict[str, Any]:
        """As JSON, of whichever format: a named variable's part. Empty if there is none."""
        whole = read_json(self.manifest, sys.maxsize)
        return whole.get("variables", {}).get(self.variable, {}) if self.variable else whole

    def keeps(self, file: Path) -> bool:
        """Whether a run writes, or may write, the file at this resolved path."""
        homes = {self.path.resolve(), self.codes}
        beside = file.parent in homes and _OWN_FILES.fullmatch(file.name.lower())
        return bool(beside) or any(file.is_relative_to(home / self.state.name) for home in homes)
