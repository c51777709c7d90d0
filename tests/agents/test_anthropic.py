"""A whole turn in the wire format of Anthropic's Messages API."""

import json

import pytest

from tests.support.local_agent import codes, text_of
from tests.support.loopback import Recorder

pytestmark = pytest.mark.anyio


def streamed(block, deltas, stop_reason):
    message = {"id": "m", "type": "message", "role": "assistant", "model": "any", "content": []}
    events = [
        ("message_start", {"message": message | {"usage": {"input_tokens": 7, "output_tokens": 0}}}),
        ("content_block_start", {"index": 0, "content_block": block}),
        *(("content_block_delta", {"index": 0, "delta": delta}) for delta in deltas),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 3}}),
        ("message_stop", {}),
    ]
    frames = (f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events)
    return 200, {"Content-Type": "text/event-stream"}, "".join(frames).encode()


@pytest.fixture
def vendor():
    call = {"type": "tool_use", "id": "toolu_1", "name": "load_graph", "input": {}}
    arguments = [{"type": "input_json_delta", "partial_json": part} for part in ('{"edge_text"', ': "a b"}')]
    words = [{"type": "text_delta", "text": word} for word in ("One ", "edge.")]
    answers = iter(
        [streamed(call, arguments, "tool_use"), streamed({"type": "text", "text": ""}, words, "end_turn")]
    )
    with Recorder(lambda received: next(answers)) as vendor:
        yield vendor


@pytest.fixture
def settings(settings, vendor):
    return settings.model_copy(update={"model": "anthropic:any", "model_base_url": vendor.url})


@pytest.mark.parametrize("plain_settings", ["sqlite"], indirect=True)
async def test_a_turn_calls_a_tool_and_streams_its_answer(agent, vendor):
    found = await agent.say("Load it.")
    assert (found[-1]["type"], text_of(found), codes(found)) == ("done", "One edge.", [None])
    (result,) = json.loads(vendor.received[1].body)["messages"][-1]["content"]
    assert (result["type"], result["tool_use_id"]) == ("tool_result", "toolu_1")
    assert "num_edges" in json.dumps(result["content"])
