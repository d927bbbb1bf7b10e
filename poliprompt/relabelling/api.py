"""`relabel`: check everything, back it up, and then change all of it or nothing."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from poliprompt.annotation.budget import locked
from poliprompt.data.sheets import Sheet
from poliprompt.data.sheets.copies import refuse_if_open
from poliprompt.data.sheets.recoding import relabel_sheet
from poliprompt.errors import InputError, PoliPromptError, name_run_file, some
from poliprompt.model_names import ModelName
from poliprompt.relabelling.backup import backed_up
from poliprompt.relabelling.gold import relabel_gold, texts_with_split_gold
from poliprompt.relabelling.notes import notes_on
from poliprompt.relabelling.request import Change, pairs_in, relabelling_of
from poliprompt.relabelling.result import Relabelled
from poliprompt.relabelling.rules import WrittenRules, rename_in_rules, rules_file
from poliprompt.relabelling.run_file import relabelled_content
from poliprompt.relabelling.sharing import (
    former_labels,
    require_lenders_relabelled,
    sharing_codes,
    sheets_of,
)
from poliprompt.runs import Run
from poliprompt.runs.compared_runs import keep_earlier_run
from poliprompt.runs.finished_run import RunLike, as_run
from poliprompt.runs.inputs import llms_in
from poliprompt.runs.relabellings import remember
from poliprompt.runs.run_file_edits import edit_run_file
from poliprompt.runs.settings import RunSettings
from poliprompt.settings import read_yaml
from poliprompt.tasks.relabelling import Relabelling


def relabel(run: RunLike, *changes: Change, variable: str | None = None) -> Relabelled:
    """Rename, merge or split labels in the run file, the sheets and the rules, with a backup.

    A change is `"OLD=NEW"`, or a mapping such as `{"old": "new"}`. Labels that get the same name
    are merged. `"OLD=A,B"` or `{"old": ["a", "b"]}` splits one. It sends no request.
    """
    given = as_run(run)
    if given.path == given.folder.arguments or given.settings.replay:
        raise InputError("`relabel` needs a run file of your own, not an Annotator or a bundle.")
    view, step = _wanted(Run(given.path), changes, variable or given.name)
    views = [
        one.variable(view.name) for one in sharing_codes(view.whole) if view.name in one.codebook
    ]
    for one in views:
        require_lenders_relabelled(one, step)
    sheets = {s.files.plain: (n, s) for one in views[::-1] for n, s in sheets_of(one).items()}
    rules = list(dict.fromkeys(filter(None, map(rules_file, views))))
    notes, lost_gold = list(notes_on(view, step, rules)), texts_with_split_gold(view, step)
    with ExitStack() as stack:
        for output in {one.output.resolve() for one in views}:
            stack.enter_context(locked(output))
        for path, (_, sheet) in sheets.items():
            refuse_if_open(path)
            stack.enter_context(sheet.locked())
        files = [*rules, *_own_state(views)]
        files += [
            file for _, s in sheets.values() for file in (s.files.plain, s.files.journal.path)
        ]
        backup = stack.enter_context(backed_up(files, view.folder))
        codes, reworded = _apply(views, list(sheets.values()), rules, step)
        relabel_gold(Run(view.path).variable(view.name), step, lost_gold)
    after = Run(view.path).variable(view.name)
    name_run_file(view.path)
    looks = {name: _second_looks(sheet, lost_gold) for name, sheet in sheets_of(after).items()}
    return Relabelled(
        view.name,
        {old: list(new) for old, new in step.names.items()},
        list(after.task.labels),
        [one.path for one in views],
        codes,
        {name: count for name, count in looks.items() if count},
        reworded,
        backup,
        _price(after),
        notes,
    )


def _wanted(run: Run, changes: Sequence[Change], variable: str) -> tuple[Run, Relabelling]:
    """The variable need not be named if no other has those labels."""
    found, refusals = [], []
    for view in run.narrowed(variable).variables:
        former = former_labels(view)
        pairs = pairs_in(changes, [*view.task.labels, *former])
        try:
            found.append((view, relabelling_of(pairs, view.task, former)))
        except InputError as refusal:
            refusals.append((bool(view.task.kind.named(pairs[0][0])), view.name, refusal))
    if found[1:]:
        names = some(view.name for view, _ in found)
        raise InputError(f"{names} all have these labels. Name one of them, with --variable.")
    if not found:
        apt = [one for one in refusals if one[0]] or refusals
        raise InputError("\n".join(f"{name}: " * bool(name) + str(why) for _, name, why in apt))
    return found[0]


def _own_state(views: Sequence[Run]) -> Iterator[Path]:
    for view in views:
        folder = view.folder
        yield from (view.path, folder.fit, folder.pool_selection, folder.relabellings)


def _apply(
    views: Sequence[Run], sheets: list[tuple[str, Sheet]], rules: Sequence[Path], step: Relabelling
) -> tuple[dict[str, int], list[Path]]:
    """Returns the number of codes that changed in each sheet, and the rules that did.

    Sheets may share a name, as each run file has its own check.
    """
    contents = [relabelled_content(read_yaml(one.path), one, step) for one in views]
    tasks = [
        RunSettings.parse(content, folder=one.path.resolve().parent).codebook()[one.name]
        for one, content in zip(views, contents, strict=True)
    ]
    written = list(map(WrittenRules, views))
    for view, content in zip(views, contents, strict=True):
        edit_run_file(view.path, content)
    codes: dict[str, int] = {}
    for name, sheet in sheets:
        codes[name] = codes.get(name, 0) + relabel_sheet(sheet, step, tasks[0])
    reworded = [path for path in rules if rename_in_rules(path, step)]
    for view, known in zip(views, written, strict=True):
        after = Run(view.path).variable(view.name)
        _require_voters_fit(after)
        known.carry_over(after, still_apply=not step.has_splits)
        remember(view, step)
    for view in views:
        keep_earlier_run(view)
    return codes, reworded


def _require_voters_fit(view: Run) -> None:
    """A keyword rule may need the very labels that it had."""
    models = filter(None, [*view.settings.voters, view.settings.judge])
    if any(ModelName.of(one.model).family.startswith("keywords") for one in models):
        _ = view.fitting


def _second_looks(sheet: Sheet, lost_gold: set[str]) -> int:
    """Its texts whose codes are old, or were gold values of a label that is split."""
    codes = sheet.decisions()
    unsettled = codes.index.isin(lost_gold) & (codes.label == "") & ~codes.skipped
    return int((codes.outdated | (codes.problem != "") | unsettled).sum())


def _price(view: Run) -> float | None:
    if not llms_in(view.settings):
        return 0.0
    with suppress(PoliPromptError):  # as while the pool has codes of a label that was split
        return view.whole.estimate().usd
    return None
