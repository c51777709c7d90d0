// Names beside their nodes. The largest nodes choose first, and a name with no free place is left out.

const INK = "#1d2433";
const SIZE = 12;
const GAP = 3;

const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

// To the right, to the left, below and above.
function places({ x, y, size }, width) {
  const [reach, height] = [size + GAP, SIZE + 1];
  const corners = [
    [x + reach, y - height / 2],
    [x - reach - width, y - height / 2],
    [x - width / 2, y + size + 1],
    [x - width / 2, y - size - 1 - height],
  ];
  return corners.map(([x, y]) => ({ x, y, width, height }));
}

// `nodes` are in the pixels of `context`, whose view is `viewWidth` wide.
export function drawLabels(context, nodes, viewWidth) {
  Object.assign(context, { font: `${SIZE}px system-ui, sans-serif`, fillStyle: INK, strokeStyle: "#fffd" });
  Object.assign(context, { lineWidth: 3, lineJoin: "round" });
  const discs = nodes.map(({ x, y, size }) => ({ x: x - size * 0.8, y: y - size * 0.8, width: size * 1.6, height: size * 1.6 }));
  const taken = [];
  for (const node of nodes.toSorted((a, b) => b.size - a.size)) {
    const free = places(node, context.measureText(node.label).width).filter(
      (place) => place.x >= 0 && place.x + place.width <= viewWidth && !taken.some((other) => overlap(place, other)),
    );
    const place = free.find((place) => !discs.some((disc) => overlap(place, disc))) ?? free[0];
    if (!place) continue;
    taken.push(place);
    context.strokeText(node.label, place.x, place.y + SIZE - 2);
    context.fillText(node.label, place.x, place.y + SIZE - 2);
  }
}
