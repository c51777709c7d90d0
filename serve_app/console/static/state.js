// What the views share: the session, its graph and results, and the messages that they send one another.

import { coalesced } from "./dom.js";

export const state = { session: null, details: null, tools: [], graph: null, results: [] };

const bus = new EventTarget();

export const emit = (type, detail) => bus.dispatchEvent(new CustomEvent(type, { detail }));

// `types` are separated by spaces. The server's events are sent under their own names.
export function on(types, listener) {
  for (const type of types.split(" ")) bus.addEventListener(type, (event) => listener(event.detail));
}

export const call = (...parts) => state.session.call(...parts);

export const refreshGraph = coalesced(async () => {
  const before = state.graph?.graph_version;
  try {
    state.graph = await call("get_graph_info");
  } catch (error) {
    if (error.code !== "GRAPH_NOT_LOADED") throw error;
    state.graph = null;
  }
  if (state.graph?.graph_version !== before) emit("graph");
});

export const refreshResults = coalesced(async () => {
  const { results } = await state.session.ask("/results");
  const isSame = JSON.stringify(results) === JSON.stringify(state.results);
  state.results = results;
  if (!isSame) emit("results");
});

// The arguments that set a result apart from others of its method.
export function particulars(result) {
  const others = Object.entries(result.arguments).filter(([name]) => !["method", "graph_version", "limit"].includes(name));
  return others.map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(", ");
}

export function resultName(result, title = result.title) {
  const detail = particulars(result);
  return detail ? `${title}: ${detail.length > 50 ? `${detail.slice(0, 49)}…` : detail}` : title;
}
