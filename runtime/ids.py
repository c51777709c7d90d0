"""Identifiers. They become file names and keys in queries, so their form is fixed."""

import hashlib
import re
import secrets

import orjson

_FORM = re.compile(r"[a-z]+_[0-9a-f]{24}")


def new_token() -> str:
    return secrets.token_hex(12)


def new_id(kind: str) -> str:
    return f"{kind}_{new_token()}"


def is_id(text: str, kind: str) -> bool:
    return text.startswith(f"{kind}_") and _FORM.fullmatch(text) is not None


def digest(*parts: object) -> str:
    """A token that is the same for equal JSON values, whatever the order of their keys."""
    return hashlib.sha256(orjson.dumps(parts, default=list, option=orjson.OPT_SORT_KEYS)).hexdigest()[:24]


def job_id_for(session: object, idempotency_key: str) -> str:
    return f"job_{digest(session, idempotency_key)}"
