"""Every command and its Python call, each in a new process, with its time and peak memory.

python -m benchmarks.breadth DATA_FOLDER [--columns ROWS,LENGTH,VIA ...] [--only STEP ...] [--cpu]

A column is, for example, `100000,long,python` or `1000,short,cli`. The table goes to standard
output, and each time to standard error as it is taken. A step that another needs is done for it.

The run's voter is `keywords/epu`, so that the times are PoliPrompt's own. The steps on `llm.yaml`
have LLMs on a loopback server. From `pool` on, a column's steps share one cache, as in a study.
"""

import argparse
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import yaml

from benchmarks.client_speed import served
from benchmarks.corpora import LENGTHS, TASK, Cost, measure, write_corpus
from tests.server import Server


class Column(NamedTuple):
    rows: int
    length: str
    via: str

    @classmethod
    def read(cls, given: str) -> "Column":
        rows, length, via = given.split(",")
        if length not in LENGTHS or via not in ("cli", "python"):
            raise ValueError(given)
        return cls(int(rows), length, via)

    def __str__(self) -> str:
        return f"{'Python, ' * (self.via == 'python')}{self.rows:,} {self.length}"


COLUMNS = [
    Column(1000, "short", "cli"),
    Column(100_000, "short", "cli"),
    Column(1_000_000, "short", "cli"),
    Column(1000, "long", "cli"),
    Column(100_000, "long", "cli"),
    Column(1000, "short", "python"),
    Column(100_000, "short", "python"),
]
# The slow steps are timed in fewer columns, unless `--only` names them.
FEW = (COLUMNS[0], COLUMNS[1], COLUMNS[5])


class Step(NamedTuple):
    cli: str | None  # without one, each column has the Python call
    python: str
    needs: tuple[str, ...] = ()
    slow: bool = False
    before: Callable[[Path], object] = lambda folder: None  # not timed


def forget_vectors(folder: Path) -> None:
    """Most studies come to the pool without `suggest`, and so with nothing embedded."""
    for vectors in folder.glob("cache/embeddings-*"):
        shutil.rmtree(vectors)


def type_codes(folder: Path) -> None:
    sheet = pd.read_csv(path := folder / "llm/pool.csv", dtype=str, keep_default_na=False)
    sheet.assign(label=["yes", "no"] * (len(sheet) // 2)).to_csv(path, index=False)


def reword_question(folder: Path) -> None:
    path = folder / "llm.yaml"
    path.write_text(path.read_text().replace("Is this about", "Does this concern"))


def delete_sheet(folder: Path) -> None:
    (folder / "llm/pool.csv").unlink()


def copy_run(folder: Path) -> None:
    """A second run, which borrows the audit of the first."""
    shutil.copy(folder / "run.yaml", folder / "twin.yaml")
    audit = shutil.ignore_patterns("audit*")
    shutil.copytree(folder / "runs/run", folder / "runs/twin", ignore=audit)


def page(run: str, sheet: str, review: int | None = None) -> str:
    """`label` serves until it is stopped. This ends once the page has its texts."""
    return (
        "import threading, urllib.request as web; from poliprompt.web import CodingPage;"
        f"page = CodingPage({run!r}, review={review});"
        "threading.Thread(target=page.serve, daemon=True).start();"
        "opener = web.build_opener(web.ProxyHandler({}));"
        f"[opener.open(page.url + path).read() for path in ('', 'sheets', 'sheets/{sheet}')]"
    )


POOL, RAN, AUDITED = ("pool",), ("run",), ("run", "audit")
TYPED = (*POOL, "journal")
# In parts, since pandas needs twice a table's size to read it at once.
READ = "import pandas as pd; table = pd.concat(pd.read_csv('data.csv', chunksize=2000))"
ANNOTATE = f"pp.Annotator(pp.Task(**{TASK}), voters=['keywords/epu']).annotate(table.text)"
STEPS = {
    "--help": Step("--help", "pp.Task"),
    "init": Step("init data.csv --out new.yaml", "pp.init('data.csv', 'new.yaml')"),
    "suggest": Step("suggest llm.yaml --no-llm", "pp.suggest('llm.yaml', llm=False)", slow=True),
    "estimate": Step("estimate llm.yaml", "pp.Run('llm.yaml').estimate()"),
    "pool": Step("pool llm.yaml", "pp.Run('llm.yaml').select_pool()", before=forget_vectors),
    "label": Step(None, page("llm.yaml", "pool"), POOL),
    "rules": Step("rules llm.yaml", "pp.Run('llm.yaml').rules()", POOL),
    "prompts": Step("prompts llm.yaml --renew", "pp.Run('llm.yaml').renew_prompts()"),
    "try": Step("try llm.yaml", "pp.try_codebook('llm.yaml')", POOL),
    "try --history": Step("try llm.yaml --history", "pp.tries('llm.yaml')", (*POOL, "try")),
    "plan": Step("plan llm.yaml", "pp.plan('llm.yaml')", POOL, slow=True),
    "journal": Step("journal llm.yaml", "pp.journal('llm.yaml')", POOL, before=type_codes),
    "restore": Step("restore llm.yaml", "pp.restore('llm.yaml')", TYPED, before=delete_sheet),
    "confirm": Step("confirm llm.yaml", "pp.confirm('llm.yaml')", TYPED, before=reword_question),
    "pool --more": Step(
        "pool llm.yaml --more 20", "pp.Run('llm.yaml').select_pool(more=20)", POOL, slow=True
    ),
    "relabel": Step(
        "relabel llm.yaml yes=economy", "pp.relabel('llm.yaml', 'yes=economy')", POOL, slow=True
    ),
    "train": Step("train train.yaml", "pp.train('train.yaml')", slow=True),
    "run": Step("run run.yaml", "pp.Run('run.yaml').run()"),
    "run again": Step("run run.yaml", "pp.Run('run.yaml').run()", RAN),
    "load": Step(None, READ, slow=True),  # what `annotate` holds before it begins
    "annotate": Step(None, f"{READ}; {ANNOTATE}", slow=True),
    "status": Step("status run.yaml", "pp.status('run.yaml')", RAN),
    "evaluate": Step(
        "evaluate run.yaml --by outlet", "pp.evaluate_run('run.yaml', by='outlet')", RAN
    ),
    "review": Step("review run.yaml", "pp.review('run.yaml')", RAN),
    "audit": Step("audit run.yaml", "pp.audit('run.yaml')", RAN),
    "label, after the run": Step(None, page("run.yaml", "audit"), AUDITED),
    "agreement": Step(
        "agreement coders.csv", "import pandas as pd; pp.agreement(pd.read_csv('coders.csv'))"
    ),
    "infer": Step("infer run.yaml", "pp.infer('run.yaml')", AUDITED),
    "infer --formula": Step(
        "infer run.yaml --formula 'yes ~ id' --fixed-effects outlet --cluster date",
        "pp.infer('run.yaml', formula='yes ~ id', fixed_effects='outlet', cluster='date')",
        AUDITED,
    ),
    "index": Step(
        "index run.yaml --outlet outlet --value gold",
        "pp.index_run('run.yaml', outlet='outlet', value='gold')",
        RAN,
    ),
    "robustness": Step(
        "robustness run.yaml twin.yaml",
        "pp.robustness('run.yaml', 'twin.yaml')",
        AUDITED,
        before=copy_run,
    ),
    "export": Step("export run.yaml all.parquet", "pp.export('run.yaml', 'all.parquet')", RAN),
    "export to Stata": Step(
        "export run.yaml all.dta", "pp.export('run.yaml', 'all.dta')", RAN, slow=True
    ),
    "report": Step("report run.yaml", "pp.report('run.yaml')", RAN),
    "bundle": Step("bundle run.yaml", "pp.bundle('run.yaml')", RAN),
}


def prepare(folder: Path, data: Path, column: Column, server: Server) -> None:
    write_corpus(data, folder / "data.csv", column.rows, column.length)
    gold = pd.read_csv(folder / "data.csv", usecols=["id", "gold"])
    coders = {f"coder{n}": gold.gold.mask(gold.id % n == 0, "no") for n in (5, 7)}
    gold.assign(**coders).to_csv(folder / "coders.csv", index=False)
    llms = {"voters": [server.model("a"), server.model("b")], "judge": server.model("j", price=10)}
    files = {
        "run": {"voters": ["keywords/epu"]},
        "llm": llms | {"budget_usd": 99_999, "output": "llm"},
        "train": {"recipe": "svm"},
    }
    for name, own in files.items():
        settings = {"data": {"path": "data.csv", "id": "id", "gold": "gold"}, "task": TASK}
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(settings | own))


def chosen(only: list[str] | None, column: Column) -> list[str]:
    names = only or [name for name, step in STEPS.items() if column in FEW or not step.slow]
    wanted = {*names, *(need for name in names for need in STEPS[name].needs)}
    return [name for name in STEPS if name in wanted]


def python_arguments(step: Step, via: str) -> list[str]:
    if via == "cli" and step.cli:
        return ["-m", "poliprompt", *shlex.split(step.cli)]
    return ["-c", f"import poliprompt as pp; {step.python}"]


def costs(data: Path, column: Column, only: list[str] | None) -> Iterator[tuple[str, Cost | None]]:
    """None for a step that failed."""
    with served(lambda server: None) as (server, project):
        prepare(project.folder, data, column, server)
        for name in chosen(only, column):
            step, cost = STEPS[name], None
            step.before(project.folder)
            try:
                cost = measure(*python_arguments(step, column.via), folder=project.folder)
            except RuntimeError as error:
                print(error, file=sys.stderr)
            print(f"{column!s:24}{name:22}{cost}", file=sys.stderr)
            yield name, cost


def cell(cost: Cost | None, cpu: bool) -> str:
    return f"{cost.cpu if cpu else cost.wall:.1f}, {cost.megabytes:,.0f}" if cost else "failed"


def row_title(name: str) -> str:
    """The command's words are set as code."""
    return re.sub(r"^[\w-]+( --\w+)?", r"`\g<0>`", name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--columns", type=Column.read, nargs="+", default=COLUMNS)
    parser.add_argument("--only", choices=STEPS, nargs="+")
    parser.add_argument("--cpu", action="store_true", help="CPU seconds, for a busy machine")
    given = parser.parse_args()
    found = {column: dict(costs(given.data, column, given.only)) for column in given.columns}
    print(f"| Step | {' | '.join(map(str, found))} |\n|---|{'---|' * len(found)}")
    for name in STEPS:
        cells = [cell(own[name], given.cpu) if name in own else "" for own in found.values()]
        if any(cells):
            print(f"| {row_title(name)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
