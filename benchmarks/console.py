"""The console in Chromium: from choosing a file to its drawing, and the cost of a frame while zooming."""

import tempfile
import time
from pathlib import Path

import numpy as np

from tests.support.browser import Console, chromium
from tests.support.server import Server

_GROUPS = 12
# Each click starts an animation, which the next one takes over. It gives each frame's milliseconds.
_ZOOM = """async () => {
    const times = [];
    for (let frame = 0; frame <= 120; frame++) {
        const way = frame % 40 < 20 ? "in" : "out";
        if (frame % 5 === 0) document.querySelector(`[aria-label='Zoom ${way}']`).click();
        times.push(await new Promise(requestAnimationFrame));
    }
    return times.slice(1).map((time, frame) => time - times[frame]);
}"""


def _planted_groups(path, num_edges):
    """Ten edges at each node, nine of them inside its group."""
    random, num_nodes = np.random.default_rng(1), num_edges // 5
    sources, targets = np.arange(num_edges) % num_nodes, random.integers(num_nodes - _GROUPS, size=num_edges)
    inside = random.random(num_edges) < 0.9
    targets[inside] += (sources[inside] - targets[inside]) % _GROUPS
    np.savetxt(path, np.column_stack([sources, targets]), "n%d,n%d", header="source,target", comments="")


def _measure(console, path, num_edges):
    page = console.page
    started = time.perf_counter()
    page.locator(".welcome input").set_input_files(path)
    page.locator(".caption", has_text=f"{num_edges:,} edges").wait_for()
    seconds = time.perf_counter() - started
    assert len(console.colors_drawn()) > _GROUPS

    page.wait_for_timeout(2000)
    median, p95 = np.percentile(page.evaluate(_ZOOM), [50, 95])
    assert console.problems == []
    drawn = "summary" if "summary" in page.locator(".caption").inner_text() else "whole"
    return f"{drawn} | {seconds:.1f} | {median:.0f} / {p95:.0f}"


def run():
    print("| Edges | Drawn | File to drawing, s | A frame while zooming, median / p95 in ms |")
    print("|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server, chromium() as browser:
        for num_edges in (500, 50_000, 1_000_000):
            _planted_groups(path := Path(folder, "edges.csv"), num_edges)
            server.admin.new_session()
            with browser.new_context(
                viewport={"width": 1440, "height": 900}, reduced_motion="reduce"
            ) as context:
                console = Console(context)
                console.sign_in(server.urls[0], server.admin.key)
                console.page.locator(".welcome").wait_for()
                print(f"| {num_edges:,} | {_measure(console, path, num_edges)} |", flush=True)
