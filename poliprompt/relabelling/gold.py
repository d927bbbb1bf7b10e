"""What a run's folder holds of the data's gold values."""

from poliprompt.data.sheets import Sheet
from poliprompt.data.sheets.columns import evidence_column
from poliprompt.data.sheets.names import OPTIONAL, PROGRAM
from poliprompt.pool.sample import with_keys
from poliprompt.runs import Run
from poliprompt.runs.pool_selection import PoolSelection, gold_key
from poliprompt.tasks.relabelling import Relabelling


def texts_with_split_gold(view: Run, step: Relabelling) -> set[str]:
    """Their keys. The data is read only if there can be any."""
    keys = set[str]()
    if view.settings.data.gold and step.has_splits:
        for chunk in view.chunks():
            split = chunk.gold.isin(list(filter(step.splits, chunk.gold.unique())))
            keys.update(with_keys(chunk[split]).key)
    return keys


def relabel_gold(view: Run, step: Relabelling, lost: set[str]) -> None:
    """The pool remembers the values that it wrote, and the audit spares texts that have one."""
    if (selection := PoolSelection(view.folder)).entries:
        for entry in selection.entries.values():
            if gold := entry.get(key := gold_key(view.name)):
                entry[key] = step.settled(gold)
        selection.save()
    audit = Sheet(view.folder.audit, view.task)
    table = audit.read_whole()
    for column in table.filter(["note", evidence_column("why", view.name)]):
        if spared := lost.intersection(table.index[table[column] == OPTIONAL]):
            audit.set(str(column), dict.fromkeys(spared, ""), source=PROGRAM)
