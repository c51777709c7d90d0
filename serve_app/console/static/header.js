// The bar at the top: sessions, search and signing out.

import { ask, forgetKey, storedKey } from "./api.js";
import { button, el, fill, option } from "./dom.js";
import { searchBox } from "./search.js";
import { on, state } from "./state.js";

export const newSession = () => ask("sessions", { json: {} });

const open = (id) => (location.hash = `session=${id}`);

function title({ title, created_at }) {
  const made = new Date(created_at * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return title || `Session of ${made}`;
}

async function deleteSession() {
  if (!confirm(`Delete “${title(state.details)}”, with its graphs, results and reports?`)) return;
  await state.session.ask("", { method: "DELETE" });
  location.assign(location.pathname);
}

async function signOut() {
  await ask("console/sign-out", { json: { key: storedKey() } }).catch(() => {});
  forgetKey();
  location.assign(location.pathname);
}

export function header(sessions) {
  const choice = el("select.sessions", { "aria-label": "Session", onchange: () => open(choice.value) });
  const list = () => {
    const others = sessions.filter(({ session_id }) => session_id !== state.session.id);
    fill(choice, [state.details, ...others].map((session) => option(session.session_id, title(session))));
    document.title = `${title(state.details)} · graphray`;
  };
  on("renamed", list);
  list();
  return el(
    "header",
    {},
    el("h1.brand", {}, el("img", { src: "console/icon.svg", alt: "" }), "graphray"),
    choice,
    button("New session", async () => open((await newSession()).session_id), "quiet"),
    button("Delete", deleteSession, "quiet", { title: "Delete this session" }),
    searchBox(),
    el("span.muted.who", {}, `${state.details.user} · ${state.details.tenant}`),
    button("Sign out", signOut, "quiet"),
  );
}
