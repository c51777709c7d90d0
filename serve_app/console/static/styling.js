// The menus that colour and size the graph, and the legend.

import { el, fill, labelled, option, shown, swatch, words } from "./dom.js";
import { call, on, resultName, state } from "./state.js";

// Analyses that run when they are chosen, on whichever version is active.
const READY_MADE = {
  "run:communities": ["Communities", "community_detection", {}],
  "run:pagerank": ["PageRank", "node_centrality", { method: "pagerank" }],
};
const MOST_EDGES_FOR_COMMUNITIES = 2_000_000;

function choices(wantsNumbers) {
  const { graph, results } = state;
  const own = results.filter(
    ({ graph_version, columns, kind }) =>
      graph_version === graph.graph_version &&
      columns.includes("node") &&
      (kind === "scores" || (kind === "groups" && !wantsNumbers) || (kind === "rows" && columns.length === 2)),
  );
  const properties = Object.entries(graph.node_properties)
    .filter(([, type]) => (wantsNumbers ? /^(integer|real|decimal)/.test(type) : !type.startsWith("list")))
    .map(([name]) => name);
  const builtIn = wantsNumbers ? [] : [hasTypes() && "type", graph.learning.has_labels && "label"].filter(Boolean);
  const group = (label, options) => options.length > 0 && el("optgroup", { label }, options);
  return [
    !wantsNumbers && !hasTypes() && option("", "Nothing"),
    option("degree", "Degree"),
    Object.entries(READY_MADE).slice(wantsNumbers ? 1 : 0).map(([value, [label]]) => option(value, label)),
    group("Properties", [...builtIn, ...properties].map((name) => option(name))),
    group("Results", own.map((result) => option(result.result_id, resultName(result, words(result.arguments.method ?? result.tool))))),
  ];
}

const hasTypes = () => Object.keys(state.graph.node_types).length > 0;

function usualColor() {
  if (hasTypes()) return "type";
  return state.graph.num_edges <= MOST_EDGES_FOR_COMMUNITIES ? "run:communities" : "";
}

export function stylingMenus(onchange) {
  // What the user chose holds for every version that offers it.
  const wanted = {};
  // Results that were chosen elsewhere, and that the menus would not list by themselves.
  let others = [];
  const choose = (name, value) => {
    wanted[name] = value;
    list();
    onchange();
  };
  const menu = (name) => [name, el("select", { onchange: ({ target }) => choose(name, target.value) })];
  const menus = Object.fromEntries(["color_by", "size_by"].map(menu));
  const list = () => {
    if (!state.graph) return;
    for (const [name, menu] of Object.entries(menus)) {
      const offers = (wanted) => [...menu.options].some(({ value }) => value === wanted);
      fill(menu, choices(name === "size_by"));
      if (others.includes(wanted[name]) && !offers(wanted[name])) menu.append(option(wanted[name]));
      menu.value = offers(wanted[name]) ? wanted[name] : name === "size_by" ? "degree" : usualColor();
    }
  };
  on("graph", () => (others = []));
  on("graph results", list);
  on("style", ([name, resultId]) => {
    others.push(resultId);
    choose(name, resultId);
  });
  list();

  // The arguments of visualize_subgraph.
  async function chosen(graph_version, onJob) {
    const args = {};
    for (const [name, { value }] of Object.entries(menus)) {
      const [, tool, given] = Object.hasOwn(READY_MADE, value) ? READY_MADE[value] : [];
      args[name] = tool ? (await call(tool, { ...given, graph_version }, onJob)).result_id : value || null;
    }
    return args;
  }
  return { elements: [labelled("Colour", menus.color_by), labelled("Size", menus.size_by)], chosen };
}

export function legend({ name, keys }) {
  const entry = ({ label, color, count }) =>
    el("li", {}, swatch(color), el("bdi", {}, label), count !== null && el("span.muted", {}, `(${shown(count)})`));
  return el("ul.legend", { "aria-label": "Legend" }, el("li", {}, el("strong", {}, name)), keys.map(entry));
}
