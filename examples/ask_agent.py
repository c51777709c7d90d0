"""Asks the built-in analyst about Zachary's karate club. It shows each call, and asks for approvals.

GRAPHRAY_MODEL=openai:NAME GRAPHRAY_MODEL_API_KEY=KEY python examples/ask_agent.py [QUESTION]

Those two settings are the server's: one that is already running must have been started with them.
"""

import sys

from graphray import Client, Event, PendingCall

QUESTION = "The club split in two. Who led each side, and who stood between them?"


def show(event: Event) -> None:
    if event.type == "tool_call":
        print("Calling", event.data["name"], event.data["arguments"])


def decide(call: PendingCall) -> dict[str, object]:
    if call.name == "ask_user":
        return call.approve(input(f"{call.arguments['question']} "))
    return call.approve() if input(f"Run {call.name}? [y/N] ") == "y" else call.reject()


with Client(start_server=True) as client:
    session = client.create_session("karate club")
    session.load_dataset("karate")
    turn = session.chat(" ".join(sys.argv[1:]) or QUESTION, on_event=show, decide=decide)
    print(turn.content)
    for result in turn.results:
        if "result_id" in result and "evidence" in result:
            print(f"{result.result_id} is {result.evidence.exactness}, over the {result.evidence.scope}.")
