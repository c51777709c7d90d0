// The session's jobs as they run, with their results and training curves.

import { curves } from "./curves.js";
import { attempt, badge, button, coalesced, el, empty, failure, fill, liveView, words } from "./dom.js";
import { resultView } from "./result.js";
import { call, emit, on } from "./state.js";

const UNFINISHED = ["queued", "running", "cancelling"];
// The console's own drawing and searching would bury the user's work.
const ROUTINE = /^(visualize_subgraph|search_node|store_file)$/;

function duration({ started_at, finished_at }) {
  if (!started_at || !finished_at) return "";
  const seconds = finished_at - started_at;
  return seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
}

function jobItem({ job_id, tool }) {
  const [status, progress, chart, outcome] = [el("span.row.whole"), el("div.progress"), el("div"), el("div")];
  const details = el("details", {}, el("summary", {}, el("strong", {}, words(tool)), status), chart, outcome);
  const bar = el("progress");
  const message = el("span.muted");
  const cancel = button("Cancel", () => call("cancel_job", { job_id }));
  fill(progress, bar, cancel, message);
  const updates = [];
  const read = coalesced(async () => {
    if (!details.open || outcome.hasChildNodes()) return;
    const { job, progress_updates } = await call("get_job_status", { job_id, after_seq: updates.at(-1)?.seq ?? 0 });
    updates.push(...progress_updates);
    fill(chart, curves(updates));
    if (progress_updates.length) read();
    else if (job.result) fill(outcome, job.result.success ? resultView(job.result) : failure({ message: job.result.error }));
  });
  details.ontoggle = () => attempt(read);
  const update = (job) => {
    fill(status, el("span.muted", {}, duration(job)), badge(job.status));
    progress.hidden = !UNFINISHED.includes(job.status);
    message.textContent = job.message;
    if (job.progress) bar.value = job.progress;
    attempt(read);
  };
  details.open = tool === "train";
  return { element: el("li.job", {}, details, progress), details, update };
}

export function jobsPanel() {
  const items = new Map();
  const list = el("ul.items");
  const notice = el("div");
  const refresh = liveView(notice, async () => {
    const { rows } = await call("list_jobs", { limit: 200 });
    for (const job of rows.reverse()) {
      if (!items.has(job.job_id)) {
        items.set(job.job_id, jobItem(job));
        list.prepend(items.get(job.job_id).element);
      }
      const { element, update } = items.get(job.job_id);
      element.hidden = ROUTINE.test(job.tool) && job.status === "done";
      update(job);
    }
    emit("attention", ["Jobs", rows.some(({ status }) => UNFINISHED.includes(status))]);
    const isEmpty = [...items.values()].every(({ element }) => element.hidden);
    return isEmpty && empty("No jobs yet", "Loads, analyses and training runs show here, and can be cancelled while they run.");
  });
  let timer = null;
  on("job_progress", () => {
    timer ??= setTimeout(() => {
      timer = null;
      refresh();
    }, 250);
  });
  on("watch", async (jobId) => {
    emit("tab", "Jobs");
    await refresh();
    if (items.has(jobId)) items.get(jobId).details.open = true;
  });
  refresh();
  return el("div.scrolling", {}, notice, list);
}
