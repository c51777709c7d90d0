"""The one declaration of a tool, from which every interface and the scheduler derive."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property, wraps
from typing import Any, Literal, NamedTuple, get_type_hints

from pydantic import BaseModel, ConfigDict

from runtime.scheduling.conflicts import Access
from runtime.sessions.manifest import Manifest
from runtime.tools.schemas import listed_schema, schema_of

GRAPH = "graph"


class Arguments(BaseModel):
    # Built on first use, since building every tool's models would add half a second to each process's start.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Result(BaseModel):
    model_config = ConfigDict(defer_build=True)

    success: Literal[True] = True


class Cost(StrEnum):
    """Where a tool runs."""

    # At the ingress, on the store, without a lease.
    CONTROL = "control"
    # In the session's actor, writing nothing. One that proves too large goes to a worker.
    LOOKUP = "lookup"
    # In the session's actor, as a job that changes only the manifest.
    MANIFEST = "manifest"
    # In a worker, as a job.
    TASK = "task"


class Estimate(NamedTuple):
    """`work` is in units of one edge read by an iterative kernel, and picks the lane."""

    work: float = 0
    memory_bytes: int = 0
    gpus: int = 0
    # Processes that must all run at once.
    workers: int = 1
    # What the job can make do with, by streaming or by partitions, where it can.
    least_memory_bytes: int | None = None

    def memory_within(self, limit: int) -> int:
        """More than `limit` only if the job cannot run in that."""
        can_adapt = self.least_memory_bytes is not None and self.least_memory_bytes <= limit
        return min(self.memory_bytes, limit) if can_adapt else self.memory_bytes


class Promise(NamedTuple):
    """What a method's answer is worth, and how the method scales."""

    # The usual one, and then any that a limit or a sample can lead to.
    exactness: tuple[str, ...] = ("exact",)
    splits_by: Literal["source", "partition"] | None = None
    # From the nodes, the edges and the arguments, where too long a run is refused.
    seconds: Callable[[int, int, Any], float] = lambda nodes, edges, arguments: 0


MAY_BE_BOUNDED = Promise(("exact", "bounded"))


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[BaseModel]
    result: type[Result]
    function: Callable[[Any, Any], Any]
    cost: Cost
    # A resource may name arguments, as in `file:{filename}`.
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    # Arguments with which the tool only reads what it otherwise writes.
    is_dry_run: Callable[[Any], bool] = lambda arguments: False
    # For a tool that only runs another: that one and its arguments, whose leases and approval then apply.
    delegate: Callable[[Any], tuple["Tool", BaseModel]] | None = None
    barrier: bool = False
    background: bool = False
    estimate: Callable[[Any, Manifest], Estimate] = lambda arguments, manifest: Estimate()
    # The rule for parallel edges, by method.
    parallel_edges: Mapping[str, str] = field(default_factory=dict)
    # By method, for an analysis. None stands for one method, which is exact.
    promises: Mapping[str, Promise] = field(default_factory=dict)
    # The same arguments on the same snapshot always give the same answer.
    cacheable: bool = False
    # May be the first call of an MCP chat, which has no session yet.
    starts_session: bool = False
    # An agent asks its user first, unless the agent is configured otherwise.
    needs_approval: bool = False
    # Whether these arguments have it consult a model. With none configured, the call is refused at once.
    needs_model: Callable[[Any], bool] = lambda arguments: False
    # False for what only a route of its own may call.
    listed: bool = True
    # The storage backend with which it comes to be listed.
    backend: str | None = None
    # Seen and called by agents, and by neither HTTP nor MCP.
    agents_only: bool = False
    # False where an interrupted attempt must not be followed by another.
    repeatable: bool = True
    # It runs in the heavy lane, in workers that keep torch loaded.
    uses_torch: bool = False
    # Whether this machine can run it. If not, no agent has it.
    is_available: Callable[[], bool] = lambda: True

    @cached_property
    def full_input_schema(self) -> dict[str, Any]:
        return schema_of(self.arguments)

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        """What a model is shown, together with `TOOL_GUIDE`."""
        return listed_schema(self.full_input_schema)

    @cached_property
    def output_schema(self) -> dict[str, Any]:
        return schema_of(self.result, "serialization")

    def asks_first(self, arguments: BaseModel) -> bool:
        """What the tenant has once seen cannot be taken back, so sharing needs approval in any tool."""
        return self.needs_approval or getattr(arguments, "visibility", None) == "tenant"

    def access(self, arguments: BaseModel) -> Access:
        if self.delegate:
            inner, given = self.delegate(arguments)
            return inner.access(given)
        access = self._declared_access(arguments)
        return Access(access.reads | access.writes) if self.is_dry_run(arguments) else access

    def _declared_access(self, arguments: BaseModel) -> Access:
        if not any("{" in resource for resource in self.reads + self.writes):
            return Access(frozenset(self.reads), frozenset(self.writes), self.barrier)
        return Access(_filled_in(self.reads, arguments), _filled_in(self.writes, arguments), self.barrier)


def _filled_in(resources: tuple[str, ...], arguments: BaseModel) -> frozenset[str]:
    """An argument that is a list names a resource with each of its items."""
    filled = set()
    for resource in resources:
        kind, _, argument = resource.removesuffix("}").partition("{")
        value = getattr(arguments, argument) if argument else ""
        filled |= {f"{kind}{item}" for item in (value if isinstance(value, list) else [value])}
    return frozenset(filled)


def tool(cost: Cost, **declared: Any) -> Callable[[Callable[[Any, Any], Any]], Tool]:
    """Declares `function(context, arguments) -> result`. Its name and docstring are what callers see."""

    def declare(function: Callable[[Any, Any], Any]) -> Tool:
        hints = get_type_hints(function)
        description = " ".join((inspect.getdoc(function) or "").split())
        types = {"arguments": hints["arguments"], "result": hints["return"]}
        run = _keeping_its_table(function) if cost is Cost.TASK else function
        return Tool(function.__name__, description, function=run, cost=cost, **(types | declared))

    return declare


def _keeping_its_table(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    @wraps(function)
    def run(context: Any, arguments: Any) -> Any:
        result = function(context, arguments)
        context.write_staged_table(function.__name__, arguments, result)
        return result

    return run
