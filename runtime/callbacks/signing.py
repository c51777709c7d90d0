"""Signatures as the Standard Webhooks specification has them, with a key for each user."""

import base64
import hmac

from runtime.config import Settings
from runtime.sealing import derived_key
from runtime.tenancy.scope import Scope


def signing_key(settings: Settings, scope: Scope) -> str:
    return "whsec_" + base64.b64encode(_key(settings, scope)).decode()


def signed_headers(
    settings: Settings, scope: Scope, callback_id: str, at: int, body: bytes
) -> dict[str, str]:
    signature = hmac.digest(_key(settings, scope), f"{callback_id}.{at}.".encode() + body, "sha256")
    return {
        "webhook-id": callback_id,
        "webhook-timestamp": str(at),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def _key(settings: Settings, scope: Scope) -> bytes:
    return derived_key(settings, "callbacks", *scope)
