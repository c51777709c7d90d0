"""Which kinds of proposal have helped a user before.

A lesson holds the kind of change and the names of a table and its columns, and so never a cell's value. It is
kept with the data set that taught it, and goes when that is deleted.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from graph_kernels.construction.options import Proposal
from graph_kernels.construction.relations import Relations, find_columns
from graph_kernels.errors import CodedError

FACT = "experience"
RECALLED_DATASETS = 200
_MOST_CHANGES = 4
_MOST_TOLD = 20

# The kind of change, the table or column, and whether it helped.
Lesson = tuple[str, str, bool]


def changes_in(proposal: Proposal, relations: Relations) -> list[tuple[str, str]]:
    changes = [
        *(
            (part, label)
            for part in ("keys", "foreign_keys", "edge_tables")
            for label in getattr(proposal, part)
        ),
        *(
            (each.op, each.edge_type or ".".join(filter(None, (each.node_type, each.property))))
            for each in proposal.operations
        ),
    ]
    return [(kind, _in_schema(label, relations)) for kind, label in changes[:_MOST_CHANGES]]


def _in_schema(label: str, relations: Relations) -> str:
    """Empty unless it names a table or its columns, since a model may write anything there."""
    with suppress(CodedError):
        relation, columns = find_columns(relations, label)
        return (relation.label(columns) if columns else relation.name).casefold()[:200]
    return ""


class Experience:
    def __init__(self, lessons: Iterable[Lesson], relations: Relations) -> None:
        self._relations = relations
        self._tried, self._helped = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for kind, label, helped in lessons:
            for change in {(kind, label), (kind, "")}:
                self._tried[change] += 1
                self._helped[change] += helped

    def promise(self, proposal: Proposal) -> tuple[float, float]:
        """How often these very changes helped, and then changes of their kinds. A half if never tried."""
        changes = changes_in(proposal, self._relations)
        return self._rate([each for each in changes if each[1]]), self._rate(
            [(kind, "") for kind, _ in changes]
        )

    def that_helped(self) -> list[str]:
        """Of those that fit these tables, the most often first."""
        fitting = (change for change, times in self._helped.most_common() if times and change[1])
        return [" ".join(change) for change in fitting if _in_schema(change[1], self._relations)][:_MOST_TOLD]

    def _rate(self, changes: list[tuple[str, str]]) -> float:
        helped, tried = (sum(counts[change] for change in changes) for counts in (self._helped, self._tried))
        return (helped + 1) / (tried + 2)
