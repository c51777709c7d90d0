"""The official A2A client, signed in, and what a client makes of what it is sent."""

import uuid
from contextlib import asynccontextmanager

import httpx
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from a2a.types import a2a_pb2 as a2a
from google.protobuf.json_format import MessageToDict, ParseDict

INTERFACES = [(binding, version) for version in ("1.0", "0.3") for binding in ("JSONRPC", "HTTP+JSON")]


@asynccontextmanager
async def a2a_client(url, key, interface=INTERFACES[0], streaming=True):
    headers = {"Authorization": f"Bearer {key}"}
    async with httpx.AsyncClient(headers=headers, timeout=120, trust_env=False, verify=False) as http:
        card = await A2ACardResolver(http, url).get_agent_card()
        [chosen] = [
            i for i in card.supported_interfaces if (i.protocol_binding, i.protocol_version) == interface
        ]
        del card.supported_interfaces[:]
        card.supported_interfaces.append(chosen)
        config = ClientConfig(
            streaming=streaming, httpx_client=http, supported_protocol_bindings=[interface[0]]
        )
        yield ClientFactory(config).create(card)


def request(*parts, configuration=None, **ids):
    """A part is text, or its JSON."""
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    message = {"message_id": uuid.uuid4().hex, "role": "ROLE_USER", "parts": parts, **ids}
    return ParseDict({"message": message, "configuration": configuration}, a2a.SendMessageRequest())


def calls(*named):
    return {"data": {"calls": [{"tool": tool, "arguments": arguments} for tool, arguments in named]}}


class Seen:
    """A task, assembled from a stream by A2A's rules."""

    def __init__(self):
        self.id = self.context_id = self.status = self.message = None
        self.artifacts, self.events, self.states = {}, [], []

    @property
    def state(self):
        return a2a.TaskState.Name(self.status.state).removeprefix("TASK_STATE_")

    @property
    def texts(self):
        return [parts[0]["text"] for parts in self.artifacts.values() if "text" in parts[0]]

    @property
    def results(self):
        return [parts[0]["data"] for name, parts in self.artifacts.items() if name.startswith("result")]

    def take(self, response):
        if response.HasField("message"):
            self.message = response.message
        elif response.HasField("task"):
            self.id, self.context_id, self.status = (
                response.task.id,
                response.task.context_id,
                response.task.status,
            )
            self.artifacts = {
                a.artifact_id: list(map(MessageToDict, a.parts)) for a in response.task.artifacts
            }
        elif response.HasField("status_update"):
            self.status = response.status_update.status
            self.events.append(MessageToDict(self.status.message.parts[0].data))
            self.states.append(self.state)
        else:
            artifact = response.artifact_update.artifact
            if response.artifact_update.append:
                self.artifacts[artifact.artifact_id][0]["text"] += artifact.parts[0].text
            else:
                self.artifacts[artifact.artifact_id] = list(map(MessageToDict, artifact.parts))
        return self

    async def read(self, stream, until=lambda seen: False):
        async for response in stream:
            if until(self.take(response)):
                break
        return self


async def say(client, *parts, **fields):
    return await Seen().read(client.send_message(request(*parts, **fields)))


async def stored(client, task_id):
    return Seen().take(a2a.StreamResponse(task=await client.get_task(a2a.GetTaskRequest(id=task_id))))
