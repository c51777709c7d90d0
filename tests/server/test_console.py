"""The console in a real browser, as a person uses it."""

import re
import subprocess
import threading
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.api import Session
from tests.support.browser import CHROMIUM, Console, chromium
from tests.support.scripted_model import Call
from tests.support.server import GRAPHRAY

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")

SCRIPT, IMAGE = "<script>", "<img src=x onerror=alert(1)>"
# Two triangles, and <script> on every path between them.
EDGES = f"""from,to,amount
ann,bo,1
bo,__proto__,2
__proto__,ann,3
ann,{SCRIPT},1
{SCRIPT},di,1
di,{IMAGE},2
{IMAGE},王芳,2
王芳,di,2
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def console(browser, server):
    with browser.new_context(viewport={"width": 1200, "height": 800}, reduced_motion="reduce") as context:
        yield (console := Console(context))
    assert console.problems == []
    addresses = [urlsplit(request.url) for request in console.requests]
    assert {url.port for url in addresses if url.scheme not in ("blob", "data")} == {server.port}
    assert not any(
        "referer" in request.headers and request.headers["referer"] for request in console.requests
    )


def test_from_a_file_to_a_report(server, api, console):
    page = console.page
    console.sign_in(server.urls[0], api.key)
    expect(page.get_by_text("Drop a file to see its graph")).to_be_visible()
    console.drop("empty.csv", "")
    expect(page.locator(".cover").get_by_role("alert")).to_contain_text("empty")
    console.drop("payments #1.csv", EDGES)
    console.drawn("7 nodes and 8 edges")
    session = Session(api, page.url.partition("session=")[2])

    page.get_by_label("Search nodes").fill("<scirpt>")
    page.get_by_label("Search nodes").press("Enter")
    expect(page.locator(".node-card h3")).to_have_text(SCRIPT)
    page.locator(".node-card").get_by_role("button", name="di", exact=True).click()
    expect(page.locator(".node-card .links")).to_contain_text(IMAGE)
    console.click("Show only these")
    console.drawn("4 nodes and 4 edges")
    console.click("Show the whole graph")
    console.drawn("7 nodes and 8 edges")
    console.click("Close")

    outcome = console.run_tool("Shortest path", source="nobody")
    expect(outcome.get_by_role("alert")).to_contain_text("nobody")
    outcome = console.run_tool("Node centrality", method="betweenness", treat_as_undirected="true")
    expect(outcome.locator("tbody tr").first).to_have_text(f"{SCRIPT}0.6")
    console.click("Size by this")
    console.click("Colour by this")
    expect(page.locator(".legend")).to_contain_text(re.compile("betweenness.*0.6", re.I))
    scale = session.call("visualize_subgraph", color_by=page.get_by_label("Colour").input_value())["legend"]
    assert {scale["keys"][0]["color"], scale["keys"][-1]["color"]} <= console.colors_drawn()

    console.tab("Reports")
    console.click("Make a report")
    report = page.frame_locator("dialog iframe")
    expect(report.locator("body")).to_contain_text(f"Highest Betweenness: {SCRIPT} (0.6)")
    # The console's policy lets the report's own style sheet through.
    assert report.locator("body").evaluate("body => getComputedStyle(body).marginTop") == "0px"
    with page.expect_download() as download:
        page.locator("dialog").get_by_role("button", name="Download").click()
    saved = download.value.path().read_text()
    assert ("&lt;script&gt;" in saved, "<script" in saved) == (True, False)
    console.click("Close")

    # What another client does shows by itself.
    session.call("load_graph", edge_text="x y")
    console.drawn("2 nodes and 1 edge")
    console.tab("Graph")
    console.click("Switch to version 1")
    console.drawn("7 nodes and 8 edges")
    assert session.call("get_graph_info")["graph_version"] == 1
    assert not any(api.key in request.url for request in console.requests)


@pytest.mark.long
def test_a_file_of_nodes_gives_properties_that_are_shown_as_written(server, api, console):
    files = {
        "nodes.csv": f"id,born,account\nann,1990,{2**60 + 1}\nbo,1985,7",
        "edges.csv": "source,target\nann,bo",
    }
    console.sign_in(server.urls[0], api.key)
    console.page.locator(".welcome input").set_input_files(
        [{"name": name, "mimeType": "text/csv", "buffer": text.encode()} for name, text in files.items()]
    )
    console.drawn("2 nodes and 1 edge")
    outcome = console.run_tool("Query graph", sql="SELECT born, account FROM nodes WHERE born = 1990")
    expect(outcome.locator("tbody td")).to_have_text(["1990", str(2**60 + 1)])


@pytest.mark.long
def test_the_printed_link_signs_in_once_and_signing_out_ends_its_key(server, console):
    page = console.page
    assert re.search(rf"Console: {server.urls[0]}/#signin=\S+", server.output.read_text())
    server.admin.new_session()
    link = subprocess.check_output([GRAPHRAY, "console", f"--data-dir={server.data_dir}"], text=True).strip()
    page.goto(link)
    expect(page.get_by_text("Drop a file to see its graph")).to_be_visible()
    assert "signin" not in page.url
    key = page.evaluate("localStorage['graphray.key']")
    console.click("Sign out")
    page.get_by_label("Or paste a key").wait_for()
    with server.api(key, replica=1) as api:
        assert api.get("/sessions").status_code == 401
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("has been used")
    console.sign_in(server.urls[0], "wrong")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    written = server.output.read_text() + (server.data_dir / "graphray.log").read_text()
    assert key not in written
    assert link.partition("=")[2] not in written


@pytest.mark.long
def test_the_agent_streams_and_waits_for_approval(server, session, console, model):
    go_on = threading.Event()
    prompt = model.script([f"Clearing {IMAGE}", go_on, Call("clear_graph")], ["It is **empty** now."])
    console.sign_in(server.urls[0], session.api.key)
    panel = console.tab("Agent")
    panel.get_by_label("Message").fill(prompt)
    console.click("Send")
    expect(panel).to_contain_text(f"Clearing {IMAGE}")
    go_on.set()
    expect(panel).to_contain_text("Allow “Clear graph”?")
    console.page.reload()
    panel = console.tab("Agent")
    assert session.call("get_graph_info")["num_nodes"] == 5
    console.click("Approve")
    expect(panel.locator(".messages strong")).to_have_text("empty")
    expect(console.page.get_by_text("This version has no nodes")).to_be_visible()


@pytest.mark.long
def test_a_job_is_cancelled_and_training_draws_its_curves(server, api, console, request):
    session = api.new_session()
    request.addfinalizer(lambda: api.delete(session.path))
    session.call("load_dataset", name="karate")
    console.sign_in(server.urls[0], api.key)
    console.drawn("34 nodes")
    console.run_tool("Train", task="link_prediction", epochs=100_000, config='{"patience": 100000}')
    console.click("Watch")
    job = console.page.locator(".job", has_text="Train")
    expect(job.get_by_role("img", name="Loss by epoch", exact=True).locator("polyline")).to_have_attribute(
        "points", re.compile(r"\S+ \S+")
    )
    job.get_by_role("button", name="Cancel").click()
    expect(job.locator(".badge")).to_have_text("cancelled")
    assert [job["tool"] for job in session.call("list_jobs", status="cancelled")["rows"]] == ["train"]


@pytest.mark.long
def test_a_large_graph_is_summarised_and_any_node_can_be_found(server, api, console):
    session = api.new_session()
    session.load_file("tree.csv", "\n".join(f"n{node // 40},n{node}" for node in range(1, 40_000)))
    console.sign_in(server.urls[0], api.key)
    console.drawn("A summary")
    console.page.get_by_label("Search nodes").fill("n39999")
    console.page.get_by_label("Search nodes").press("Enter")
    console.drawn("2 nodes and 1 edge")
    console.click("Delete")
    expect(console.page.get_by_text("Drop a file to see its graph")).to_be_visible()
    assert api.get(session.path).status_code == 404
