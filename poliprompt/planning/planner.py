"""Planning from start to end: human labels, the pilot, the options, the choice, the run file."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from poliprompt.annotation.guard import check_before_spending
from poliprompt.annotation.routing import fit_student
from poliprompt.display import dollars
from poliprompt.errors import Incomplete, InputError
from poliprompt.hashing import text_key
from poliprompt.planning.candidates import all_options, lesson_texts
from poliprompt.planning.checks import human_labels, trained_on
from poliprompt.planning.choice import choose
from poliprompt.planning.pilot import JUDGE_VOTES, Heard, Pilot
from poliprompt.planning.plan_file import ROUTER_FOLDER, retire_plan, write_plan
from poliprompt.planning.result import Plan, frontier, lines_of
from poliprompt.planning.routes import ROUTER
from poliprompt.planning.scoring import Scoreboard, metric_named
from poliprompt.planning.styles import Styles
from poliprompt.progress import note
from poliprompt.runs import Run
from poliprompt.sheets import CHECK, Sheet
from poliprompt.voting.local import to_answers

LABELS = 200


def plan(
    run: Run | str | Path,
    max_usd: float | None = None,
    min_score: float | None = None,
    metric: str = "macro_f1",
    labels: int = LABELS,
    pilot_usd: float | None = None,
) -> Plan:
    """Try the options of a run file on human-labelled rows, and write `<output>/plan.yaml`.

    By default the winner is the cheapest plan that scores as well as the paper's scheme. With
    `max_usd` it is the best that costs no more, and with `min_score` the cheapest that surely
    scores as much. `labels` counts the pool and the check rows. `pilot_usd` bounds this call.
    """
    run = Run(run.path if isinstance(run, Run) else run)
    metric = metric_named(metric, run.task)
    _check(run, max_usd, min_score, labels, pilot_usd)
    with run.prepared(pilot_usd) as (pool, survey):
        shop, sample = run.shop, survey.sample
        sheet = Sheet(run.output / CHECK, run.task)
        coded, checks = human_labels(sheet, pool, survey, labels, trained_on(shop.panel))
        shop.learn_from(coded, sample.texts)
        _ = shop.fitting.embedder  # the student needs one: its lack shows before any request
        texts, codes = [*checks.texts, *coded.texts], [*checks.labels, *coded.labels]
        human = dict(zip(texts, codes, strict=True))
        drawn = (sample.drawn | survey.gold_sample.drawn).values()
        pilot = Pilot(
            shop.fitting,
            Styles.of(shop.fitting),
            checks,
            labels,
            lesson_texts(shop.fitting, sample, human),
            {one.text: one.language for one in drawn},
        )
        gold = {text: human[text] for text in [*checks.texts, *pilot.pool_texts]}
        _check_labels(gold, len(checks.texts), min_score)
        heard = _ask(pilot)

        verdicts = {text: heard[pilot.styles.lean[0]][text][JUDGE_VOTES] for text in pilot.lessons}
        lessons = {text: one.label for text, one in verdicts.items() if one.label} | human
        student = fit_student(shop.fitting, lessons, run.output / ROUTER_FOLDER)
        held_out = to_answers(student.predict(list(gold)), student.name)
        options = all_options(pilot, heard, gold, held_out, metric)

        def board(rows: int) -> Scoreboard:
            given = [option.labels[:rows] for option in options]
            return Scoreboard(run.task, metric, [*gold.values()][:rows], given, run.settings.seed)

        # The pool is no random sample, so it compares plans, but supports no promise.
        scored = board(len(gold) if min_score is None else len(checks.texts))
        won = choose(
            scored, np.array([o.usd for o in options]), sample.distinct, max_usd, min_score
        )
        lines = lines_of(scored, options, sample.distinct)
        chosen = path = None
        if won.winner is None:
            retire_plan(run)
        else:
            budget = run.settings.budget_usd if max_usd is None else max_usd
            learnt = {"seen": list(map(text_key, human)), "lessons": lessons}
            chosen = lines[won.winner]
            path = write_plan(run, options[won.winner], won.reason, budget, learnt)
        return Plan(
            chosen=chosen,
            reason=won.reason,
            path=path,
            scheme=lines[0],
            ablation=[line for line in lines if not line.name.startswith(ROUTER)],
            frontier=frontier(lines, [lines[0], chosen]),
            metric=metric,
            plans_tried=len(options),
            rows_scored=len(scored.gold),
            human_labels=len(human),
            judge_labels=len(lessons) - len(human),
            more_labels=won.more_labels,
            pilot_usd=shop.billed,
        )


def _check(
    run: Run, max_usd: float | None, min_score: float | None, labels: int, pilot_usd: float | None
) -> None:
    for name, usd in (("--max-usd", max_usd), ("--pilot-usd", pilot_usd)):
        if usd is not None and not 0 <= usd < math.inf:
            raise InputError(f"{name} must be 0 or more, not {usd}.")
    if min_score is not None and not 0 < min_score < 1:
        raise InputError(f"--min-score lies between 0 and 1, such as 0.8, not {min_score:g}.")
    if labels < 1:
        raise InputError(f"--labels must be 1 or more, not {labels}.")
    if run.settings.router or run.settings.replay:
        raise InputError(f"{run.path} is a plan or a replay. Plan the run file that it came from.")
    for model in run.shop.panel.llms:
        if not model.price:
            raise model.unpriced("A plan compares costs")


def _check_labels(gold: Mapping[str, str], checks: int, min_score: float | None) -> None:
    if min_score is not None and not checks:
        raise InputError(
            "--min-score needs random rows beside the pool, and there are none. Raise --labels."
        )
    if len(set(gold.values())) < 2:
        raise InputError(
            f"The {len(gold)} coded texts hold fewer than two labels, so they cannot tell plans "
            "apart. Raise --labels. Texts that a trained model has learnt from do not count."
        )


def _ask(pilot: Pilot) -> Heard:
    dispatcher = pilot.fitting.dispatcher
    ledger, dispatcher.batch = dispatcher.ledger, False  # a batch could take a day for each trial
    estimate = pilot.estimate()
    if estimate.usd:
        cost = (
            f"The pilot will cost about {dollars(estimate.usd)} ({dollars(estimate.usd_low)} to "
            f"{dollars(estimate.usd_high)}), in {estimate.requests:,} requests."
        )
        if estimate.usd > (left := max(ledger.budget - ledger.committed, 0)):
            raise Incomplete(f"{cost} It has {dollars(left)}: raise --pilot-usd or budget_usd.")
        note(cost)
    check_before_spending(estimate, dispatcher)
    return pilot.ask()
