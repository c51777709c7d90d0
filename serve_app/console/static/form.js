// A form made from a tool's JSON Schema. A field left empty is left out, so the server's default holds.

import { described, el, option, words } from "./dom.js";

const LONG_TEXT = ["sql", "edge_text", "content", "content_base64", "text"];
// Shared by many tools, and seldom needed.
const SELDOM = /^(limit|offset|seed|strict|full|graph_version|(node|edge)_(types|where)|treat_as_undirected|use_weight|weight_property|parallel_edges)$/;
const MOST_IN_VIEW = 5;

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

function choice(values, schema, isRequired) {
  const usual = schema.default === undefined ? "" : `${schema.default} (default)`;
  const others = values.filter((value) => value !== schema.default).map((value) => option(JSON.stringify(value), String(value)));
  const control = el("select", {}, option("", isRequired ? "Choose…" : usual), others);
  return { control, read: JSON.parse, write: (value) => (value === schema.default ? "" : JSON.stringify(value)) };
}

function editor(name, schema, isRequired) {
  const placeholder = [undefined, "[]", "{}"].includes(asText(schema.default)) ? "" : asText(schema.default);
  if (schema.enum || "const" in schema) return choice(schema.enum ?? [schema.const], schema, isRequired);
  if (schema.type === "boolean") return choice([true, false], schema, isRequired);
  if (schema.type === "integer" || schema.type === "number") {
    const step = schema.type === "integer" ? 1 : "any";
    return { control: el("input", { type: "number", step, placeholder, min: schema.minimum, max: schema.maximum }), read: Number };
  }
  if (schema.type === "string") {
    return { control: LONG_TEXT.includes(name) ? el("textarea.code", { rows: 5 }) : el("input", { placeholder }), read: String };
  }
  if (schema.type === "array" && schema.items?.type === "string") {
    const control = el("textarea", { rows: 2, placeholder: "One on each line" });
    return { control, read: (text) => text.split("\n").filter(Boolean), write: (items) => items.join("\n") };
  }
  const takesText = schema.anyOf?.some(({ type }) => type === "string");
  const read = (text) => {
    try {
      return JSON.parse(text);
    } catch (error) {
      if (takesText) return text;
      throw new Error(`${words(name)} must be JSON: ${error.message}`);
    }
  };
  return { control: el("textarea.code", { rows: 2, placeholder: takesText ? "" : outline(schema) }), read };
}

// The shape of a JSON value, as a hint.
function outline(schema) {
  const [first] = schema.anyOf ?? schema.oneOf ?? [];
  if (first) return outline(first);
  if (schema.type === "array") return `[${outline(schema.items ?? {})}]`;
  if (!schema.properties) return schema.type === "object" ? '{"name": …}' : (JSON.stringify(schema.const) ?? "…");
  const names = schema.required ?? Object.keys(schema.properties).slice(0, 3);
  return `{${names.map((name) => `"${name}": ${outline(schema.properties[name])}`).join(", ")}}`;
}

// `suggestions` gives [value, label] pairs for some arguments, by name.
export function schemaForm(schema, given, suggestions) {
  const fields = Object.entries(schema.properties ?? {}).map(([name, field]) => {
    const isRequired = schema.required?.includes(name) ?? false;
    const { control, read, write = asText } = editor(name, field, isRequired);
    Object.assign(control, { name, required: isRequired, value: name in given ? write(given[name]) : "" });
    const offered = suggestions[name] && el("datalist", { id: `offers-${name}` }, suggestions[name].map((pair) => option(...pair)));
    if (offered) control.setAttribute("list", offered.id);
    const label = el("span", {}, words(name), isRequired && el("span.muted", {}, " (required)"));
    const row = el("label.field", {}, label, control, offered, field.description && el("small", {}, described(field.description)));
    const isFilter = name === "nodes" && "node_where" in schema.properties;
    const rank = name === "method" ? 0 : isRequired || name in given ? 1 : SELDOM.test(name) || isFilter ? 3 : 2;
    return { name, control, read, row, rank };
  });
  fields.sort((first, second) => first.rank - second.rank);
  const inView = fields.filter(({ rank }, place) => rank < 2 || (rank === 2 && place < MOST_IN_VIEW));
  const rest = fields.slice(inView.length).map(({ row }) => row);
  const filled = () => fields.filter(({ control }) => control.value !== "");
  return {
    elements: [inView.map(({ row }) => row), rest.length > 0 && el("details", {}, el("summary", {}, "More options"), rest)],
    read: () => Object.fromEntries(filled().map(({ name, control, read }) => [name, read(control.value)])),
  };
}
