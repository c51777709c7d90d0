"""Requests that schemathesis makes from the OpenAPI document, valid and not, meet no fault."""

import json
import random
import warnings
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable

from tests.support.api import ok
from tests.support.scale import SCALE

NODES = "abcde"
# Without `make verify`, a seeded sample of this many.
OPERATIONS_SAMPLED = 6


def grounded(value, real, generator, name=""):
    """Mostly with ids that exist, so that a request gets past its look-ups. Every URL is the test's own."""
    if isinstance(value, dict):
        return {key: grounded(item, real, generator, key) for key, item in value.items()}
    if isinstance(value, list):
        return [grounded(item, real, generator, name.removesuffix("s")) for item in value]
    if isinstance(value, str) and ("://" in value or name.endswith(("url", "uri"))):
        return real["url"]
    if name in ("node", "source", "target") and generator.random() < 0.9:
        return generator.choice(NODES)
    return real[name] if name in real and generator.random() < 0.9 else value


def things_in(api, model):
    session = api.new_session("a b 2\na b 5\nb c 1\nc a 4\nc d 1\ne e 1", directed=True)
    session.call("upload_file", filename="e.csv", content="id,other,weight\n1,2,0.5\n2,1,3\n")
    return session, {
        "session_id": session.id,
        "url": model.url,
        "filename": "e.csv",
        "graph_version": 1,
        "kind": "skills",
        "result_id": session.call("node_centrality")["result_id"],
        "job_id": session.call("list_jobs")["rows"][0]["job_id"],
        "dataset_id": session.call("save_as_dataset")["dataset_id"],
    }


def faults(server):
    entries = map(json.loads, (server.data_dir / "graphray.log").read_text().splitlines())
    return [entry["exception"] for entry in entries if entry["event"] == "fault"]


@pytest.mark.timeout(300 * SCALE)
def test_no_request_meets_a_fault(server, tenant, model):
    with warnings.catch_warnings(action="ignore"):
        import schemathesis

    document = schemathesis.openapi.from_dict(ok(server.admin.get("/openapi.json")))
    operations = [found.ok() for found in document.get_all_operations()]
    generator, earlier_faults, failures = random.Random(0), len(faults(server)), []
    statuses = set()
    for operation in operations if SCALE > 1 else generator.sample(operations, OPERATIONS_SAMPLED):
        with server.admin.as_user(tenant, role="tenant_admin") as api:
            session, real = things_in(api, model)
            mostly_valid = [*schemathesis.GenerationMode, schemathesis.GenerationMode.POSITIVE]

            @settings(max_examples=3 * SCALE, phases=[Phase.generate], suppress_health_check=[*HealthCheck])
            @given(st.one_of(*map(operation.as_strategy, mostly_valid)))
            def send(case):
                case.path_parameters = grounded(case.path_parameters, real, generator)  # noqa: B023
                case.body = grounded(case.body, real, generator)  # noqa: B023
                headers = {"Authorization": f"Bearer {api.key}", "Prefer": "wait=2"}
                response = case.call(server.urls[0], headers=headers, timeout=120, allow_redirects=False)
                statuses.add(response.status_code)
                if response.status_code == 500:
                    failures.append((case.operation.label, case.path_parameters, case.query, case.body))

            with warnings.catch_warnings(action="ignore"), suppress(Unsatisfiable):
                send()
            api.delete(session.path)
    assert (failures, faults(server)[earlier_faults:]) == ([], [])
    assert statuses >= {200, 400}
