// Decisions on the calls that an agent may not make unasked, and answers to its questions.

import { button, described, el, fill, labelled, words } from "./dom.js";
import { state } from "./state.js";

function question({ arguments: given }, decide) {
  const answer = el("input.wide", { "aria-label": "Your answer" });
  return [el("p", {}, given.question), answer, button("Answer", () => decide({ decision: "approve", message: answer.value }), "primary")];
}

function request({ name, arguments: given }, decide) {
  const proposed = JSON.stringify(given, null, 2);
  const rows = Math.min(10, proposed.split("\n").length);
  const edited = el("textarea.code.wide", { value: proposed, rows });
  const reason = el("input.wide", { placeholder: "A note for the agent (optional)", "aria-label": "A note for the agent" });
  const choose = (decision, more) => decide({ decision, message: reason.value || null, ...more });
  const approve = () => (edited.value === proposed ? choose("approve") : choose("edit", { arguments: JSON.parse(edited.value) }));
  return [
    el("h3", {}, `Allow “${words(name)}”?`),
    el("p.muted", {}, described(state.tools.find((tool) => tool.name === name)?.description)),
    proposed !== "{}" && labelled("Its arguments, which you can edit", edited),
    reason,
    el("div.row", {}, button("Approve", approve, "primary"), button("Reject", () => choose("reject"))),
  ];
}

// The decisions are sent together, once each call has one.
export function approvalForm(calls, send) {
  const decisions = new Map();
  return calls.map((call) => {
    const chosen = el("span.muted");
    const decide = async (decision) => {
      decisions.set(call, { tool_call_id: call.tool_call_id, ...decision });
      if (decisions.size === calls.length) await send([...decisions.values()]);
      else fill(chosen, `${decision.decision === "reject" ? "Rejected" : "Approved"}. It is sent once the others are decided.`);
    };
    return el("div.approval", {}, (call.name === "ask_user" ? question : request)(call, decide), chosen);
  });
}
