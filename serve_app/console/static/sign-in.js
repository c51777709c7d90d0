// Signing in, by the link that the server prints or with a key.

import { ask, forgetKey, keepKey, storedKey } from "./api.js";
import { el, failure, fill, labelled } from "./dom.js";

// Resolves to whether there is a key to try. Without one, `app` shows the form.
export async function signIn(app) {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("signin");
  let problem = null;
  if (ticket) {
    history.replaceState(null, "", location.pathname);
    try {
      const { key } = await ask("console/sign-in", { json: { ticket } });
      forgetKey();
      keepKey(key, localStorage);
    } catch (error) {
      problem = error.message;
    }
  }
  const signedOut = ({ detail }) => {
    forgetKey();
    fill(app, form(problem ?? detail));
  };
  addEventListener("signed-out", signedOut, { once: true });
  if (!storedKey()) fill(app, form(problem));
  return Boolean(storedKey());
}

function form(problem) {
  const key = el("input", { type: "password", required: true, pattern: "[ -~]+", autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    // It may be the admin key, so it is forgotten with the tab.
    keepKey(key.value.trim(), sessionStorage);
    location.reload();
  };
  return el(
    "form.card.centred",
    { onsubmit },
    el("h1.brand", {}, el("img", { src: "console/icon.svg", alt: "" }), "graphray"),
    problem && failure({ message: problem }),
    el("p", {}, "Open the link that ", el("code", {}, "graphray serve"), " printed. For a new one, run ", el("code", {}, "graphray console"), "."),
    labelled("Or paste a key", key),
    el("button.primary", {}, "Sign in"),
  );
}
