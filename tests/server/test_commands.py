import pytest

from runtime.ids import new_token
from runtime.workspace import sandbox
from tests.support.api import Session, ok, say
from tests.support.scale import long_case
from tests.support.server import eventually, is_alive

pytestmark = pytest.mark.skipif(bool(why := sandbox.unavailable_because()), reason=str(why))


@pytest.mark.parametrize("ended_by", ["a cancel", long_case("its worker's death")])
def test_a_command_ends_with_its_job_and_is_not_run_again(server, api, ended_by):
    ok(api.put("/config/agents/direct", json={"approval": {"run_command": False}}))
    session = Session(api, ok(api.post("/sessions", json={"agent_name": "direct"}))["session_id"])
    arguments = {"command": f"exec -a {(title := new_token())} sleep 600", "timeout_seconds": 600}
    stream = say(session, {"calls": [{"tool": "run_command", "arguments": arguments}]})
    next(stream)
    (command,) = eventually(lambda: server.processes(title), 200)
    if ended_by == "a cancel":
        ok(api.post(f"{session.path}/cancel"))
    else:
        next(parent for parent in command.parents() if parent.cmdline()[0].startswith("ray::")).kill()
    list(stream)
    eventually(lambda: not is_alive(command))
    (job,) = session.call("list_jobs")["rows"]
    code = session.post("get_job_result", job_id=job["job_id"], wait=60).json()["code"]
    assert (code, server.processes(title)) == (
        "CANCELLED" if ended_by == "a cancel" else "OUTCOME_UNKNOWN",
        [],
    )
