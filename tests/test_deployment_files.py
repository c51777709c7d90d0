import json
import os
import pkgutil
import re
from importlib import metadata
from pathlib import Path

import jsonschema
import pytest
import yaml

from actors.launcher import NODE_TUNING
from runtime.config import Settings

ROOT = Path(__file__).parents[1]
SERVICE = yaml.safe_load((ROOT / "deploy/rayservice.yaml").read_text())


def test_the_cluster_file_fits_rays_schema_and_scales_both_kinds_of_worker():
    schema = metadata.distribution("ray").locate_file("ray/autoscaler/ray-schema.json")
    cluster = yaml.safe_load((ROOT / "ray_cluster.yaml").read_text())
    jsonschema.validate(cluster, json.loads(schema.read_text()))
    for kind in ("cpu", "gpu"):
        workers = cluster["available_node_types"][kind]
        assert workers["min_workers"] < workers["max_workers"] <= cluster["max_workers"]


def test_the_service_fits_kuberays_schema():
    if not (path := os.environ.get("GRAPHRAY_TEST_RAYSERVICE_CRD")):
        pytest.skip("set GRAPHRAY_TEST_RAYSERVICE_CRD to KubeRay's ray.io_rayservices.yaml")

    def closed(schema):
        """Kubernetes drops unknown fields silently."""
        if not isinstance(schema, dict):
            return schema
        schema = {key: closed(value) for key, value in schema.items()}
        return schema | {"additionalProperties": False} if "properties" in schema else schema

    versions = yaml.safe_load(Path(path).read_text())["spec"]["versions"]
    (schema,) = [version["schema"]["openAPIV3Schema"] for version in versions if version["name"] == "v1"]
    jsonschema.validate(SERVICE, closed(schema))


@pytest.mark.filterwarnings("ignore::DeprecationWarning:ray")
def test_the_files_name_what_exists():
    assert SERVICE["spec"]["rayClusterConfig"]["rayVersion"] == metadata.version("ray")
    (application,) = yaml.safe_load(SERVICE["spec"]["serveConfigV2"])["applications"]
    assert callable(pkgutil.resolve_name(application["import_path"]))
    image = (ROOT / "Dockerfile").read_text()
    assert all(f"{name}={value}" in image for name, value in NODE_TUNING.items())
    named = re.findall(r"GRAPHRAY_(\w+)", image + json.dumps(SERVICE))
    assert {name.lower() for name in named} <= Settings.model_fields.keys()
