"""A session's agent in one process, on a runner that a test can kill."""

import asyncio
import json

from runtime.agents.records import Decision
from runtime.agents.requests import Said
from runtime.agents.runner import Runner
from runtime.agents.services import RunServices
from runtime.agents.turns import Turns
from runtime.store import events, history, sessions


class LocalAgent:
    """Also the `Runners` that reach it."""

    def __init__(self, session):
        self.session, self.store, self.key = session, session.store, session.key
        self.turns = Turns(self.store.settings, self.store.database, session.tools, self)
        self.drops_signals = False
        self.runner = self.new_runner()

    def new_runner(self):
        return Runner(RunServices.of(self.store.settings, self.store.database, self.session.tools), 0, 1)

    def become(self, agent_name):
        self.store.run(sessions.update, self.key, agent_name=agent_name)

    async def start(self, session, run_id):
        if not self.drops_signals:
            self.runner.start(session, run_id)

    async def stop(self, session, run_id):
        if not self.drops_signals:
            self.runner.stop(run_id)

    async def crash_and_recover(self):
        await self.runner.close()
        self.runner = self.new_runner()
        await self.runner.reconcile()

    async def begin(self, content, **fields):
        if not isinstance(content, str):
            content = json.dumps({"calls": [{"tool": tool, "arguments": given} for tool, given in content]})
        return await self.turns.say(self.key, Said(content, **fields))

    async def events_of(self, turn):
        async with asyncio.timeout(60):
            return [event async for page in self.turns.follow(*turn) for event in page]

    async def say(self, content, **fields):
        return await self.events_of(await self.begin(content, **fields))

    async def decide(self, *decisions):
        said = Said(decisions=[Decision(**decision) for decision in decisions])
        return await self.events_of(await self.turns.say(self.key, said))

    def log(self):
        return self.store.run(events.after, self.key, 0, 100_000)

    def messages(self):
        return self.store.run(history.page, self.key, 0, 1000)[0]


def of_type(found, kind):
    return [event["data"] for event in found if event["type"] == kind]


def codes(found):
    """Of each call in the order in which they were made; None for a success."""
    results = {data["tool_call_id"]: data["result"].get("code") for data in of_type(found, "tool_result")}
    return [results.get(call["tool_call_id"], "unanswered") for call in of_type(found, "tool_call")]


def text_of(found):
    """As a client must assemble it."""
    voided = {data["step_id"] for data in of_type(found, "step_reset")}
    return "".join(data["content"] for data in of_type(found, "token") if data["step_id"] not in voided)
