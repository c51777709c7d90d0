// Every tool: a list to choose from, and a form to run it.

import { ask } from "./api.js";
import { attempt, button, described, el, empty, failure, fill, loading, words } from "./dom.js";
import { schemaForm } from "./form.js";
import { resultView } from "./result.js";
import { call, emit, on, resultName, state } from "./state.js";

function toolList(query, open) {
  const wanted = query.toLowerCase().split(/[\s_]+/);
  const matches = state.tools.filter(({ name, description, input_schema }) => {
    const text = `${name} ${description} ${input_schema.properties?.method?.enum ?? ""}`.toLowerCase();
    return wanted.every((word) => text.includes(word));
  });
  if (!matches.length) return empty("No tool matches", "Try another word, such as “path” or “pagerank”.");
  const item = (tool) => {
    const method = tool.input_schema.properties?.method?.enum?.find((name) => query && name.includes(wanted.join("_")));
    const onclick = () => open(tool.name, method ? { method } : {});
    return el("button.tool", { onclick }, el("strong", {}, words(tool.name)), el("span.muted", {}, tool.description.replaceAll("`", "")));
  };
  const toolsets = [...Map.groupBy(matches, ({ toolset }) => toolset)].sort(([a], [b]) => a.localeCompare(b));
  return toolsets.map(([toolset, tools]) => [el("h4", {}, words(toolset)), tools.map(item)]);
}

async function suggestions() {
  const { files } = await state.session.ask("/files");
  const filenames = files.map(({ filename }) => [filename]);
  const results = state.results.map((result) => [result.result_id, resultName(result)]);
  return { filename: filenames, nodes_filename: filenames, result_id: results, color_by: results, size_by: results };
}

async function toolForm(name, given, back) {
  const [{ tools: [tool] }, offers] = await Promise.all([ask(`tools?name=${name}`), suggestions()]);
  const fields = schemaForm(tool.input_schema, given, offers);
  const outcome = el("div.outcome");
  const run = el("button.primary", {}, "Run");
  const showRunning = (jobId) => {
    const cancel = () => call("cancel_job", { job_id: jobId });
    const actions = jobId && [button("Watch", () => emit("watch", jobId)), button("Cancel", cancel)];
    fill(outcome, el("div.row", {}, loading("Running…"), actions));
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    if (tool.needs_approval && !confirm(`Run ${tool.name}? ${tool.description}`)) return;
    run.disabled = true;
    showRunning();
    try {
      fill(outcome, resultView(await call(tool.name, fields.read(), showRunning)));
    } catch (error) {
      fill(outcome, failure(error));
    }
    run.disabled = false;
    outcome.scrollIntoView({ block: "nearest" });
  };
  return [
    button("← All tools", back, "link"),
    el("h2", {}, words(tool.name)),
    el("p.muted", {}, described(tool.description)),
    el("form", { onsubmit }, fields.elements, run),
    outcome,
  ];
}

export function toolsPanel() {
  const filter = el("input.wide", { type: "search", placeholder: "Find a tool or method", "aria-label": "Find a tool" });
  const items = el("div");
  const list = el("div.scrolling", {}, filter, items);
  const detail = el("div.scrolling", { hidden: true });
  const showList = (isList) => ([list.hidden, detail.hidden] = [!isList, isList]);
  const open = (name, given) =>
    attempt(async () => {
      fill(detail, await toolForm(name, given, () => showList(true)));
      showList(false);
      emit("tab", "Tools");
    });
  filter.oninput = () => fill(items, toolList(filter.value.trim(), open));
  filter.oninput();
  on("open-tool", ([name, given]) => open(name, given));
  return [list, detail];
}
