"""Encrypts the secrets that the store must hold, with a key that it does not."""

import base64
import hmac
from functools import cache
from pathlib import Path
from typing import Any

import orjson
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from filelock import FileLock

from graph_kernels.errors import CodedError
from runtime.config import Settings
from runtime.data_folder import kept_secret


def root_key(settings: Settings) -> str:
    return settings.secret_key.get_secret_value() if settings.secret_key else _own_key(settings.data_dir)


def derived_key(settings: Settings, *purpose: str) -> bytes:
    return hmac.digest(root_key(settings).encode(), orjson.dumps(purpose), "sha256")


def seal(settings: Settings, secrets: dict[str, Any]) -> str:
    """Equal secrets seal alike, so a change can be seen without opening either."""
    clear = orjson.dumps(secrets, option=orjson.OPT_SORT_KEYS)
    return base64.b64encode(_cipher(settings).encrypt(clear, None)).decode()


def unseal(settings: Settings, sealed: str) -> dict[str, Any]:
    try:
        secrets: dict[str, Any] = orjson.loads(_cipher(settings).decrypt(base64.b64decode(sealed), None))
    except InvalidTag:
        message = "A stored secret was sealed under another GRAPHRAY_SECRET_KEY. Give the secret again."
        raise CodedError("SECRET_UNREADABLE", message) from None
    return secrets


def _cipher(settings: Settings) -> AESSIV:
    return AESSIV(derived_key(settings, "sealing"))


@cache
def _own_key(data_dir: Path) -> str:
    with FileLock(data_dir / "secret.lock"):
        return kept_secret(data_dir / "secret.key")
