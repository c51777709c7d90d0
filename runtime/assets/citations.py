"""Cora, CiteSeer and PubMed, downloaded on first use.

They are the plain text files that the authors of GMNN (Qu, Bengio and Tang, 2019) made from Planetoid's
pickles (Yang, Cohen and Salakhutdinov, 2016). Each is pinned by its Git object id.
"""

import hashlib
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.request import urlopen

from graph_kernels.errors import CodedError
from runtime.config import Settings
from runtime.ids import new_token

_SILENCE_SECONDS = 20
_MOST_BYTES = 1 << 26


class Citations(NamedTuple):
    num_nodes: int
    num_edges: int
    num_features: int
    files: Mapping[str, str]


CITATIONS = {
    "cora": Citations(
        2708,
        5278,
        1433,
        {
            "dev.txt": "38206c13de71e4d8523c26230e517b341d7ce84d",
            "feature.txt": "d57e9a540844630ac5e81c0128ba94f84d5164f0",
            "label.txt": "cf2d717f04e424804dfa4976ab4d95159a86d2eb",
            "net.txt": "16f041311f78facc72e1e2fcffccb78d73d2a3f4",
            "test.txt": "f8bd21811923e924026367b279a67956df278e16",
            "train.txt": "46c0591e1881d2ef77d4372b5c1fd5c7b01f799d",
        },
    ),
    "citeseer": Citations(
        3327,
        4552,
        3703,
        {
            "dev.txt": "e09e27bd313267066a6bfd0ea9bbed57614e9e39",
            "feature.txt": "8c77f092747fd10032434528b12661ba3497b85c",
            "label.txt": "902e21da437b6ef669463c7cee6476c08b93b69f",
            "net.txt": "c61584e9cd20b62377ab7f7e5608af1594fe8daa",
            "test.txt": "5ffd36935efb0098855268dd7eb987bc48b621b4",
            "train.txt": "d558586ed3bdf41764576fca88ec79c89fe0cb9e",
        },
    ),
    "pubmed": Citations(
        19717,
        44324,
        500,
        {
            "dev.txt": "64ac2782138cc69bb84dc3584aa5880bc1b81a33",
            "feature.txt": "f463c8c10802b2f7e07c137c810dd51d293d09da",
            "label.txt": "e6930ec2867c2401dfb24ebc70cfdacccbff7d1f",
            "net.txt": "345ad2b5fd9ae2d5aa69c33e4b5fd51436d5fd61",
            "test.txt": "bcdeffa54a61229583d784a7ab668576f6968e25",
            "train.txt": "81363e3b4971a611918f1cd5d56c5d4d77a7930a",
        },
    ),
}


def fetched(name: str, settings: Settings) -> Path:
    """The folder that holds the data set's files, all of them checked."""
    folder = settings.data_dir / "datasets" / name
    for filename, pinned in CITATIONS[name].files.items():
        path = folder / filename
        if path.exists() and git_id(path.read_bytes()) == pinned:
            continue
        try:
            url = f"{settings.datasets_url.rstrip('/')}/{name}/{filename}"
            with urlopen(url, timeout=_SILENCE_SECONDS) as response:
                content = response.read(_MOST_BYTES)
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError):
                error.close()
            problem = "has the wrong hash and " * path.exists() + "could not be downloaded"
            raise _unavailable(name, filename, problem) from None
        if git_id(content) != pinned:
            raise _unavailable(name, filename, "was downloaded with the wrong hash")
        folder.mkdir(parents=True, exist_ok=True)
        # Other workers may be reading it, or writing it too.
        partial = path.with_suffix(f".{new_token()}")
        partial.write_bytes(content)
        partial.replace(path)
    return folder


def git_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def _unavailable(name: str, filename: str, problem: str) -> CodedError:
    return CodedError(
        "DATASET_UNAVAILABLE",
        f"{name}/{filename} {problem}. The operator can allow the download, set GRAPHRAY_DATASETS_URL "
        f"to a mirror, or copy semisupervised/data/{name} of github.com/DeepGraphLearning/GMNN to "
        f"datasets/{name} in the data folder. You can also upload the graph as an NPZ file.",
    )
