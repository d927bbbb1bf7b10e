"""Codes follow their rows when the texts are cleaned, or their columns or context change."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from poliprompt.data.corpus import read_corpus
from poliprompt.data.run_folder import RunFolder
from poliprompt.data.sheets.moving import Moves, move, was_read
from poliprompt.data.units import document_of
from poliprompt.display import counted
from poliprompt.errors import some
from poliprompt.files import read_json, write_json
from poliprompt.progress import note
from poliprompt.runs.settings import RunSettings
from poliprompt.runs.sheets import RunSheets
from poliprompt.settings import DataSettings
from poliprompt.tasks.item import body_of, context_of
from poliprompt.tasks.task import Task


@dataclass
class ChangedTexts:
    """By sheet: the texts that have a new form, and the ids of coded ones that were replaced."""

    moves: dict[str, Moves] = field(default_factory=dict)
    replaced: dict[str, list[str]] = field(default_factory=dict)


def changed_texts(
    settings: RunSettings,
    task: Task,
    sheets: RunSheets,
    present: Collection[str],
    pool_ids: Mapping[str, str],
    trusted: bool = False,
) -> ChangedTexts:
    """The data is read again only if a sheet has a text that is not among the keys `present`."""
    folder, changed = settings.folder(), ChangedTexts()
    gone = {name: sheet.decisions() for name, sheet in sheets.existing().items()}
    gone = {name: codes[~codes.index.isin(present)] for name, codes in gone.items()}
    data, lost = settings.data, [text for codes in gone.values() for text in codes.text]
    if not (lost and (data.id or data.context or any(map(context_of, lost)))):
        return changed
    # A spreadsheet may have rounded the ids, and an audited text may have been drawn on many rows.
    ids = {name: {key: [id] for key, id in codes.id.items()} for name, codes in gone.items()}
    for key, id in pool_ids.items():
        ids.get("pool", {}).get(key, []).append(id)
    for drawn in read_json(folder.audit_design).get("rows", ()) if data.id else ():
        ids.get("audit", {}).get(drawn["key"], []).append(drawn["unit"].partition(":")[2])
    wanted = {id for by_key in ids.values() for own in by_key.values() for id in own}
    texts = _texts_now(data, task, wanted)
    units = {(document_of(id), body_of(text)): id for id, text in texts.items() if data.in_units}
    followed = read_json(folder.followed).get("moves", {})
    for name, codes in gone.items():
        anew = _columns_before(RunFolder(sheets.sheet(name).path.parent)) != data.text
        for key, code in codes.iterrows():
            body = body_of(code.text)
            places = [  # a unit's number changes when one is put before it
                id if body_of(texts.get(id, "")) == body else units.get((document_of(id), body), id)
                for id in ids[name][key]
            ]
            now = {id: texts[id] for id in places if texts.get(id)}
            same = {
                id: text
                for id, text in now.items()
                if trusted
                or followed.get(key, {}).get(id) == text
                or _is_the_same(code.text, text, data, anew)
            }
            if same:
                changed.moves.setdefault(name, {})[str(key)] = same
            elif now and code.label and data.id:
                changed.replaced.setdefault(name, []).extend(now)
    return changed


def _texts_now(data: DataSettings, task: Task, ids: Collection[str]) -> dict[str, str]:
    """By id. With a unit come the others of its document."""
    wanted = set(map(document_of, ids) if data.in_units else ids)
    chunks = read_corpus(data.without_gold(), task)
    found = (chunk.text[chunk.get("document", chunk.index).isin(wanted)] for chunk in chunks)
    return {str(id): text for texts in found for id, text in texts.items()}


def _is_the_same(old: str, new: str, data: DataSettings, other_columns: bool) -> bool:
    """Whether the coder of `old` has in effect read `new`, which is now on its row."""
    before, after = body_of(old), body_of(new)
    if not data.id:  # a row's number may now be another's, so only its columns may have changed
        was, now = context_of(old), context_of(new)
        return before == after and all(was[name] == now[name] for name in was.keys() & now.keys())
    if before == after:
        return True
    if data.in_units:  # a part of a paragraph is not that paragraph
        return was_read(before, after, False) and was_read(after, before, False)
    return was_read(before, after, other_columns)


def _columns_before(folder: RunFolder) -> list[str] | None:
    data = folder.plain_manifest().get("settings", {}).get("data", {})
    last_run: list[str] | None = data.get("text")
    return read_json(folder.followed).get("columns") or last_run


def follow(settings: RunSettings, sheets: RunSheets, changed: ChangedTexts) -> None:
    """Sheets in other folders may serve other runs, so their moves are only remembered here."""
    path = settings.folder().followed
    before, elsewhere = read_json(path), Moves()
    for name, moves in changed.moves.items():
        if name in sheets.own:
            move(sheets.sheet(name), moves)
        else:
            elsewhere |= moves
        if any(before.get("moves", {}).get(key) != new for key, new in moves.items()):
            note(
                f"{counted(len(moves), 'texts')} of {sheets.sheet(name).path} changed in the data, "
                "and the codes follow by id."
            )
    for name, ids in changed.replaced.items():
        held = "holds another text" if len(ids) == 1 else "hold other texts"
        note(
            f"{counted(len(ids), 'ids that are', 'id that is')} coded in {sheets.sheet(name).path} "
            f"now {held} ({some(ids)}), so the codes stay with the old texts. If those are the "
            "same texts in other words: poliprompt confirm RUN --texts"
        )
    after = {"columns": settings.data.text, "moves": elsewhere}
    if (settings.data.id or elsewhere) and after != before:
        write_json(path, after)
