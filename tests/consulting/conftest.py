import asyncio
import json

import pytest

from runtime.agents import model_step
from runtime.config import Settings
from runtime.jobs.attempts import execute
from runtime.store import ledger
from tests.runtime.conftest import store  # noqa: F401
from tests.support.local import SCOPE, LocalSession
from tests.support.scripted_model import ScriptedModel, Status


class Mind(ScriptedModel):
    """`answer(prompt)` gives a `Status`, a scripted response, text, or an object to send as JSON."""

    def __init__(self):
        super().__init__(self._respond)
        self.answer, self.heard = None, []

    def says(self, *answers):
        """In turn, and then the last again."""
        waiting = list(answers)
        self.answer = lambda prompt: waiting.pop(0) if waiting[1:] else waiting[0]

    def _respond(self, request):
        self.heard.append([message["content"] for message in request["messages"]])
        answer = self.answer(request["messages"][-1]["content"])
        if isinstance(answer, Status | list):
            return answer
        return [answer if isinstance(answer, str) else json.dumps(answer)]


class Consulting(LocalSession):
    """Its jobs run in threads, since they have event loops of their own."""

    def __init__(self, store, scope=SCOPE):  # noqa: F811
        super().__init__(store, scope)
        self.progress = []
        self.workers.run = self._run

    async def _run(self, attempt, lane):
        tool, store = self.catalog[attempt.call.tool], self.store  # noqa: F811

        def report(*progress):
            self.progress.append(progress)

        return await asyncio.to_thread(
            execute, tool, attempt, self.workers.graphs, report, store.database, store.settings
        )

    async def finish(self, tool, **arguments):
        return await self.ask("get_job_result", job_id=await self.start(tool, **arguments), wait=60)

    async def select(self, sql):
        return [tuple(row.values()) for row in (await self.ask("query_graph", sql=sql, limit=1000))["rows"]]

    def tokens(self):
        return self.store.run(ledger.total, self.key.scope.tenant).model_tokens


@pytest.fixture
def mind(monkeypatch):
    monkeypatch.setattr(model_step, "FIRST_PAUSE_SECONDS", 0.001)
    with Mind() as mind:
        yield mind


@pytest.fixture
def settings(tmp_path, mind):
    return Settings(data_dir=tmp_path, model="scripted", model_base_url=mind.url, model_api_key="hidden-key")


@pytest.fixture
async def open_session(store):  # noqa: F811
    opened = []
    yield lambda *scope: opened.append(Consulting(store, *scope)) or opened[-1]
    for session in opened:
        if session.live:
            await session.live.close()


@pytest.fixture
def session(open_session):
    return open_session()
