// The large view of the graph: what it shows, and what lies over it.

import { Canvas } from "./canvas.js";
import { attempt, button, coalesced, counted, el, empty, failure, fill, loading } from "./dom.js";
import { acceptDrops, welcome } from "./loading.js";
import { nodeCard } from "./node-card.js";
import { call, emit, on, state } from "./state.js";
import { legend, stylingMenus } from "./styling.js";

// A larger graph is shown by its best-connected nodes.
const WHOLE = { nodes: 30_000, edges: 100_000 };
const SUMMARY_NODES = 1500;

async function fetchLayout(args, onJob) {
  const reply = await call("visualize_subgraph", { ...args, format: "json" }, onJob);
  const path = `/artifacts/${reply.artifact_id}`;
  const layout = await state.session.ask(path);
  await state.session.ask(path, { method: "DELETE" });
  return { ...reply, ...layout };
}

function describe(drawn, graph, isFocused) {
  const size = `${counted(drawn.num_nodes, "node")} and ${counted(drawn.num_edges, "edge")}`;
  if (isFocused) return `A part of the graph: ${size}.`;
  if (drawn.num_nodes === graph.num_nodes && drawn.num_edges === graph.num_edges) return size;
  const scope = drawn.evidence.scope === "whole graph" ? size : drawn.evidence.scope;
  return `A summary: ${scope}. Search and tools use all ${counted(graph.num_edges, "edge")}.`;
}

export function stage() {
  const surface = el("div.surface");
  const [cover, key, card, caption] = ["cover", "key", "node-card", "caption"].map((name) => el(`div.${name}`));
  let canvas;
  // `focus` narrows the drawing to some nodes. `emphasis` is applied again after each drawing.
  let focus = null;
  let emphasis = null;
  let framed = null;

  function showBusy(message, jobId) {
    const cancel = jobId && button("Cancel", () => call("cancel_job", { job_id: jobId }));
    fill(cover, el("div.card.row", {}, loading(message), cancel));
  }

  function showFailure(error, ...actions) {
    const close = button("Close", () => (state.graph?.num_nodes ? fill(cover) : draw()), "quiet");
    fill(cover, el("div.card", {}, failure(error, actions, close)));
  }

  async function drawGraph(graph) {
    const { graph_version, num_nodes, num_edges, semantic_type } = graph;
    const onJob = (jobId) => showBusy("Laying out the graph…", jobId);
    onJob();
    canvas ??= new Canvas(surface, (name) => emit("picked", name));
    const isWhole = num_nodes <= WHOLE.nodes && num_edges <= WHOLE.edges;
    const part = { graph_version, max_nodes: isWhole ? WHOLE.nodes : SUMMARY_NODES, ...focus };
    const drawn = await fetchLayout({ ...part, ...(await menus.chosen(graph_version, onJob)) }, onJob);
    canvas.show(drawn, { isDirected: semantic_type === "directed", isGrouped: drawn.legend?.kind === "groups" });
    if (framed !== JSON.stringify(part)) canvas.fit();
    framed = JSON.stringify(part);
    emphasis?.();
    fill(key, drawn.legend && legend(drawn.legend));
    const back = focus && button("Show the whole graph", () => refocus(null), "quiet");
    fill(caption, el("span", {}, describe(drawn, graph, focus)), back);
    fill(cover);
  }

  const draw = coalesced(async () => {
    const { graph } = state;
    view.classList.toggle("bare", !graph?.num_nodes);
    if (!graph?.num_nodes) {
      const note = graph && empty("This version has no nodes", "Load a graph, or switch to another version.");
      return fill(cover, el("div.card.welcome", {}, note, welcome()));
    }
    await drawGraph(graph).catch((error) => showFailure(error, button("Try again", draw)));
  });

  function refocus(part) {
    focus = part;
    return draw();
  }

  function pick(name) {
    emphasis = name === null ? null : () => canvas?.select(name);
    canvas?.select(name);
    fill(card, name !== null && nodeCard(name, () => refocus({ nodes: [name], hops: 1 })));
  }

  const menus = stylingMenus(draw);
  const zoom = el(
    "div.zoom.floating",
    {},
    button("+", () => canvas.zoom(1.6), "quiet", { "aria-label": "Zoom in" }),
    button("−", () => canvas.zoom(1 / 1.6), "quiet", { "aria-label": "Zoom out" }),
    button("Fit", () => canvas.fit(), "quiet"),
  );
  const toolbar = el("div.toolbar", {}, menus.elements, caption);
  const view = el("section.stage", {}, toolbar, el("div.view", {}, surface, card, zoom, cover), key);

  on("graph", () => {
    pick(null);
    refocus(null);
  });
  on("picked", pick);
  on("select", (name) => {
    pick(name);
    if (canvas?.has(name)) canvas.centreOn(name);
    else refocus({ nodes: [name], hops: 1 });
  });
  on("highlight", (names) => {
    pick(null);
    emphasis = () => canvas?.highlight(names);
    if (names.every((name) => canvas?.has(name))) emphasis();
    else refocus({ nodes: names });
  });
  on("busy", ([message, jobId]) => showBusy(message, jobId));
  on("load-failed", ([error, ...actions]) => showFailure(error, ...actions));
  acceptDrops();
  // Once it is on the page, and so has a size.
  setTimeout(() => attempt(draw));
  return view;
}
