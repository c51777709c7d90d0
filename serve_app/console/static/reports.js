// Making a report from stored results, and the session's files.

import { artifactActions, openArtifact } from "./artifacts.js";
import { button, el, empty, failure, fill, labelled, liveView, loading } from "./dom.js";
import { call, on, particulars, resultName, state } from "./state.js";

// The console's own drawings, which it deletes as soon as it has read them.
const LAYOUT = /^layout-v\d+\.json$/;

function reportForm() {
  const goal = el("input", { required: true, maxLength: 2000, value: "What stands out in this graph?" });
  const choices = el("div.choices");
  const outcome = el("div");
  const submit = el("button.primary", {}, "Make a report");
  // What the user has ticked or cleared. Otherwise the active version's results are in.
  const decided = new Map();
  const list = () => {
    const choice = (result) => {
      const { result_id: value, graph_version } = result;
      const checked = decided.get(value) ?? graph_version === state.graph?.graph_version;
      const box = el("input", { type: "checkbox", value, checked, onchange: () => decided.set(value, box.checked) });
      return el("label", {}, box, el("span", {}, resultName(result)), el("span.muted", {}, `v${graph_version}`));
    };
    const none = empty("No results yet", "A report is made from results. Run a tool, such as Node centrality, first.");
    const alike = Map.groupBy(state.results, (result) => `${result.graph_version} ${result.title} ${particulars(result)}`);
    fill(choices, alike.size ? [...alike.values()].map(([newest]) => choice(newest)) : none);
    submit.disabled = !state.results.length;
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    const result_ids = [...choices.querySelectorAll(":checked")].map(({ value }) => value).reverse();
    if (!result_ids.length) return fill(outcome, failure({ message: "Tick at least one result." }));
    submit.disabled = true;
    fill(outcome, loading("Writing the report…"));
    try {
      const reply = await call("create_analysis_report", { analysis_goal: goal.value, result_ids, format: "html" });
      fill(outcome);
      openArtifact(reply);
    } catch (error) {
      fill(outcome, failure(error));
    }
    submit.disabled = false;
  };
  on("results graph", list);
  list();
  return el("form", { onsubmit }, labelled("Its question", goal), choices, submit, outcome);
}

function fileSize(bytes) {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function reportsPanel() {
  const files = el("div");
  const item = (artifact) => {
    const remove = async () => {
      if (!confirm(`Delete ${artifact.name}?`)) return;
      await state.session.ask(`/artifacts/${artifact.artifact_id}`, { method: "DELETE" });
      await refresh();
    };
    const about = el("div", {}, el("strong", {}, artifact.name), el("div.muted", {}, fileSize(artifact.size)));
    const discard = button("✕", remove, "quiet", { "aria-label": `Delete ${artifact.name}` });
    return el("li.spread", {}, about, el("div.row.whole", {}, artifactActions(artifact), discard));
  };
  const refresh = liveView(files, async () => {
    const kept = (await state.session.ask("/artifacts")).artifacts.filter(({ name }) => !LAYOUT.test(name));
    if (!kept.length) return empty("No files yet", "Reports, pictures and exports will be listed here.");
    return el("ul.items", {}, kept.map(item));
  });
  on("artifact", ({ name }) => LAYOUT.test(name) || refresh());
  refresh();
  return el("div.scrolling", {}, el("h2", {}, "New report"), reportForm(), el("h2", {}, "Files"), files);
}
