"""How a pipeline gets its answers: from the record, from a local voter, or by a request."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from poliprompt.answers import PENDING, Answer
from poliprompt.llm.dispatcher import Dispatcher, Inbox
from poliprompt.llm.jobs import Question, Stage, by_stage
from poliprompt.voting.base import JUDGE, Case, Labeller, Move, Row, Send, Voter, question_id
from poliprompt.voting.by_chunk import load_values, save_values
from poliprompt.voting.conditions import Conditions
from poliprompt.voting.llm import LLMVoter


class Asking:
    """It puts each answer in its row. A case counts those that it still awaits."""

    def __init__(self, conditions: Conditions, dispatcher: Dispatcher, recall: bool) -> None:
        self.recall = recall
        self._conditions, self._dispatcher, self._record = conditions, dispatcher, dispatcher.record
        self._roles: dict[object, tuple[int, str]] = {}  # an LLM's variable and name
        self._at_once: set[object] = set()  # the LLMs that are asked about every text
        self._riders: list[tuple[int, LLMVoter]] = []  # the first of dependent variables
        for at, labeller in enumerate(conditions.in_order):
            for name, voter in labeller.voters.items():
                if isinstance(voter, LLMVoter):
                    self._roles[voter] = (at, name)
                    if name in labeller.first_voters and at in conditions.dependent:
                        self._riders.append((at, voter))
                    elif name in labeller.first_voters:
                        self._at_once.add(voter)
        self._inbox = Inbox()
        self._waiting: dict[int, Case] = {}  # by rank
        self._unpacked: dict[Stage, list[list[Question]]] = defaultdict(list)  # text by text
        self._submitted = 0

    def ask_chunk(self, labeller: Labeller, key: str, rows: Sequence[Row]) -> None:
        """Get the answers of those first voters that answer a whole chunk at once."""
        for name in labeller.first_voters:
            voter = labeller.voters[name]
            stored = list(map(Answer.from_list, load_values(self._record, voter.key, key) or ()))
            if not (answers := voter.ask_chunk(rows, stored, self.recall)):
                continue
            if answers is not stored and not (self.recall or self._dispatcher.dry):
                save_values(self._record, voter.key, key, answers)
            for row, answer in zip(rows, answers, strict=True):
                row.answers[name] = answer

    def from_record(self, moving: Mapping[Case, Sequence[Move]]) -> set[Case]:
        """Make those of a case's several moves that were paid for. Returns the cases that moved."""
        alike: dict[Move, list[Case]] = defaultdict(list)
        for case, moves in moving.items() if len(self._conditions.in_order) > 1 else ():
            for at, names in moves if len(moves) > 1 else ():
                alike[at, tuple(names)].append(case)
        moved = set()
        for (at, names), cases in alike.items():
            voters = [self._conditions.in_order[at].voters[name] for name in names]
            if any(voter.local for voter in voters):
                continue
            rows = [case.rows[at] for case in cases]
            found = zip(*(self._recorded(voter, rows) for voter in voters), strict=True)
            for case, answers in zip(cases, found, strict=True):
                if not any(answer.pending or answer.error for answer in answers):
                    case.rows[at].answers.update(zip(names, answers, strict=True))
                    moved.add(case)
        return moved

    def _recorded(self, voter: Voter, rows: Sequence[Row]) -> list[Answer]:
        known = self._record.answers(voter.key, ids := [question_id(voter, row) for row in rows])
        return [known.get(id, PENDING) for id in ids]

    def ask(self, wanted: Mapping[tuple[int, str], Sequence[Case]]) -> None:
        """`wanted` has the cases to ask about, by a variable's place and a voter's name."""
        new: list[Question] = []
        for (at, name), cases in wanted.items():
            self._ask(at, name, cases, new.extend)
        if not new:
            return
        new += self._riding_with(new)
        new.sort(key=lambda question: (question.rank, self._roles[question.part][0]))
        for stage, texts in by_stage(new).items():
            self._send(stage, texts, self._at_once.isdisjoint(one.part for one in texts[0]))

    def receive(self) -> list[Case]:
        """Wait for answers. Returns the cases that now have all that they awaited."""
        if not self._submitted:  # no answer can come that would fill the last packs
            for stage in list(self._unpacked):
                self._send(stage, [], whole_packs=False)
        arrivals = self._dispatcher.receive(self._inbox)
        self._submitted -= len(arrivals)
        ready = []
        for stage, question, answer in arrivals:
            at, name = self._roles[stage]
            question.detail.answers[name] = self._or_last_failure(at, name, question, answer)
            (case := self._waiting[question.rank]).awaited -= 1
            if not case.awaited:
                ready.append(self._waiting.pop(question.rank))
        return ready

    def _ask(self, at: int, name: str, cases: Sequence[Case], send: Send) -> None:
        voter = self._conditions.in_order[at].voters[name]
        pairs = [(question_id(voter, row := case.rows[at]), row) for case in cases]
        ids = [id for id, _ in pairs]
        known = self._record.answers(voter.key, ids)
        unpaid = () if voter.local else (id for id, row in pairs if row.ruled_out)
        recalled = {id: known.get(id, PENDING) for id in (ids if self.recall else unpaid)}
        if voter.reads_languages:
            known = {}  # the record holds these by text alone, and a language may have changed
        known = {id: answer for id, answer in known.items() if not answer.error} | recalled
        if missing := [(id, row) for id, row in pairs if id not in known]:
            known |= (new := voter.ask(missing, send))
            if new and not self._dispatcher.dry:
                self._record.add(voter.key, (one for one in new.items() if not one[1].pending))
        for case, (id, row) in zip(cases, pairs, strict=True):
            if id in known:
                row.answers[name] = known[id]
            else:
                case.awaited += 1
                self._waiting[row.rank] = case

    def _riding_with(self, questions: Sequence[Question]) -> list[Question]:
        """A model that reads a text anyway is also asked about the variables that may yet apply."""
        riding = []
        for at, voter in self._riders:
            ranks = {
                one.rank for one in questions if one.part and one.part.company == voter.company
            }
            cases = [self._waiting[rank].rows for rank in ranks]
            rows = [
                rows[at]
                for rows in cases
                if not rows[at].decision and self._conditions.applies(at, rows) is None
            ]
            known = self._record.answers(voter.key, [row.key for row in rows])
            riding += voter.questions([row for row in rows if row.key not in known])
        for question in riding:
            question.rides = True
        return riding

    def _send(self, stage: Stage, new: list[list[Question]], whole_packs: bool) -> None:
        """Later questions trickle in, so they wait until they fill a pack."""
        texts = self._unpacked[stage] + new
        count = len(texts) - (len(texts) % stage.pack if whole_packs else 0)
        self._unpacked[stage] = texts[count:]
        if questions := [question for text in texts[:count] for question in text]:
            self._submitted += sum(not question.rides for question in questions)
            self._dispatcher.submit(stage, questions, self._inbox)

    def _or_last_failure(self, at: int, name: str, question: Question, answer: Answer) -> Answer:
        """A retry that the budget puts off must not cost a row the label that the judge gave it."""
        labeller = self._conditions.in_order[at]
        judged = name != JUDGE and JUDGE in labeller.voters and not self._dispatcher.dry
        if answer.pending and question.failed_before and judged:
            return self._record.answers(labeller.voters[name].key, [question.id])[question.id]
        return answer
