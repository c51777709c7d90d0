// Signs in, opens the session that the address names, and puts the views together.

import { Session, ask } from "./api.js";
import { chatPanel } from "./chat.js";
import { attempt, button, el, failure, fill, loading } from "./dom.js";
import { follow } from "./events.js";
import { header, newSession } from "./header.js";
import { jobsPanel } from "./jobs.js";
import { overviewPanel } from "./overview.js";
import { reportsPanel } from "./reports.js";
import { signIn } from "./sign-in.js";
import { stage } from "./stage.js";
import { emit, on, refreshGraph, refreshResults, state } from "./state.js";
import { toolsPanel } from "./tools.js";

const PANELS = { Graph: overviewPanel, Tools: toolsPanel, Agent: chatPanel, Jobs: jobsPanel, Reports: reportsPanel };
const app = document.getElementById("app");

async function openSession() {
  const wanted = new URLSearchParams(location.hash.slice(1)).get("session");
  const { sessions } = await ask("sessions");
  state.details = wanted ? await new Session(wanted).ask("") : (sessions[0] ?? (await newSession()));
  state.session = new Session(state.details.session_id);
  history.replaceState(null, "", `#session=${state.session.id}`);
  const listed = ask("tools").then(({ tools }) => (state.tools = tools));
  await Promise.all([listed, refreshGraph(), refreshResults()]);
  return sessions;
}

function sidebar() {
  const panels = Object.entries(PANELS).map(([name, build]) => ({
    name,
    tab: el("button", { role: "tab", onclick: () => emit("tab", name) }, name),
    body: el("div.panel", { role: "tabpanel", "aria-label": name }, build()),
  }));
  on("tab", (wanted) => {
    for (const { name, tab, body } of panels) {
      tab.setAttribute("aria-selected", name === wanted);
      body.hidden = name !== wanted;
    }
  });
  on("attention", ([wanted, isOn]) => panels.find(({ name }) => name === wanted).tab.classList.toggle("dot", isOn));
  emit("tab", "Graph");
  const tabs = el("nav", { role: "tablist" }, panels.map(({ tab }) => tab));
  return el("aside", {}, tabs, panels.map(({ body }) => body));
}

function listen(banner) {
  on("graph_changed", () => attempt(refreshGraph));
  on("job_progress", ({ status }) => status === "done" && attempt(refreshResults));
  follow(state.session, state.details.last_seq, emit, (error) => {
    banner.hidden = !error;
    banner.textContent = error?.code ? error.message : "The connection to the server is lost. Reconnecting…";
  });
}

// Another session is another page, so nothing of one can linger in the next.
addEventListener("hashchange", () => location.reload());
fill(app, loading("Opening the console…"));
try {
  if (await signIn(app)) {
    const sessions = await openSession();
    const banner = el("div.banner", { role: "alert", hidden: true });
    fill(app, header(sessions), banner, el("main", {}, stage(), sidebar()));
    listen(banner);
  }
} catch (error) {
  if (error.code !== "UNAUTHENTICATED") {
    const again = button("Open the latest session", () => location.assign(location.pathname));
    fill(app, el("div.card.centred", {}, el("h2", {}, "The console could not open"), failure(error, again)));
  }
}
