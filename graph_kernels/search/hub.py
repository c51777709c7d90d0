"""A model's files: from a folder, from this machine's cache of the Hugging Face hub, or from the hub."""

import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from graph_kernels.errors import CodedError

# For each file that is needed, the names that it may have, best first.
Wanted = tuple[tuple[str, ...], ...]

_RETRY_SECONDS = 60
_LONGEST_TIMEOUT_SECONDS = 86_400


class _Download(NamedTuple):
    first_tried: float
    last_tried: float
    files: Future[list[Path]]


_downloads: dict[str, _Download] = {}
# Asking the hub's client takes longer than embedding a query.
_cached: dict[tuple[str, Wanted], list[Path]] = {}


class ModelUnavailable(CodedError):
    """Its message goes to tenants, so it names no path or address."""

    def __init__(self, code: str = "MODEL_UNAVAILABLE", message: str = "") -> None:
        super().__init__(code, message)


def model_files(model: str, wanted: Wanted, patience: float | None) -> list[Path]:
    """`model` is an absolute path or a name on the hub.

    A download is waited for until `patience` seconds after the first try, and then goes on by itself.
    """
    if Path(model).is_absolute():
        found = [next(filter(Path.is_file, (Path(model, name) for name in names)), None) for names in wanted]
        if missing := [names[-1] for names, path in zip(wanted, found, strict=True) if path is None]:
            raise ModelUnavailable(message=f"The model's folder has no {missing[0]}.")
        return list(filter(None, found))
    if (known := _cached.get((model, wanted))) and all(map(Path.is_file, known)):
        return known
    # The hub's client would otherwise report on this machine.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    with suppress(FileNotFoundError):
        _cached[model, wanted] = _from_hub(model, wanted, only_cached=True)
        return _cached[model, wanted]
    started, _, download = _download(model, wanted, may_retry_at_once=patience is None)
    try:
        error = download.exception(
            None if patience is None else max(0, started + patience - time.monotonic())
        )
    except TimeoutError:
        raise ModelUnavailable(message=f"The model {model} has not finished downloading.") from None
    if error:
        message = f"The model {model} could not be downloaded ({type(error).__name__})."
        raise ModelUnavailable(message=message) from error
    return download.result()


def _download(model: str, wanted: Wanted, *, may_retry_at_once: bool) -> _Download:
    now, earlier = time.monotonic(), _downloads.get(model)
    if earlier and not (
        earlier.files.done() and (may_retry_at_once or now > earlier.last_tried + _RETRY_SECONDS)
    ):
        return earlier
    download: Future[list[Path]] = Future()

    def run() -> None:
        try:
            download.set_result(_from_hub(model, wanted, only_cached=False))
        except Exception as error:
            download.set_exception(error)

    _downloads[model] = _Download(earlier.first_tried if earlier else now, now, download)
    # Unlike an executor's thread, this does not keep the process from ending.
    threading.Thread(target=run, daemon=True).start()
    return _downloads[model]


def _from_hub(model: str, wanted: Wanted, *, only_cached: bool) -> list[Path]:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError

    # A timeout that stands for "never" overflows the client's wait for a connection.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_TIMEOUT_SECONDS)
    if not only_cached:
        # Without a network this fails at once, where a download would retry for 23 seconds.
        get_hf_file_metadata(hf_hub_url(model, wanted[0][-1]), timeout=constants.HF_HUB_ETAG_TIMEOUT)

    def first_of(names: Sequence[str]) -> Path:
        for name in names[:-1]:
            # A lost connection must not leave this machine with other weights than its neighbours have.
            with suppress(LocalEntryNotFoundError if only_cached else RemoteEntryNotFoundError):
                return Path(hf_hub_download(model, name, local_files_only=only_cached))
        return Path(hf_hub_download(model, names[-1], local_files_only=only_cached))

    return [first_of(names) for names in wanted]
