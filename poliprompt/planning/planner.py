"""Planning from start to end: human labels, the pilots, the choices, the run file."""

import math
from collections.abc import Sequence
from pathlib import Path

from poliprompt.display import dollars
from poliprompt.errors import Incomplete, InputError, about_variable
from poliprompt.planning.asking import approve
from poliprompt.planning.checks import human_labels
from poliprompt.planning.choice import RESERVE, Choice
from poliprompt.planning.codebook_plan import JointPlanner, KeptVariable
from poliprompt.planning.plan_file import retire_plan
from poliprompt.planning.result import Plan
from poliprompt.planning.scoring import metric_named
from poliprompt.planning.variable_planner import Goal, TooFewLabels, VariablePlanner
from poliprompt.progress import note
from poliprompt.runs import Run

LABELS = 200


def plan(
    run: Run | str | Path,
    max_usd: float | None = None,
    min_score: float | None = None,
    metric: str = "macro_f1",
    labels: int = LABELS,
    pilot_usd: float | None = None,
    variable: str | None = None,
) -> Plan:
    """Try the options of a run file on human-labelled rows, and write `<output>/plan.yaml`.

    By default the winner is the cheapest plan that scores as well as the paper's scheme. With
    `max_usd` it is the best that costs no more, and with `min_score` the cheapest that surely
    scores as much. `labels` counts the pool and the check rows. `pilot_usd` bounds this call.
    In a codebook, each variable that has classes gets its own plan, or only the one `variable`.
    """
    variable = variable or (run.name if isinstance(run, Run) else None)
    run, goal = Run(run.path if isinstance(run, Run) else run), Goal(max_usd, min_score, labels)
    views = [run.variable(task.name) for task in run.codebook.pick_categorical(variable)]
    metrics = {}
    for view in views:
        with about_variable(view.name):
            metrics[view.name] = metric_named(metric, view.task)
    _check(run, goal, pilot_usd)
    coordinator = run.annotator.coordinator
    with run.prepared(pilot_usd) as (pool, scan), coordinator.unbatched():
        pools, checks = human_labels(views, pool, scan, labels)
        coordinator.learn_from(pools, scan.sample.texts)
        if lacking := coordinator.lacking_codes():  # more codes would outdate the plan
            raise Incomplete("\n".join(lacking))
        planners: list[VariablePlanner] = []
        for view in views:
            try:
                with about_variable(name := view.name):
                    planners.append(VariablePlanner(view, scan, checks[name], goal, metrics[name]))
            except TooFewLabels as lack:
                if view is views[-1] and not planners:
                    raise
                note(str(lack))
        planned = {planner.run.name for planner in planners}
        kept = [
            KeptVariable(view, scan, goal) for view in run.variables if view.name not in planned
        ]
        stages = [stage for planner in planners for stage in planner.pilot.priced()]
        stages += [stage for one in kept for stage in one.rules_priced()]
        approve("The pilot", stages, planners[0].fitter)
        for planner in planners:
            planner.ask()
        for one in kept:  # the plan reads their rules from this folder
            one.fitter.write_rules()
        # What earlier plans' runs have spent bought answers that this one is likely to use.
        budget = math.inf if run.settings.budget_usd is None else run.settings.budget_usd
        left = max(budget - coordinator.dispatcher.ledger.committed, 0)
        _choose(planners, kept, None if max_usd is None else min(max_usd, left))
        found = (
            JointPlanner(run, planners, kept, goal).plan()
            if run.codebook.named
            else _alone(*planners)
        )
        if not found.chosen:
            retire_plan(run)
        elif found.chosen.usd > left:
            note(
                f"The pilot leaves {dollars(left)} of budget_usd, and the plan costs about "
                f"{dollars(found.chosen.usd)}. If its run stops, raise budget_usd in {found.path}."
            )
        return found


def _alone(planner: VariablePlanner) -> Plan:
    planner.teach()
    return planner.result(planner.winner.write() if planner.winner else None)


def _choose(
    planners: Sequence[VariablePlanner], kept: Sequence[KeptVariable], most: float | None
) -> None:
    """`most` is split as the scheme's costs are. What one variable leaves goes to the next."""
    if most is not None:
        most -= (unplanned := sum(one.usd_high for one in kept))
        if most < 0:
            reason = f"The variables that are not planned may cost {dollars(unplanned)} alone."
            for planner in planners:
                planner.take(Choice(None, reason))
            return
    waiting = sorted(planners, key=lambda planner: planner.lines[0].usd)
    for at, planner in enumerate(waiting):
        weights = [one.lines[0].usd + 1e-12 for one in waiting[at:]]
        planner.choose(most and most * (weights[0] / sum(weights)))
        if most and planner.winner:
            most -= RESERVE * planner.winner.line.usd


def _check(run: Run, goal: Goal, pilot_usd: float | None) -> None:
    for name, usd in (("--max-usd", goal.max_usd), ("--pilot-usd", pilot_usd)):
        if usd is not None and not 0 <= usd < math.inf:
            raise InputError(f"{name} must be 0 or more, not {usd}.")
    if goal.min_score is not None and not 0 < goal.min_score < 1:
        raise InputError(f"--min-score lies between 0 and 1, such as 0.8, not {goal.min_score:g}.")
    if goal.labels < 1:
        raise InputError(f"--labels must be 1 or more, not {goal.labels}.")
    if run.settings.replay or any(view.settings.router for view in run.variables):
        raise InputError(f"{run.path} is a plan or a replay. Plan the run file that it came from.")
    for model in run.annotator.coordinator.llms:
        if not model.price:
            raise model.unpriced("A plan compares costs")
