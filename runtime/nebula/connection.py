"""One signed-in connection to NebulaGraph, through its official client."""

import logging
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from nebula3.common.ttypes import ErrorCode, Value
from nebula3.Config import SSL_config
from nebula3.Exception import AuthFailedException, ClientServerIncompatibleException, IOErrorException
from nebula3.fbthrift.Thrift import TException
from nebula3.gclient.net import Connection

from graph_kernels.errors import CodedError, quoted
from runtime.config import Settings

PAUSE_SECONDS = 1.0
_TIMEOUT_MS = 120_000
_BROKEN = (IOErrorException, TException, OSError)
# What a statement gets while a new space or schema is spreading, or a partition changes its leader.
_MAY_PASS = (ErrorCode.E_SEMANTIC_ERROR, ErrorCode.E_EXECUTION_ERROR, ErrorCode.E_PARTIAL_SUCCEEDED)

_log = logging.getLogger("graphray")


class Nebula:
    def __init__(self, connection: Connection, session_id: int) -> None:
        self._connection = connection
        self._session_id = session_id

    def run(self, statement: str, tries: int = 1) -> list[list[Any]]:
        """Its rows. A path comes as the ids of its vertices."""
        for tries_left in reversed(range(tries)):
            response = self._connection.execute(self._session_id, statement)
            if response.error_code not in _MAY_PASS or not tries_left:
                break
            time.sleep(PAUSE_SECONDS)
        if response.error_code != ErrorCode.SUCCEEDED:
            reason = (response.error_msg or b"").decode(errors="replace") or str(response.error_code)
            raise CodedError("NEBULA_FAILED", f"NebulaGraph refused a statement: {quoted(reason, 300)}.")
        return [list(map(_plain, row.values)) for row in response.data.rows] if response.data else []


@contextmanager
def connected(settings: Settings) -> Iterator[Nebula]:
    """Callers are told no addresses: those go to the log."""
    try:
        with closing(_first_that_answers(settings)) as connection:
            password = settings.nebula_password.get_secret_value()
            session_id = connection.authenticate(settings.nebula_user, password).get_session_id()
            try:
                yield Nebula(connection, session_id)
            finally:
                with suppress(*_BROKEN):
                    connection.signout(session_id)
    except (AuthFailedException, ClientServerIncompatibleException) as error:
        _log.error("NebulaGraph refused the client", exc_info=error)
        message = "NebulaGraph refused to sign in. Check GRAPHRAY_NEBULA_USER, its password, and the version."
        raise CodedError("NEBULA_FAILED", message) from None
    except (IOErrorException, TException) as error:
        _log.error("NebulaGraph stopped answering", exc_info=error)
        raise CodedError("NEBULA_UNAVAILABLE", "NebulaGraph stopped answering. Call again.") from None


def _first_that_answers(settings: Settings) -> Connection:
    tls = None
    if settings.nebula_ca_file:
        tls = SSL_config()
        tls.cert_reqs, tls.ca_certs, tls.verify_name = ssl.CERT_REQUIRED, str(settings.nebula_ca_file), True
    for address in settings.nebula_addresses:
        host, _, port = address.rpartition(":")
        connection = Connection()
        try:
            connection.open_SSL(host.strip("[]"), int(port), _TIMEOUT_MS, tls)
            return connection
        except _BROKEN as error:
            _log.error("NebulaGraph cannot be reached", exc_info=error, extra={"fields": {"at": address}})
    raise CodedError("NEBULA_UNAVAILABLE", "None of GRAPHRAY_NEBULA_ADDRESSES answers.")


def _plain(value: Value) -> Any:
    match value.getType():
        case Value.SVAL:
            return value.value.decode()
        case Value.PVAL:
            vertices = [value.value.src, *(step.dst for step in value.value.steps)]
            return [_plain(vertex.vid) for vertex in vertices]
        case Value.NVAL | Value.__EMPTY__:
            return None
    return value.value
