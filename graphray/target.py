"""Which server a client talks to, and with which key."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import httpx2

from graph_kernels.errors import CodedError, quoted
from graphray.client.errors import GraphrayError
from runtime import locations

if TYPE_CHECKING:
    from runtime.config import Settings

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def _variable(name: str) -> str:
    return os.environ.get(f"GRAPHRAY_{name}", "").strip()


class Home(NamedTuple):
    """What this machine's settings say of its own server."""

    data_dir: Path
    url: str
    admin_key: str
    config: Path | None = None

    @classmethod
    def of(cls, settings: "Settings") -> "Home":
        key = settings.admin_key.get_secret_value() if settings.admin_key else ""
        return cls(settings.data_dir, settings.url(), key, settings.config)

    @classmethod
    def configured(cls, data_dir: str | os.PathLike[str] | None = None) -> "Home":
        if _variable("CONFIG"):
            # Only for a file, since this import takes longer than most commands do.
            from runtime.config import load_settings

            try:
                return cls.of(load_settings(data_dir=data_dir))
            except CodedError as error:
                raise GraphrayError(error.code, error.message) from None
        folder = Path(data_dir or _variable("DATA_DIR") or locations.default_data_dir())
        host, port = _variable("HOST") or locations.DEFAULT_HOST, _variable("PORT") or locations.DEFAULT_PORT
        return cls(folder.expanduser().resolve(), locations.local_url(host, port), _variable("ADMIN_KEY"))


class Target:
    def __init__(self, home: Home, url: str | None = None, api_key: str | None = None) -> None:
        self.home = home
        self._given_url = (url or _variable("URL")).rstrip("/")
        self._given_key = _variable("API_KEY") if api_key is None else api_key.strip()
        if api_key is not None and not self._given_key:
            # Most likely a variable that was not set. It must not stand for the admin key.
            raise GraphrayError("UNAUTHENTICATED", "The `api_key` is empty.")
        self.listening_url = _parsed(self._given_url or home.url)
        self.is_loopback = self.listening_url.host in _LOOPBACK
        # Whether it is the data folder's server, which may be started here.
        self.is_local = not self._given_url or (self.is_loopback and not self._given_key)
        # Whether no other server will do, since nothing names one or opens one.
        self.is_only_the_folders = not (self._given_url or self._given_key or home.admin_key)

    def url(self) -> str:
        if not self._given_url:
            with suppress(OSError):
                return locations.address_path(self.home.data_dir).read_text() or self.home.url
        return self._given_url or self.home.url

    def key(self) -> str:
        key = self._given_key or self.home.admin_key
        # The data folder's key is never sent to another machine, nor to whoever has a stopped server's port.
        if not key and self.is_local and locations.is_claimed(self.home.data_dir):
            with suppress(OSError):
                key = locations.admin_key_path(self.home.data_dir).read_text().strip()
        if not (key and key.isascii() and key.isprintable()):
            otherwise = ", or GRAPHRAY_DATA_DIR to that server's folder" if self.is_local else ""
            raise GraphrayError(
                "UNAUTHENTICATED", f"Set GRAPHRAY_API_KEY to a key for {self.url()}{otherwise}."
            )
        return key


def _parsed(text: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL):
        url = httpx2.URL(text)
        if url.scheme in ("http", "https") and url.host:
            return url
    message = f"GRAPHRAY_URL must look like http://HOST:PORT or https://HOST, unlike {quoted(text)}."
    raise GraphrayError("INVALID_SETTING", message)
