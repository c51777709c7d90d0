"""The construction agent: a model proposes, trials decide, and the model hears their verdicts."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

import orjson
from pydantic import BaseModel, Field, ValidationError

from graph_kernels.construction.options import Proposal, ProposalReport, QuestionReport, Report, Wishes
from graph_kernels.construction.relations import Relations
from graph_kernels.construction.routes import Route
from graph_kernels.construction.trials import Trials
from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Graph
from graph_kernels.graph.transforms import with_notes
from runtime.consulting.consultant import Consultant, Unusable, explained, failure
from runtime.consulting.design_prompt import INSTRUCTIONS, tables_of
from runtime.consulting.experience import FACT, RECALLED_DATASETS, Experience, Lesson, changes_in
from runtime.jobs.progress import Report as Progress
from runtime.tools.context import Context

ROUNDS = 3
PROPOSALS_A_ROUND = 8
_MOST_CONSIDERED = 50
_MOST_MADE_UP = 5
_WAY_OUT = 'Nothing was made. Try another model, or mode="rules".'
_CAVEAT = "A model chose some of this graph's keys or shape. get_graph_construction_status lists which."


class _Translation(BaseModel):
    number: int | None = None
    question: str = Field("", max_length=500)
    joins: list[tuple[str, str]] = Field(min_length=1, max_length=12)


@dataclass
class Designer:
    trials: Trials
    experience: Experience
    # By number. Empty if the model is to make them up.
    questions: dict[int, str]
    lessons: list[Lesson] = field(default_factory=list)
    _routes: dict[int, Route] = field(default_factory=dict)
    _problems: dict[int, str] = field(default_factory=dict)
    _tried: list[ProposalReport] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)

    async def run(self, consultant: Consultant, progress: Progress) -> tuple[Graph, Report]:
        async with aclosing(consultant):
            for number in range(ROUNDS):
                progress(0.3 + 0.5 * number / ROUNDS, f"Asking the model, round {number + 1}")
                try:
                    reply = await consultant.ask(INSTRUCTIONS, self._prompt(consultant.prompt_bytes), _lists)
                except Unusable as problem:
                    if not number:
                        raise failure(problem, _WAY_OUT) from None
                    self._notes.append(f"The model's reply in round {number + 1} was unusable: {problem}.")
                    break
                progress(0.3 + 0.5 * (number + 0.5) / ROUNDS, "Trying its proposals")
                self._translate(reply["questions"])
                if not self._try_all(reply["proposals"]) and not self._problems:
                    break
        if self._problems and not self._routes:
            raise failure(Unusable(next(iter(self._problems.values())).rstrip(".")), _WAY_OUT)
        if not self._routes:
            self._notes.append("No question joins tables, so no proposal could be measured.")
        self._notes.append(f"The model {consultant.model_name} used {consultant.tokens:,} tokens.")
        graph = self.trials.best.placement.graph
        return with_notes(graph, _CAVEAT) if any(each.kept for each in self._tried) else graph, self._report()

    def _prompt(self, most_bytes: int) -> str:
        best = self.trials.best
        state = {
            "questions": [each.model_dump(exclude_none=True) for each in self._answers()],
            "tables": tables_of(best),
            "edge_types": list(best.placement.edges_by_type),
            "helped_before": self.experience.that_helped(),
            "tried": [each.model_dump() for each in self._tried],
        }
        if len(prompt := orjson.dumps(state)) + len(INSTRUCTIONS) > most_bytes:
            message = "The tables' columns do not fit the model's context. Leave some out with `exclude`."
            raise CodedError("LIMIT_EXCEEDED", message)
        return prompt.decode()

    def _translate(self, items: list[Any]) -> None:
        """A question keeps its first valid joins, so that the goal cannot move to fit a proposal."""
        makes_up = not self.questions
        for place, item in enumerate(items[:_MOST_MADE_UP] if makes_up else items[:_MOST_CONSIDERED], 1):
            number = place
            try:
                given = _Translation.model_validate(item)
                if makes_up:
                    self.questions[number] = f"(The model's own) {given.question}"
                else:
                    number = given.number or place
                if number in self.questions and number not in self._routes:
                    self._routes[number] = self.trials.router.route(given.joins)
                    self._problems.pop(number, None)
            except (ValidationError, CodedError) as error:
                if number in self.questions and number not in self._routes:
                    self._problems[number] = explained(error)

    def _try_all(self, items: list[Any]) -> bool:
        """Returns whether there was anything new."""
        count, proposals, seen = len(self._tried), [], [each.proposal for each in self._tried]
        for item in items[:_MOST_CONSIDERED] if self._routes else ():
            try:
                proposal = Proposal.model_validate(item)
            except ValidationError as error:
                verdict = f"It is malformed: {explained(error)}."
                if verdict not in (each.verdict for each in self._tried):
                    self._tried.append(ProposalReport(proposal={}, reason="", kept=False, verdict=verdict))
                continue
            if proposal.changes() not in seen:
                seen.append(proposal.changes())
                proposals.append(proposal)
        for proposal in sorted(proposals, key=self.experience.promise, reverse=True)[:PROPOSALS_A_ROUND]:
            self._try(proposal)
        return len(self._tried) > count

    def _try(self, proposal: Proposal) -> None:
        try:
            kept, verdict = self.trials.attempt(proposal, self._routes)
        except CodedError as error:
            # Its message may quote a cell, which the model must not see.
            kept, verdict = False, f"It cannot be applied ({error.code})."
            self._notes.append(f"Proposal {len(self._tried) + 1}: {error.message[:200]}")
        self._tried.append(
            ProposalReport(
                proposal=proposal.changes(), reason=proposal.reason[:200], kept=kept, verdict=verdict
            )
        )
        self.lessons += [(*change, kept) for change in changes_in(proposal, self.trials.by_rules.relations)]

    def _answers(self) -> list[QuestionReport]:
        answers, trials = [], self.trials
        for number, question in self.questions.items():
            answer = QuestionReport(number=number, question=question, problem=self._problems.get(number))
            if route := self._routes.get(number):
                by_rules = trials.router.walk(route, trials.by_rules.placement)
                answer.joins = [*map(str, route)]
                answer.steps_by_rules = len(by_rules) if by_rules else None
                answer.walk = trials.router.walk(route, trials.best.placement)
            answers.append(answer)
        return answers

    def _report(self) -> Report:
        best, by_rules = self.trials.best, self.trials.by_rules
        report = best.report
        report.questions, report.proposals = self._answers(), self._tried
        report.notes += self._notes
        # Construction took the model's wishes for the caller's.
        for table in report.tables:
            if table.table in best.wishes.keys.keys() - by_rules.wishes.keys.keys():
                table.key_origin = "inferred"
            if table.table in best.placement.edges:
                table.becomes = "edges"
        for key in report.foreign_keys:
            if key.column in best.wishes.foreign_keys.keys() - by_rules.wishes.foreign_keys.keys():
                key.origin, key.reason = "inferred", "the model's proposal, and its values"
        return report


def _lists(reply: Any) -> dict[str, list[Any]]:
    if not isinstance(reply, dict) or not isinstance(reply.get("proposals"), list):
        raise ValueError('it is no object with a list "proposals"')
    questions = reply.get("questions")
    return {"questions": questions if isinstance(questions, list) else [], "proposals": reply["proposals"]}


def construct_with_model(
    context: Context, relations: Relations, wishes: Wishes, questions: list[str], report: Report
) -> tuple[Graph, Report, dict[str, Any]]:
    """Also returns the facts to keep with the data set."""
    consultant, trials = Consultant(context, "construct_graph"), Trials(relations, wishes, report)
    earlier = context.assets.first_facts("dataset", RECALLED_DATASETS)
    experience = Experience((lesson for facts in earlier for lesson in facts.get(FACT, ())), relations)
    designer = Designer(trials, experience, dict(enumerate(questions, 1)))
    return *asyncio.run(designer.run(consultant, context.report)), {FACT: designer.lessons}
