"""What a link opens, and a session's open links. The guard lets a link's path through without a key."""

import base64
import hashlib

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from graph_kernels.errors import CodedError
from runtime.sessions.manifest import StoredFile
from runtime.store import links
from serve_app.http.artifacts import download
from serve_app.http.uploads import progress, upload
from serve_app.http.wire import backend_of, session_of, success

_SCRIPT = """
const [picker, status] = document.querySelectorAll("input, output"), partBytes = 2 ** 26;
picker.onchange = async () => {
  const file = picker.files[0];
  picker.disabled = true;
  try {
    for (let offset = 0; offset === 0 || offset < file.size; offset += partBytes) {
      status.value = `Uploading: ${Math.floor((100 * offset) / (file.size || 1))}%`;
      const response = await fetch(location.pathname, {
        method: offset ? "PATCH" : "PUT",
        headers: { "Upload-Offset": offset, "Upload-Length": file.size, Prefer: "wait=3600" },
        body: file.slice(offset, offset + partBytes),
      });
      if (!response.ok) throw new Error((await response.json()).error);
    }
    status.value = "Uploaded. You can close this page.";
  } catch (error) {
    status.value = `Not uploaded: ${error.message}`;
    picker.disabled = false;
  }
};
"""
_PAGE = f"""<!doctype html><html lang="en"><title>graphray</title>
<meta name="viewport" content="width=device-width">
<p><label>Choose the file to upload: <input type="file"></label>
<p><output></output><script>{_SCRIPT}</script>"""
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
_PAGE_POLICY = (
    f"default-src 'none'; script-src 'sha256-{_SCRIPT_HASH}'; connect-src 'self'; frame-ancestors 'none'"
)

router = APIRouter(tags=["files"])


@router.get("/sessions/{session_id}/links")
async def list_links(request: Request, session_id: str) -> Response:
    """The links that are still open, without their URLs."""
    session = session_of(request, session_id)
    return success({"links": await backend_of(request).database.read(links.of_session, session)})


@router.api_route(
    links.PATH_PREFIX + "{secret}", methods=["GET", "HEAD", "PUT", "PATCH"], include_in_schema=False
)
async def follow_link(request: Request, secret: str) -> Response:
    backend = backend_of(request)
    link = await backend.database.read(links.find, secret)
    caller = await backend.authenticator.holder_of_link(link.link_id, link.session.scope, secret)
    request.scope["graphray.caller"] = caller
    backend.authenticator.count_request(caller)
    response = await _follow(request, link, secret)
    response.headers["Cache-Control"] = "no-store"
    return response


async def _follow(request: Request, link: links.Link, secret: str) -> Response:
    backend, only_reads = backend_of(request), request.method in ("GET", "HEAD")
    if link.filename is None:
        if not only_reads:
            raise CodedError("METHOD_NOT_ALLOWED", "This link only downloads. Use GET.")
        return await download(backend, link.session, link.artifact_id or "")
    if request.method == "GET":
        return HTMLResponse(_PAGE, headers={"Content-Security-Policy": _PAGE_POLICY})
    if request.method == "HEAD":
        return await progress(request, link.session, link.filename)

    async def use_up(file: StoredFile) -> None:
        if request.method == "PATCH" and file.promised_size is None:
            raise CodedError("INVALID_ARGUMENT", "Parts sent through a link need the header Upload-Length.")
        # It may have been revoked while the body was on its way.
        await backend.database.read(links.find, secret)
        if file.is_whole:
            await backend.database.write(links.close, link.session, link.link_id, "use_link")

    return await upload(request, link.session, link.filename, use_up)
