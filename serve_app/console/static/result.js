// A tool's reply: its figures, its table, its files and its evidence.

import { artifactActions, picture } from "./artifacts.js";
import { button, el, facts, fill, shown, tiles, ungrouped, words } from "./dom.js";
import { nodeLink } from "./node-card.js";
import { call, emit, refreshResults, state } from "./state.js";

const NODE_COLUMNS = ["node", "source", "target"];
const NOT_FIGURES = /^(success|total|truncated|media_type|name|size|result_id|.*artifact_id)$/;
const PAGE_ROWS = 50;
const MOST_HIGHLIGHTED = 1000;

const isSingle = (value) => value !== null && typeof value !== "object";
const isRecord = (value) => value?.constructor === Object;

export function table(rows) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const kind = (column) => (rows.some((row) => typeof row[column] === "number") ? ".number" : "");
  const kinds = columns.map(kind);
  const cell = (value, column) => (NODE_COLUMNS.includes(column) && typeof value === "string" ? nodeLink(value) : ungrouped(value));
  const line = (row) => el("tr", {}, columns.map((column, at) => el(`td${kinds[at]}`, {}, cell(row[column], column))));
  const head = el("tr", {}, columns.map((column, at) => el(`th${kinds[at]}`, {}, column)));
  return el("div.table", {}, el("table", {}, el("thead", {}, head), el("tbody", {}, rows.map(line))));
}

function pagedTable({ rows, total = rows.length, truncated, result_id }) {
  const box = el("div");
  const more = async () => {
    const page = await call("get_result", { result_id, offset: rows.length, limit: PAGE_ROWS });
    box.replaceWith(pagedTable({ ...page, rows: [...rows, ...page.rows] }));
  };
  if (!rows.length) return el("p.muted", {}, "No rows.");
  const footer = el("div.spread", {}, el("span.muted", {}, `${shown(rows.length)} of ${shown(total)} rows`));
  if (truncated && result_id) footer.append(button("Show more", more, "link"));
  return fill(box, table(rows), footer);
}

function graphActions({ result_id, rows = [], total }) {
  const columns = Object.keys(rows[0] ?? {});
  const nodeColumns = columns.filter((column) => NODE_COLUMNS.includes(column));
  const coversGraph = columns.includes("node") && total === state.graph?.num_nodes;
  const style = (name) => async () => {
    await refreshResults();
    emit("style", [name, result_id]);
  };
  const highlight = async () => {
    const page = await call("get_result", { result_id, limit: MOST_HIGHLIGHTED });
    emit("highlight", [...new Set(page.rows.flatMap((row) => nodeColumns.map((column) => row[column])))]);
  };
  const download = () => state.session.download(`/results/${result_id}?format=csv`, `${result_id}.csv`);
  return [
    coversGraph && button("Colour by this", style("color_by")),
    coversGraph && typeof rows[0].value === "number" && button("Size by this", style("size_by")),
    !coversGraph && nodeColumns.length > 0 && total <= MOST_HIGHLIGHTED && button("Highlight", highlight),
    button("Download CSV", download),
  ];
}

function evidenceView({ graph_version, direction, weights, exactness, scope, notes }, resultId) {
  const reading = weights === "none" ? "unweighted" : `weights as ${weights}`;
  const line = [`Version ${graph_version}`, direction, reading, exactness, scope, resultId].filter(Boolean).join(" · ");
  return el("div.evidence", {}, line, el("ul.notes", {}, notes.map((note) => el("li", {}, note))));
}

export function resultView(reply) {
  const { evidence, rows, report, ...rest } = reply;
  const entries = Object.entries(rest).filter(([name]) => !NOT_FIGURES.test(name));
  const isShort = ([, value]) => isSingle(value) && String(value).length <= 16;
  const records = entries.filter(([, value]) => isRecord(value) && Object.keys(value).length > 0);
  const lines = entries.filter((entry) => !isShort(entry) && (isSingle(entry[1]) || (Array.isArray(entry[1]) && entry[1].length && entry[1].every(isSingle))));
  const name = ([key, value]) => [words(key), Array.isArray(value) ? value.map(shown).join(", ") : value];
  const whole = el("details", {}, el("summary", {}, "The whole reply"));
  whole.addEventListener("toggle", () => whole.append(el("pre", {}, JSON.stringify(reply, null, 2))), { once: true });
  return el(
    "div.result",
    {},
    report && el("p", {}, report.summary),
    tiles(entries.filter(isShort).map(name)),
    lines.length > 0 && facts(lines.map(name)),
    reply.media_type?.startsWith("image/") && picture(reply),
    el("div.row", {}, reply.result_id && graphActions(reply), reply.artifact_id && artifactActions(reply)),
    Array.isArray(rows) && pagedTable(reply),
    records.map(([key, value]) => el("details", { open: key === "metrics" }, el("summary", {}, words(key)), facts(Object.entries(value)))),
    evidence?.notes && evidenceView(evidence, reply.result_id),
    whole,
  );
}
