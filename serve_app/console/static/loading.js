// Getting a graph in: files that are dropped or chosen, and the built-in data sets.

import { button, el } from "./dom.js";
import { call, emit, refreshGraph, state } from "./state.js";

const DATABASE = /\.(sqlite3?|db|sql)$/i;
const NODES = /node|vertex|vertices/i;
const SAMPLES = { les_miserables: "Les Misérables", karate: "Karate club" };

async function load(title, work, ...remedies) {
  const before = state.graph?.graph_version;
  try {
    emit("busy", [`Loading ${title}…`]);
    emit("loaded", await work((jobId) => emit("busy", [`Loading ${title}…`, jobId])));
    await refreshGraph();
    // Nothing else would take the notice down.
    if (state.graph?.graph_version === before) emit("graph");
    if (!state.details.title) {
      state.details = await state.session.ask("", { method: "PATCH", json: { title } });
      emit("renamed");
    }
  } catch (error) {
    emit("load-failed", [error, ...remedies]);
  }
}

// One file is a graph, and so is a file of nodes with one of edges. Others are tables to be joined by their keys.
function reading(filenames) {
  const nodes_filename = filenames.find((name) => NODES.test(name));
  const filename = filenames.find((name) => !NODES.test(name));
  if (filenames.length === 2 && nodes_filename && filename) return ["load_graph_from_upload", { filename, nodes_filename }];
  if (filenames.length > 1 || DATABASE.test(filenames[0])) return ["construct_graph", { filenames }];
  return ["load_graph_from_upload", { filename: filenames[0] }];
}

function loadFiles(files) {
  const filenames = files.map(({ name }) => name);
  const [tool, args] = reading(filenames);
  const work = async (onJob) => {
    for (const file of files) {
      await state.session.upload(file, (share) => emit("busy", [`Uploading ${file.name}: ${Math.floor(share * 100)}%`]));
    }
    emit("busy", [`Reading ${filenames.join(", ")}…`]);
    const reply = await call(tool, args, onJob);
    return tool === "construct_graph" ? call("load_constructed_graph", { dataset_id: reply.dataset_id }, onJob) : reply;
  };
  return load(args.filename ?? filenames[0], work, button("Say how to read it", () => emit("open-tool", [tool, args]), "primary"));
}

export function fileButton(label, kind) {
  const input = el("input", { type: "file", multiple: true, hidden: true });
  input.onchange = () => {
    if (input.files.length) loadFiles([...input.files]);
    input.value = "";
  };
  return [button(label, () => input.click(), kind), input];
}

export function welcome() {
  const sample = ([name, title]) => button(title, () => load(title, (onJob) => call("load_dataset", { name }, onJob)));
  return [
    el("img", { src: "console/icon.svg", alt: "" }),
    el("h2", {}, "Drop a file to see its graph"),
    el("p.muted", {}, "An edge list in CSV, Excel or Parquet; GraphML, GEXF, GML or JSON; or a SQLite database. Several tables are joined by their keys."),
    fileButton("Choose files", "primary"),
    el("div.row", {}, el("span.muted", {}, "Or try"), Object.entries(SAMPLES).map(sample)),
  ];
}

export function acceptDrops() {
  const mark = (isOver) => document.body.classList.toggle("dropping", isOver);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    mark(true);
  });
  addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || mark(false));
  addEventListener("drop", (event) => {
    mark(false);
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    loadFiles([...event.dataTransfer.files]);
  });
}
