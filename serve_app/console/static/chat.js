// The conversation with the session's agent. Saved messages are read from the store; only tokens are live.

import { ask } from "./api.js";
import { approvalForm } from "./approval.js";
import { attempt, badge, button, coalesced, el, empty, failure, fill, loading, shown, words } from "./dom.js";
import { markdown } from "./markdown.js";
import { resultView } from "./result.js";
import { emit, on, state } from "./state.js";

const ASYNC = { Prefer: "respond-async" };

function callCard({ name, arguments: given }) {
  const status = el("span", {}, badge("waiting"));
  const body = el("div");
  const card = el("details.call", {}, el("summary", {}, words(name), status), el("pre", {}, JSON.stringify(given, null, 2)), body);
  const finish = (result) => {
    fill(status, badge(result.success === false ? "failed" : "done"));
    fill(body, result.success === false ? failure({ message: result.error }) : resultView(result));
  };
  return { card, finish };
}

async function invitation() {
  const { models } = await ask("models");
  if (models.length || state.details.agent_name === "direct") {
    return empty("Ask about your graph", "For example: “Who is most central, and how sure is that?” The agent runs the tools and cites their results.");
  }
  return empty("The agent needs a model", "Start the server with ", el("code", {}, "GRAPHRAY_MODEL=openai:NAME"), " and ", el("code", {}, "GRAPHRAY_MODEL_API_KEY"), ". Everything else works without one.");
}

export function chatPanel() {
  const [intro, saved, live, footer] = [el("div"), el("div.messages"), el("div.prose"), el("div")];
  const log = el("div.scrolling", { role: "log" }, intro, saved, live, footer);
  const input = el("textarea", { rows: 2, required: true, placeholder: "Ask the agent", "aria-label": "Message" });
  const send = el("button.primary", {}, "Send");
  const stop = button("Stop", () => state.session.ask("/cancel", { json: {} }), "", { hidden: true });
  const calls = new Map();
  // The text of each step that is still being written.
  const steps = new Map();
  let count = 0;
  let shownState = null;

  function keepingBottom(change) {
    const isAtBottom = log.scrollHeight - log.scrollTop - log.clientHeight < 60;
    change();
    if (isAtBottom) log.scrollTop = log.scrollHeight;
  }

  function add({ role, message_id, content, tool_calls = [], tool_call_id, result }) {
    if (role === "tool") return calls.get(tool_call_id)?.finish(result ?? {});
    steps.delete(message_id);
    if (content) saved.append(role === "user" ? el("div.said", { dir: "auto" }, shown(content)) : el("div.prose", {}, markdown(content)));
    for (const call of tool_calls) {
      calls.set(call.tool_call_id, callCard(call));
      saved.append(calls.get(call.tool_call_id).card);
    }
  }

  function showTask({ run_id, status, tool_calls, error } = {}) {
    const isActive = status === "queued" || status === "running";
    const isOpen = isActive || status === "input_required";
    [stop.hidden, send.disabled] = [!isOpen, isOpen];
    emit("attention", ["Agent", isOpen]);
    if (!isActive) steps.clear();
    // Drawn again, a form would lose what has been typed in it.
    if (shownState === `${run_id} ${status}`) return;
    shownState = `${run_id} ${status}`;
    fill(
      footer,
      isActive && loading("Working…"),
      status === "input_required" && approvalForm(tool_calls, (decisions) => say("/resume", { decisions })),
      status === "failed" && failure({ message: error }),
      status === "cancelled" && el("p.muted", {}, "Stopped."),
    );
  }

  const showLive = () => fill(live, [...steps.values()].map(markdown));

  const refresh = coalesced(async () => {
    const { tasks } = await state.session.ask("/tasks?limit=1");
    const { messages, total } = await state.session.ask(`/messages?offset=${count}`);
    count += messages.length;
    fill(intro, count === 0 && (await invitation()));
    keepingBottom(() => {
      messages.forEach(add);
      showTask(tasks[0]);
      showLive();
    });
    if (count < total) refresh();
  });

  async function say(path, json) {
    await state.session.ask(path, { json, headers: ASYNC });
    await refresh();
    log.scrollTop = log.scrollHeight;
  }

  const onsubmit = (event) => {
    event.preventDefault();
    if (send.disabled || !input.value.trim()) return;
    send.disabled = true;
    attempt(async () => {
      await say("/messages", { content: input.value }).catch((error) => {
        send.disabled = false;
        throw error;
      });
      input.value = "";
    });
  };
  const form = el("form.composer", { onsubmit }, input, stop, send);
  input.onkeydown = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && onsubmit(event);

  on("token", ({ step_id, content }) => {
    steps.set(step_id, (steps.get(step_id) ?? "") + content);
    keepingBottom(showLive);
  });
  on("step_reset", ({ step_id }) => steps.delete(step_id) && showLive());
  on("status usage tool_call tool_result interrupt done error", () => attempt(refresh));
  on("tab", (name) => name === "Agent" && setTimeout(() => (log.scrollTop = log.scrollHeight)));
  attempt(refresh);
  return [log, form];
}
