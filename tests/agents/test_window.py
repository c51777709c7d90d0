from hypothesis import given
from hypothesis import strategies as st

from graph_kernels.errors import CodedError
from runtime.agents.records import Message, ToolCall
from runtime.agents.window import size_of, within

sizes = st.sampled_from([1, 200, 3000])
turns = st.lists(
    st.tuples(sizes, st.lists(st.lists(sizes, min_size=1, max_size=3), max_size=3)), min_size=1, max_size=5
)


def history_of(turns):
    messages = []

    def add(role, **fields):
        messages.append(Message(role=role, message_id=str(len(messages)), **fields))

    for question, steps in turns:
        add("user", content="q" * question)
        for results in steps:
            ids = [f"{len(messages)}.{number}" for number in range(len(results))]
            add("assistant", tool_calls=[ToolCall(tool_call_id=id_, name="t", arguments={}) for id_ in ids])
            for id_, size in zip(ids, results, strict=True):
                add("tool", tool_call_id=id_, result={"result_id": id_, "rows": "r" * size})
    return messages


@given(turns, st.sampled_from([300, 1000, 5000, 20_000, 10**6]))
def test_what_is_shown_fits_and_is_a_conversation(turns, max_bytes):
    messages = history_of(turns)
    try:
        shown = within(messages, max_bytes)
    except CodedError:
        assert turns[-1][0] + 1000 > max_bytes
        return
    assert sum(map(size_of, shown)) <= max_bytes
    assert shown == messages or max_bytes < 10**6
    assert shown[0].role == "user"
    assert [m for m in shown if m.role == "user"][-1] == [m for m in messages if m.role == "user"][-1]
    assert shown[-1].message_id == messages[-1].message_id
    called = [call.tool_call_id for message in shown for call in message.tool_calls]
    assert called == [message.result["result_id"] for message in shown if message.role == "tool"]
