// One node's details, over the graph.

import { button, el, facts, liveView, shown } from "./dom.js";
import { call, emit } from "./state.js";

const MOST_NEIGHBORS = 12;

export const nodeLink = (node) => el("button.link", { onclick: () => emit("select", node) }, el("bdi", {}, node));

export function nodeCard(node, showAround) {
  const body = el("div");
  liveView(body, async () => {
    const [info, near] = await Promise.all([
      call("get_node_info", { node }),
      call("get_neighbors", { node, direction: "both", limit: MOST_NEIGHBORS }),
    ]);
    const { type, label, text, degree, in_degree, out_degree, properties } = info;
    const known = Object.entries({ type, label, text, degree, incoming: in_degree, outgoing: out_degree });
    const more = near.truncated && el("span.muted", {}, `and ${shown(near.total - near.rows.length)} more`);
    const own = Object.entries(properties).map(([name, value]) => [name, typeof value === "number" ? String(value) : value]);
    return [
      facts([...known, ...own].filter(([, value]) => value !== null)),
      near.total > 0 && [
        el("h4", {}, "Neighbours"),
        el("div.links", {}, near.rows.map((row) => nodeLink(row.node)), more),
        button("Show only these", showAround),
      ],
    ];
  })();
  const close = button("✕", () => emit("picked", null), "quiet", { "aria-label": "Close" });
  return el("div.floating", {}, el("div.spread", {}, el("h3", { dir: "auto" }, node), close), body);
}
