"""A real S3-compatible server on loopback, if `GRAPHRAY_TEST_WEED` names SeaweedFS's program."""

import json
import os
import subprocess
from contextlib import contextmanager

import httpx
import pytest
from pyarrow import fs

from tests.support.server import eventually, free_ports


@contextmanager
def object_store(folder):
    """Yields the URL of a bucket, without its parameters, and those."""
    if not (weed := os.environ.get("GRAPHRAY_TEST_WEED")):
        pytest.skip("set GRAPHRAY_TEST_WEED to the path of SeaweedFS's weed")
    first = free_ports(8)
    identity = {"name": "test", "credentials": [{"accessKey": "key", "secretKey": "secret"}]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity | {"actions": ["Admin"]}]}))
    command = [weed, "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}"]
    command += [
        f"-s3.config={folder / 's3.json'}",
        "-master.volumeSizeLimitMB=256",
        "-master.telemetry=false",
    ]
    command += ["-s3.port.iceberg=0", "-master.raftHashicorp", "-master.raftBootstrap"]
    command += [f"-{part}.localSocket={folder / part}.sock" for part in ("s3", "filer")]
    for number, part in enumerate(("s3", "master", "volume", "filer")):
        command += [f"-{part}.port={first + 2 * number}", f"-{part}.port.grpc={first + 2 * number + 1}"]
    with (folder / "output.txt").open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    try:
        endpoint = f"http://127.0.0.1:{first}"
        eventually(lambda: httpx.get(f"{endpoint}/status", trust_env=False).is_success, 120)
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        options = {"access_key": "key", "secret_key": "secret", "endpoint_override": endpoint}
        fs.S3FileSystem(**options, allow_bucket_creation=True).create_dir("graphs")
        yield "s3://key:secret@graphs", f"endpoint_override={endpoint}"
    finally:
        process.kill()
        process.wait()
