// Builds the page. Text only ever becomes text nodes, so nothing that a user wrote can become markup.

export function el(tagAndClasses, properties = {}, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (name.includes("-") || name === "list" || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

// It is disabled while its action runs, and a failure is shown as a toast.
export function button(label, action, kind = "", properties = {}) {
  const element = el(kind ? `button.${kind}` : "button", { type: "button", ...properties }, label);
  element.onclick = async () => {
    element.disabled = true;
    await attempt(action);
    element.disabled = false;
  };
  return element;
}

export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    toast(error.message);
  }
}

export function toast(message) {
  const element = el("div.toast", { role: "alert" }, el("span", {}, message));
  element.append(button("✕", () => element.remove(), "quiet", { "aria-label": "Dismiss" }));
  document.getElementById("toasts").append(element);
  setTimeout(() => element.remove(), 15_000);
}

export const option = (value, label = value) => el("option", { value }, label);
export const labelled = (label, control) => el("label.field", {}, el("span", {}, label), control);
export const loading = (message) => el("div.loading", { role: "status" }, el("span.spinner"), message);
export const badge = (status) => el(`span.badge.${status}`, {}, status.replace("_", " "));

// A description, whose names are in backticks.
export const described = (text = "") => text.split("`").map((part, at) => (at % 2 ? el("code", {}, part) : part));

export function empty(title, ...advice) {
  return el("div.empty", {}, el("h3", {}, title), el("p", {}, advice));
}

export function failure(error, ...actions) {
  return el("div.failure", { role: "alert" }, el("p", {}, error.message), el("div.row", {}, actions));
}

export function swatch(color) {
  const element = el("span.swatch");
  element.style.background = color;
  return element;
}

export function facts(entries) {
  const pairs = entries.map(([name, value]) => [el("dt", {}, name), el("dd", {}, shown(value))]);
  return el("dl.facts", {}, pairs);
}

export function tiles(entries) {
  const tile = ([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, shown(value)));
  return entries.length > 0 && el("dl.tiles", {}, entries.map(tile));
}

export function shown(value) {
  if (value === null || value === undefined) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "object") return JSON.stringify(value);
  if (typeof value !== "number") return value;
  return Math.abs(value) < 1 ? String(Number(value.toPrecision(4))) : value.toLocaleString("en", { maximumFractionDigits: 4 });
}

// For the user's own data, where a whole number may be a year or an id.
export const ungrouped = (value) => (Number.isInteger(value) ? String(value) : shown(value));

export function words(name) {
  const spaced = name.replace(/^num_/, "").replaceAll("_", " ");
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

export const counted = (count, noun) => `${shown(count)} ${noun}${count === 1 ? "" : "s"}`;

// Runs `work` once at a time. Calls that come meanwhile become one more run, and all wait for it.
export function coalesced(work) {
  let running = null;
  let isStale = false;
  const run = async () => {
    try {
      while (isStale) {
        isStale = false;
        await work();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    isStale = true;
    return (running ??= run());
  };
}

// A view of something on the server, with its loading and error states. Returns the function that refreshes it.
export function liveView(container, render) {
  fill(container, loading("Loading…"));
  const refresh = coalesced(async () => {
    try {
      fill(container, await render());
    } catch (error) {
      fill(container, failure(error, button("Try again", refresh)));
    }
  });
  return refresh;
}
