"""The blocking client: the asynchronous one, on a transport that never suspends."""

import os
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Mapping
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from graphray.client.client import AsyncClient
from graphray.client.jobs import AsyncJob
from graphray.client.progress import OnProgress
from graphray.client.results import AsyncResult, Reply
from graphray.client.session import AsyncSession
from graphray.client.tools import Tools
from graphray.client.transport import BlockingTransport
from graphray.client.turns import AsyncTurn, Event, Transcript

Given = ParamSpec("Given")
Value = TypeVar("Value")
Awaited = Coroutine[Any, Any, Value]
Method = Callable[Concatenate[Any, Given], Value]


def _run(coroutine: Awaited[Value]) -> Value:
    try:
        coroutine.send(None)
    except StopIteration as returned:
        value: Value = returned.value
        return value
    raise RuntimeError("The blocking client was suspended.")


def _iterate(events: AsyncGenerator[Event, None]) -> Generator[Event, None, None]:
    try:
        while True:
            yield _run(events.asend(None))
    except StopAsyncIteration:
        return
    finally:
        _run(events.aclose())


def _giving(twin: Callable[[Any], Value], method: Method[Given, Any]) -> Method[Given, Value]:
    """The method of the asynchronous class, with what it returns made into a `twin`."""

    @wraps(method)
    def blocking(self: Any, /, *values: Given.args, **named: Given.kwargs) -> Value:
        answer = method(self._async, *values, **named)
        return twin(_run(answer) if isinstance(answer, Coroutine) else answer)

    return blocking


def _blocking(method: Method[Given, Awaited[Value]]) -> Method[Given, Value]:
    return _giving(lambda value: value, method)


class Result(Reply):
    """A tool's reply, as the server's JSON: `result.rows`, `result["value"]`, `result.evidence.exactness`."""

    def __init__(self, twin: AsyncResult) -> None:
        super().__init__(twin)
        self._async = twin
        self.picture = twin.picture

    to_arrow = _blocking(AsyncResult.to_arrow)
    to_pandas = _blocking(AsyncResult.to_pandas)
    save = _blocking(AsyncResult.save)


class Job:
    """Work on the server. It goes on whether or not anyone waits for it."""

    def __init__(self, twin: AsyncJob) -> None:
        self.id = twin.id
        self._async = twin

    def __repr__(self) -> str:
        return repr(self._async)

    info = _blocking(AsyncJob.info)
    cancel = _blocking(AsyncJob.cancel)
    result = _giving(Result, AsyncJob.result)


def _turn(twin: AsyncTurn) -> "Turn":
    return Turn(twin)


class Turn(Transcript):
    def __init__(self, twin: AsyncTurn) -> None:
        super().__init__(twin.events)
        self._async = twin

    @property
    def results(self) -> list[Result]:
        """The replies to the agent's calls, those that failed included."""
        return [Result(result) for result in self._async.results]

    resume = _giving(_turn, AsyncTurn.resume)
    approve = _giving(_turn, AsyncTurn.approve)
    reject = _giving(_turn, AsyncTurn.reject)


def _session(twin: AsyncSession) -> "Session":
    return Session(twin)


class Session(Tools[Result]):
    """Each tool is a method. A session stays on the server until it is deleted."""

    def __init__(self, twin: AsyncSession) -> None:
        self.id = twin.id
        self._async = twin

    def __repr__(self) -> str:
        return repr(self._async)

    call = _giving(Result, AsyncSession.call)
    start = _giving(Job, AsyncSession.start)
    job = _giving(Job, AsyncSession.job)
    using = _giving(_session, AsyncSession.using)
    info = _blocking(AsyncSession.info)
    update = _blocking(AsyncSession.update)
    delete = _blocking(AsyncSession.delete)
    load = _giving(Result, AsyncSession.load)
    upload = _blocking(AsyncSession.upload)
    files = _blocking(AsyncSession.files)
    artifacts = _blocking(AsyncSession.artifacts)
    download = _blocking(AsyncSession.download)
    to_arrow = _blocking(AsyncSession.to_arrow)
    to_pandas = _blocking(AsyncSession.to_pandas)
    to_networkx = _blocking(AsyncSession.to_networkx)
    to_pyg = _blocking(AsyncSession.to_pyg)
    chat = _giving(Turn, AsyncSession.chat)
    resume = _giving(Turn, AsyncSession.resume)
    stream = _giving(_iterate, AsyncSession.stream)
    events = _giving(_iterate, AsyncSession.events)
    pending = _blocking(AsyncSession.pending)
    messages = _blocking(AsyncSession.messages)
    cancel = _blocking(AsyncSession.cancel)


class _NeverSuspending(AsyncClient):
    _open_transport = staticmethod(BlockingTransport.opened)


class Client:
    """A connection to a server. Threads may share it."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        data_dir: str | os.PathLike[str] | None = None,
        start_server: bool = False,
        progress: bool | OnProgress | None = None,
        retry_seconds: float = 60,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self._async = _NeverSuspending(
            url,
            api_key,
            data_dir=data_dir,
            start_server=start_server,
            progress=progress,
            retry_seconds=retry_seconds,
            headers=headers,
        )

    __init__.__doc__ = AsyncClient.__init__.__doc__

    def __repr__(self) -> str:
        return repr(self._async)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    close = _blocking(AsyncClient.close)
    create_session = _giving(Session, AsyncClient.create_session)
    session = _giving(Session, AsyncClient.session)
    sessions = _blocking(AsyncClient.sessions)
    tools = _blocking(AsyncClient.tools)
    tool = _blocking(AsyncClient.tool)
    create_key = _blocking(AsyncClient.create_key)
    keys = _blocking(AsyncClient.keys)
    revoke_key = _blocking(AsyncClient.revoke_key)
    sign_in_link = _blocking(AsyncClient.sign_in_link)
    request = _blocking(AsyncClient.request)
