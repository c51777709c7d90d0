from contextlib import closing

from tests.support.api import ok
from tests.support.server import eventually


def test_a_change_by_the_api_or_the_folder_reaches_the_other_replica(server, api, tenant):
    with closing(server.api(api.key, replica=1)) as other:
        ok(api.put("/config/agents/mine", json={"kind": "direct"}))
        ok(other.post("/sessions", json={"agent_name": "mine"}))

        file = server.data_dir / "config" / "skills" / f"{tenant}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("Be brief.")
        eventually(lambda: other.get(f"/config/skills/{tenant}").json().get("instructions") == "Be brief.")
        file.unlink()
        eventually(lambda: other.get(f"/config/skills/{tenant}").status_code == 404)
