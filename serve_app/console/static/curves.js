// Training curves, from a job's progress.

import { el, shown, svg, words } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [380, 130, 46, 8, 20];

// Each measure's [epoch, value] points. A job that was interrupted goes over some epochs again.
function series(epochs) {
  const measures = new Map();
  for (const { epoch, trial, ...scores } of epochs) {
    for (const [name, value] of Object.entries(scores)) {
      if (!measures.has(name)) measures.set(name, []);
      const points = measures.get(name);
      while (points.at(-1)?.[0] >= epoch) points.pop();
      points.push([epoch, value]);
    }
  }
  return [...measures];
}

function curve([name, points]) {
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const values = points.map(([, value]) => value);
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const x = (epoch) => LEFT + ((epoch - first) / (last - first || 1)) * (WIDTH - LEFT - 4);
  const y = (value) => HEIGHT - BOTTOM - ((value - low) / (high - low || 1)) * (HEIGHT - TOP - BOTTOM);
  const text = (x, y, anchor, content) => svg("text", { x, y, "text-anchor": anchor }, content);
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${words(name)} by epoch` },
    [low, high].map((value) => [
      svg("path", { d: `M${LEFT} ${y(value)}H${WIDTH}` }),
      text(LEFT - 6, y(value) + 4, "end", shown(Number(value.toPrecision(3)))),
    ]),
    svg("polyline", { points: points.map(([epoch, value]) => `${x(epoch)},${y(value)}`).join(" ") }),
    text(LEFT, HEIGHT - 4, "start", `epoch ${first}`),
    text(WIDTH, HEIGHT - 4, "end", shown(last)),
  );
  return el("figure.curve", {}, el("figcaption.spread", {}, words(name), el("strong", {}, shown(values.at(-1)))), drawing);
}

// Of a sweep, the trial that began last.
export function curves(updates) {
  const epochs = updates.map(({ metrics }) => metrics).filter((metrics) => metrics?.epoch !== undefined);
  const [trial, latest = []] = [...Map.groupBy(epochs, ({ trial }) => trial)].at(-1) ?? [];
  return [trial !== undefined && el("h4", {}, `Trial ${trial}`), series(latest).map(curve)];
}
