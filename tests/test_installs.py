"""Each way to install, in a clean environment outside the checkout. They need a package index."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import networkx as nx
import psutil
import pytest

from tests.support.server import free_ports

pytestmark = pytest.mark.long

CHECKOUT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")
PACKAGES = ("graphray", "serve_app", "actors", "runtime", "graph_kernels")


def git_url(run, folder):
    """Of the last commit."""
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=CHECKOUT, text=True).strip()
    return f"git+{CHECKOUT.as_uri()}@{commit}"


def wheel(run, folder):
    run(UV, "build", "--quiet", "--wheel", "--out-dir", folder, CHECKOUT)
    (built,) = folder.glob("*.whl")
    tracked = subprocess.check_output(["git", "ls-files", *PACKAGES], cwd=CHECKOUT, text=True).splitlines()
    with zipfile.ZipFile(built) as archive:
        assert set(tracked) - set(archive.namelist()) == set()
    return built


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_runs_the_main_job_and_leaves_no_process(source, tmp_path):
    venv = tmp_path / "venv"
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("GRAPHRAY_", "PYTHON"))
    }
    environment = inherited | {
        "PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "GRAPHRAY_DATA_DIR": str(tmp_path / "data"),
        "GRAPHRAY_PORT": str(free_ports(1)),
    }

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    run(UV, "venv", "--quiet", "--python", sys.executable, venv)
    run(UV, "pip", "install", "--quiet", "--python", venv, source(run, tmp_path))
    assert not list(venv.glob("lib/*/site-packages/torch"))

    cast = nx.les_miserables_graph()
    nx.to_pandas_edgelist(cast).to_csv(tmp_path / "edges.csv", index=False)
    outputs = ["--json", "--picture", "out.png", "--html", "out.html"]
    found = json.loads(run("graphray", "analyze", "edges.csv", "--undirected", "--top", "77", *outputs))
    ranks = {row["node"]: row["value"] for row in found["central_nodes"]["rows"]}
    assert ranks == pytest.approx(nx.pagerank(cast, tol=1e-12, max_iter=1000), abs=1e-5)
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert "Valjean" in (tmp_path / "out.html").read_text()
    assert "Valjean" in run("python", CHECKOUT / "examples" / "communities.py")

    running = [" ".join(process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"])]
    assert [command for command in running if str(venv) in command] == []
