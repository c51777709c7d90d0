// Finds nodes by name, misspelling or meaning, in the whole graph.

import { coalesced, el, failure, fill, loading } from "./dom.js";
import { call, emit, on, state } from "./state.js";

const PAUSE_MS = 180;

export function searchBox() {
  const input = el("input", { type: "search", placeholder: "Search nodes", "aria-label": "Search nodes" });
  const hits = el("div.hits", { hidden: true });
  const box = el("div.search", { role: "search" }, input, hits);
  let timer;

  const choose = (node) => {
    hits.hidden = true;
    emit("select", node);
  };
  const hit = ({ node, type, node_type }) =>
    el("button.hit", { onclick: () => choose(node) }, el("bdi", {}, node), el("span.muted", {}, type ?? node_type));

  const search = coalesced(async () => {
    const query = input.value.trim();
    hits.hidden = !query;
    if (!query) return;
    if (!hits.querySelector("button")) fill(hits, loading("Searching…"));
    try {
      const { rows } = await call("search_node", { query });
      fill(hits, rows.length ? rows.map(hit) : el("p.muted", {}, "No node matches. Try fewer words."));
    } catch (error) {
      fill(hits, failure(error));
    }
  });

  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, PAUSE_MS);
  };
  box.onkeydown = async ({ key, target, isComposing }) => {
    const order = [input, ...hits.querySelectorAll("button")];
    if (key === "ArrowDown" || key === "ArrowUp") {
      order[order.indexOf(target) + (key === "ArrowDown" ? 1 : -1)]?.focus();
    } else if (key === "Escape") {
      hits.hidden = true;
    } else if (key === "Enter" && target === input && !isComposing) {
      clearTimeout(timer);
      await search();
      if (!hits.hidden) hits.querySelector("button")?.click();
    }
  };
  document.addEventListener("click", ({ target }) => box.contains(target) || (hits.hidden = true));
  const enable = () => (input.disabled = !state.graph?.num_nodes);
  on("graph", enable);
  enable();
  return box;
}
