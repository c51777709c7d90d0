// The Markdown that models and reports write, as elements. Links and images stay text, so nothing is fetched.

import { el } from "./dom.js";

const INLINE = /\\([!-/:-@[-`{-~])|`([^`]+)`|\*\*(.+?)\*\*|\*([^*\s][^*]*)\*|&(lt|gt|amp);/g;
const ENTITIES = { lt: "<", gt: ">", amp: "&" };
const ITEM = /^\s*([-*+]|\d+[.)]) +/;

function inline(text) {
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(INLINE)) {
    const [whole, escaped, code, strong, emphasis, entity] = match;
    parts.push(text.slice(end, match.index), escaped, ENTITIES[entity]);
    parts.push(code && el("code", {}, code), strong && el("strong", {}, inline(strong)));
    parts.push(emphasis && el("em", {}, inline(emphasis)));
    end = match.index + whole.length;
  }
  return [...parts, text.slice(end)];
}

function table([head, ...body]) {
  const cells = (line) => line.trim().slice(1).match(/(\\.|[^|\\])*(\||$)/g).slice(0, -1);
  const row = (tag, line) => el("tr", {}, cells(line).map((cell) => el(tag, {}, inline(cell.replace(/\|$/, "").trim()))));
  const rows = body.filter((line) => !/^[\s|:-]+$/.test(line)).map((line) => row("td", line));
  return el("div.table", {}, el("table", {}, row("th", head), rows));
}

export function markdown(text) {
  const lines = text.split("\n");
  const blocks = [];
  const takeWhile = (test) => {
    const end = lines.findIndex((line) => !test(line));
    return lines.splice(0, end < 0 ? lines.length : end);
  };
  while (lines.length) {
    const [line] = lines;
    if (line.startsWith("```")) {
      lines.shift();
      blocks.push(el("pre", {}, takeWhile((next) => !next.startsWith("```")).join("\n")));
      lines.shift();
    } else if (line.startsWith("|")) {
      blocks.push(table(takeWhile((next) => next.startsWith("|"))));
    } else if (ITEM.test(line)) {
      const items = takeWhile((next) => ITEM.test(next)).map((item) => el("li", {}, inline(item.replace(ITEM, ""))));
      blocks.push(/^\s*\d/.test(line) ? el("ol", { start: parseInt(line) }, items) : el("ul", {}, items));
    } else if (lines.shift().trim()) {
      const [, marks, rest] = line.match(/^(#{1,6} )?(.*)/s);
      blocks.push(el(marks ? "h3" : "p", {}, inline(rest)));
    }
  }
  return blocks;
}
