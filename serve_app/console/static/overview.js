// The active graph in figures, and the versions to switch between.

import { button, counted, el, empty, facts, liveView, tiles, words } from "./dom.js";
import { fileButton } from "./loading.js";
import { call, on, refreshGraph, state } from "./state.js";

const LISTS = ["node_types", "edge_types", "node_properties", "edge_properties"];

function summary(graph) {
  const { num_nodes, num_edges, semantic_type, weighted, evidence } = graph;
  const lists = LISTS.map((name) => [name, Object.entries(graph[name])]).filter(([, entries]) => entries.length);
  return [
    tiles([["Nodes", num_nodes], ["Edges", num_edges], ["Direction", semantic_type], ["Weights", weighted]]),
    el("ul.notes", {}, evidence.notes.map((note) => el("li", {}, note))),
    lists.map(([name, entries]) => el("details", { open: entries.length <= 8 }, el("summary", {}, words(name)), facts(entries))),
  ];
}

function versionItem({ graph_version, operation, num_nodes, num_edges, active }) {
  const activate = async () => {
    await call("load_graph_version", { graph_version });
    await refreshGraph();
  };
  return el(
    "li.spread",
    {},
    el(
      "div",
      {},
      el("strong", {}, `Version ${graph_version}`),
      el("div.muted", {}, `${words(operation)} · ${counted(num_nodes, "node")}, ${counted(num_edges, "edge")}`),
    ),
    active
      ? el("span.badge.done", {}, "active")
      : button("Switch", activate, "", { "aria-label": `Switch to version ${graph_version}` }),
  );
}

export function overviewPanel() {
  const body = el("div.scrolling");
  let loaded = null;
  const refresh = liveView(body, async () => {
    const { graph } = state;
    if (!graph) return empty("No graph yet", "Drop a file anywhere on this page. Its size, types and versions will show here.");
    const { rows } = await call("list_graph_versions", { limit: 1000 });
    const reading = loaded?.graph_version === graph.graph_version && loaded.reading;
    const said = Object.entries(reading || {}).filter(([, value]) => value !== null && value.length !== 0);
    return [
      el("div.spread", {}, el("h2", {}, "This graph"), fileButton("Load another file")),
      summary(graph),
      reading && el("details", {}, el("summary", {}, "How the file was read"), facts(said.map(([name, value]) => [words(name), value]))),
      el("h2", {}, "Versions"),
      el("ul.items", {}, rows.reverse().map(versionItem)),
    ];
  });
  on("loaded", (reply) => {
    loaded = reply;
    refresh();
  });
  on("graph", refresh);
  on("job_progress", ({ tool, status }) => tool === "discard_graph_version" && status === "done" && refresh());
  refresh();
  return body;
}
