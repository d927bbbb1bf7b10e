"""The tab of errors: the last try beside the definitions, and trying again at a known price."""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

from poliprompt.annotation.spending_checks import Consent
from poliprompt.display import dollars, number, plain
from poliprompt.errors import InputError
from poliprompt.runs import Run
from poliprompt.tasks.definition import Definition
from poliprompt.trying.api import prepared_try
from poliprompt.trying.history import set_tasks, tries
from poliprompt.trying.records import TryRecord
from poliprompt.trying.result import SHOWN_PAIRS, Try, headline, since
from poliprompt.web.questions import questions
from poliprompt.web.served_sheets import CodebookChanged

ROUNDING = 1.001


def last_try(run: Run, variable: str, hidden: Collection[str]) -> dict[str, Any]:
    """`hidden` has the keys of the texts that the coder has yet to code blind."""
    task = run.variable(variable or next(iter(run.codebook))).task
    shown: dict[str, Any] = {
        "variables": list(run.codebook),
        "question": next(one for one in questions(run.codebook) if one["name"] == task.name),
        "meanings": [(label, asdict(meaning)) for label, meaning in task.meanings.items()],
        "history": [
            one | {"score": number(one[one["main_score"]]), "usd": dollars(one["usd"])}
            for one in tries(run, task.name).rows
        ],
    }
    records = (one for one in TryRecord.newest_first(run.folder) if task.name in one.variables)
    if record := next(records, None):
        outcome = Try.of(run, record)[task.name]
        rows = outcome.errors if outcome.scores else outcome.rows
        shown["tried"] = {
            "number": record.number,
            "summary": [headline(outcome), since(outcome)],
            "outdated": outcome.tried.task != task,
            "scored": bool(outcome.scores),
            "confused": outcome.confused.most_common(SHOWN_PAIRS),
            "rows": [
                row | {"context": [*row["context"].items()], "pairs": outcome.pairs(row["key"])}
                for row in rows
                if row["key"] not in hidden
            ],
            "hidden": sum(row["key"] in hidden for row in rows),
        }
    return dict(plain(shown))


def edit_codebook(run: Run, variable: str, edit: Mapping[str, Any]) -> None:
    """`edit` has the `instructions`, and the `meanings` as pairs of a label and its parts."""
    view = run.variable(variable)
    task, meanings = view.task, dict(edit["meanings"])
    if meanings.keys() != task.meanings.keys():
        raise InputError("Only definitions are edited here. Change the labels in the run file.")
    parsed = {label: Definition.parse(meanings[label], label) for label in task.labels}
    changes: dict[str, Any] = {}
    if parsed != task.meanings:
        assert view.settings.task
        written = view.settings.task.labels
        kept = written if isinstance(written, dict) else {}
        changes["labels"] = {
            label: kept.get(label, "") if new == task.meanings[label] else new.as_given()
            for label, new in parsed.items()
        }
    if (instructions := str(edit["instructions"]).strip()) != task.instructions:
        changes["instructions"] = instructions
    set_tasks(run, {view.name: changes})


class Offer(NamedTuple):
    run_file: bytes
    variable: str
    consent: Consent


class PricedTries:
    """Nothing is sent without the ticket that came with a price, and each ticket serves once."""

    def __init__(self) -> None:
        self._offers: dict[str, Offer] = {}

    def price(self, run: Run, variable: str) -> dict[str, Any]:
        written = run.path.read_bytes()
        with prepared_try(run.path, variable) as prepared:
            estimate = prepared.estimate()
        ticket = secrets.token_urlsafe()
        self._offers = {ticket: Offer(written, variable, Consent.to_estimate(estimate))}
        prices = {name: dollars(getattr(estimate, name)) for name in ("usd", "usd_low", "usd_high")}
        return {"ticket": ticket, "texts": estimate.rows, "free": not estimate.stages, **prices}

    def send(self, run: Run, ticket: str) -> None:
        outdated = CodebookChanged("That price no longer holds, so nothing was sent. Ask again.")
        offer = self._offers.pop(ticket, None)
        if not offer or offer.run_file != run.path.read_bytes():
            raise outdated
        with prepared_try(run.path, offer.variable) as prepared:
            now = Consent.to_estimate(estimate := prepared.estimate())
            agreed = offer.consent
            if now.usd > agreed.usd * ROUNDING or set(now.models) - set(agreed.models):
                raise outdated  # as when the pool's codes have changed
            prepared.send(estimate, now)
