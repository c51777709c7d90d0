"""What each release stored opens whole in this one."""

import pytest
import sqlalchemy as sa

from runtime.config import Settings
from runtime.sealing import unseal
from runtime.store.schema.registry import definitions
from runtime.tenancy.scope import SessionKey
from tests.runtime.conftest import Store
from tests.support import stored_data
from tests.support.local import SCOPE, LocalSession
from tests.support.local_agent import LocalAgent, codes
from tests.support.web import web_client


@pytest.mark.anyio
@pytest.mark.parametrize("path", sorted(stored_data.FOLDER.iterdir()), ids=lambda path: path.stem)
async def test_a_releases_data_folder_opens_whole(path, tmp_path, model):
    pytest.importorskip("torch")
    record = stored_data.restore(path, tmp_path)
    scripted = {"model": "openai:scripted", "model_base_url": model.url}
    store = Store(Settings(data_dir=tmp_path / "data", **stored_data.SETTINGS, **scripted))
    session = LocalSession(store)
    session.key = SessionKey(SCOPE, record["session_id"])
    agent = LocalAgent(session)
    async with web_client(session, agent=agent) as client:
        client.headers["Authorization"] = f"Bearer {record['key']}"
        for (method, url, body), recorded in zip(record["questions"], record["answers"], strict=True):
            found = stored_data.answer_in(await client.request(method, url, json=body))
            stored_data.assert_holds(found, recorded, url)
    sealed = store.run(lambda connection: connection.scalar(sa.select(sa.func.max(definitions.c.sealed))))
    assert unseal(store.settings, sealed) == {"api_key": stored_data.PROVIDER_KEY}

    model.script(["Done."], prompt="Tidy up.")
    waiting = agent.log()
    call_id = next(event for event in waiting[::-1] if event["type"] == "tool_call")["data"]["tool_call_id"]
    await agent.decide({"tool_call_id": call_id, "decision": "approve"})
    assert codes(agent.log()) == [None, None]
    assert sorted(await session.versions()) == [2, 3]
    await agent.runner.close()
    await session.live.close()
    store.database.engine.dispose()
