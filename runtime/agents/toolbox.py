"""The tools of one agent, and which of them its model is shown."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import orjson
from pydantic import BaseModel, Field

from runtime.agents.records import ASK_USER, Message
from runtime.registry.outside import OutsideTool
from runtime.registry.resolution import ResolvedAgent
from runtime.replies import Reply, nearest_names, not_found, parse
from runtime.tools.catalog import Catalog, listed
from runtime.tools.declaration import Arguments, Tool
from runtime.tools.schemas import schema_of

SEARCH_TOOLS = "search_tools"

_CORE = (
    "load_graph",
    "load_graph_from_upload",
    "get_graph_info",
    "search_node",
    "get_node_info",
    "get_neighbors",
    "shortest_path",
    "node_centrality",
    "community_detection",
    "query_graph",
    "get_result",
)
_FOUND_A_SEARCH = 5
_MOST_FOUND_SHOWN = 20
# Comparing the starts of words lets "cycle" find "cycles", and "colouring" find "color".
_STEM_LETTERS = 4


class Offer(NamedTuple):
    """A tool as a model sees it."""

    name: str
    description: str
    input_schema: dict[str, Any]


class Question(Arguments):
    question: str = Field(min_length=1, max_length=10_000)


class ToolQuery(Arguments):
    query: str = Field(max_length=1000, description="A few words on what you need, or a tool's name.")


_OWN_OFFERS = (
    Offer(
        SEARCH_TOOLS,
        "Finds more tools and makes them available: other algorithms (cycles, flows, components, matchings, "
        "similarity), data sets, tables, versions, learning, documents, reports, exports and the workspace.",
        schema_of(ToolQuery),
    ),
    Offer(ASK_USER, "Asks the user what only they can say, and waits for the answer.", schema_of(Question)),
)


class Toolbox:
    def __init__(self, catalog: Catalog, agent: ResolvedAgent, outside: Iterable[OutsideTool]) -> None:
        self.agent = agent
        # A tool that the agent may not use looks like one that does not exist.
        self._own = {tool.name: tool for tool in listed(catalog, for_agent=True) if agent.allows(tool.name)}
        self._all: dict[str, Tool | OutsideTool] = {tool.name: tool for tool in outside}
        self._all |= self._own

    def is_outside(self, name: str) -> bool:
        return name in self._all and name not in self._own

    def own(self, name: str) -> Tool:
        if name not in self._own:
            raise not_found("tool", name, nearest_names(name, list(self._all)))
        return self._own[name]

    def outside_needs_approval(self, name: str) -> bool:
        return self.agent.approval.get(name, self._all[name].needs_approval)

    def needs_approval(self, tool: Tool, arguments: BaseModel) -> bool:
        """A tool that only runs another is refused, or needs approval, whenever that one would."""
        if tool.delegate:
            inner, given = tool.delegate(arguments)
            if self.needs_approval(self.own(inner.name), given):
                return True
        return self.agent.approval.get(tool.name, tool.asks_first(arguments))

    def shown(self, messages: Sequence[Message]) -> list[Offer]:
        """The core tools, and those lately found or called. An agent with few tools is shown them all."""
        if len(self._all) <= len(_CORE) + _FOUND_A_SEARCH:
            return [*map(self._offer, self._all), _OWN_OFFERS[1]]
        mentioned = (name for message in reversed(messages) for name in _mentioned(message))
        found = [name for name in dict.fromkeys(mentioned) if name not in _CORE][:_MOST_FOUND_SHOWN]
        # A steady order keeps the start of the prompt in the provider's cache.
        names = [*_CORE, *sorted(found)]
        return [*_OWN_OFFERS, *(self._offer(name) for name in names if name in self._all)]

    def search(self, arguments: object) -> Reply:
        wanted = _stems(parse(ToolQuery, arguments).query)
        offers = {name: self._offer(name) for name in self._all}
        texts = {name: _stems(f"{offer.description} {_choices(offer)}") for name, offer in offers.items()}
        scores = dict.fromkeys(offers, 0.0)
        for stem in wanted:
            # A word counts for more the rarer it is, and thrice in a name.
            hits = {name: 3 if stem in _stems(name) else stem in text for name, text in texts.items()}
            rarity = math.log(1 + len(hits) / (1 + sum(map(bool, hits.values()))))
            scores = {name: score + hits[name] * rarity for name, score in scores.items()}
        best = sorted(filter(scores.get, scores), key=scores.__getitem__, reverse=True)[:_FOUND_A_SEARCH]
        found = [{"name": name, "description": offers[name].description} for name in best]
        return Reply(200, orjson.dumps({"success": True, "tools": found}))

    def _offer(self, name: str) -> Offer:
        return Offer(name, self._all[name].description, self._all[name].input_schema)


def _mentioned(message: Message) -> list[str]:
    if message.name == SEARCH_TOOLS and message.result:
        return [tool["name"] for tool in message.result.get("tools", ())]
    return [call.name for call in message.tool_calls]


def _choices(offer: Offer) -> str:
    method = offer.input_schema.get("properties", {}).get("method")
    return str(method.get("enum", "")) if isinstance(method, dict) else ""


@lru_cache(1024)
def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:_STEM_LETTERS] for word in re.findall(r"[^\W_]+", text.casefold()))
