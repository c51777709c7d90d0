"""Sign-in links for the console.

A server's output often goes to a log, so the link that it prints holds no key. It holds a ticket, signed with
the admin key, which can be exchanged once, and soon, for a member's key to the operator's own sessions.
"""

import hmac
import secrets
import time

import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.ids import digest, new_id
from runtime.store import keys, ledger, receipts
from runtime.tenancy.administration import new_secret
from runtime.tenancy.scope import OPERATOR_SCOPE

TICKET_MINUTES = 15
_KEY_SECONDS = 7 * 86_400
# Tells these keys from those that a user pastes, which signing out must leave alone.
_KEY_SUFFIX = "_console"


def sign_in_path(admin_key: str) -> str:
    """The ticket is in the fragment, which a browser sends to no server and in no referrer."""
    claim = f"{int(time.time()) + TICKET_MINUTES * 60}-{secrets.token_hex(4)}"
    return f"/#signin={claim}-{_signature(claim, admin_key)}"


def check(ticket: str, admin_key: str) -> None:
    claim, _, signature = ticket.rpartition("-")
    if not hmac.compare_digest(signature.encode(), _signature(claim, admin_key).encode()):
        raise _refusal("is incomplete, or is another server's")
    if int(claim.partition("-")[0]) < time.time():
        raise _refusal("has expired")


def redeem(connection: sa.Connection, ticket: str) -> str:
    """Takes a checked ticket, and returns the key."""
    now, secret = time.time(), new_secret() + _KEY_SUFFIX
    key = keys.Key(new_id("key"), *OPERATOR_SCOPE, "member", now, now + _KEY_SECONDS)
    # A receipt outlasts both the ticket and a key that is revoked.
    receipt = receipts.Receipt(digest(f"ticket {ticket}"), "")
    if receipts.once(connection, receipt, lambda _: {"key_id": key.key_id})["key_id"] != key.key_id:
        raise _refusal("has been used")
    keys.insert(connection, key, secret)
    ledger.record(connection, OPERATOR_SCOPE, "sign_in", key_id=key.key_id)
    return secret


def sign_out(connection: sa.Connection, secret: str) -> None:
    if secret.endswith(_KEY_SUFFIX) and (key := keys.find(connection, keys.hash_secret(secret))):
        keys.delete(connection, OPERATOR_SCOPE.tenant, key.key_id)
        ledger.record(connection, OPERATOR_SCOPE, "sign_out", key_id=key.key_id)


def _signature(claim: str, admin_key: str) -> str:
    return hmac.digest(admin_key.encode(), f"console {claim}".encode(), "sha256")[:16].hex()


def _refusal(reason: str) -> CodedError:
    return CodedError("UNAUTHENTICATED", f"This sign-in link {reason}.")
