"""A small HTTP client, for tests and benchmarks."""

import json

import httpx

MAX_FILE_BYTES = 256 * 2**20


class Api(httpx.Client):
    def __init__(self, url, key, **headers):
        headers = {"Authorization": f"Bearer {key}", **headers}
        super().__init__(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False)
        self.key = key

    def new_session(self, edge_text=None, **load):
        session = Session(self, ok(self.post("/sessions"))["session_id"])
        if edge_text is not None:
            session.call("load_graph", edge_text=edge_text, **load)
        return session

    def as_user(self, tenant, user="user", **options):
        key = ok(self.post("/keys", json={"tenant": tenant, "user": user, **options}))["key"]
        return Api(self.base_url, key)


class Session:
    def __init__(self, api, session_id):
        self.api = api
        self.id = session_id
        self.path = f"/sessions/{session_id}"

    def post(self, tool, /, headers=None, **arguments):
        return self.api.post(f"{self.path}/tools/{tool}", json={"arguments": arguments}, headers=headers)

    def call(self, tool, /, headers=None, **arguments):
        return ok(self.post(tool, {"Prefer": "wait=110", **(headers or {})}, **arguments))

    def start(self, tool, /, **arguments):
        return ok(self.post(tool, {"Prefer": "respond-async", "Cache-Control": "no-cache"}, **arguments))[
            "job_id"
        ]

    def finish(self, tool, **arguments):
        """Waits for a background tool's result."""
        return self.call("get_job_result", job_id=self.start(tool, **arguments), wait=110)

    def job(self, job_id, wait=0):
        return self.call("get_job_status", job_id=job_id, wait=wait)["job"]

    def upload(self, filename, content):
        """In chunks, since httpx copies what is left of a body after each send."""
        content = content.encode() if isinstance(content, str) else content
        for start in range(0, len(content) or 1, MAX_FILE_BYTES):
            part = memoryview(content)[start : start + MAX_FILE_BYTES]
            chunks = [bytes(part[at : at + 2**20]) for at in range(0, len(part), 2**20)]
            method, headers = "PATCH" if start else "PUT", {"Upload-Offset": str(start)}
            ok(self.api.request(method, f"{self.path}/files/{filename}", content=chunks, headers=headers))

    def load_file(self, filename, content, **arguments):
        self.upload(filename, content)
        return self.call("load_graph_from_upload", filename=filename, **arguments)

    def table(self, reply):
        return ok(self.api.get(f"{self.path}/results/{reply['result_id']}"))["rows"]


def ok(response):
    assert response.is_success, f"{response.status_code}: {response.text}"
    return response.json()


def refusal(response):
    body = response.json()
    assert body["success"] is False, body
    return response.status_code, body["code"]


def read_events(session, after=0):
    """From the event stream, as (id, type, data)."""
    headers = {"Accept": "text/event-stream", "Last-Event-ID": str(after)}
    return _stream(session.api, "GET", f"{session.path}/events", headers=headers)


def say(session, content, headers=None, **fields):
    """The events of the turn, as (id, type, data)."""
    body = {"content": content, **fields}
    return _stream(session.api, "POST", f"{session.path}/messages", json=body, headers=headers)


def _stream(api, method, path, **request):
    with api.stream(method, path, **request) as response:
        assert response.status_code == 200, response.read()
        fields = {}
        for line in response.iter_lines():
            name, _, value = line.partition(": ")
            fields[name] = value
            if not line and "event" in fields:
                yield int(fields.get("id", 0)), fields["event"], json.loads(fields["data"])
                fields = {}
