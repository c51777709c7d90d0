// Draws the nodes and edges that the server laid out, with WebGL.

import { glideWhenSlow } from "./gliding.js";
import { drawLabels } from "./labels.js";
import { Graph, HairlineProgram, Sigma } from "./sigma.js";

const FADED = "#e3e7ee";
const EDGE = "#8792a5";
const MOST_ARROWS = 1500;
const LONGEST_LABEL = 32;
// The size of the picture whose pixels the server's positions and sizes are in.
const PICTURE = { width: 1200, height: 900 };

// Sigma blends as if colours were already multiplied by their opacity.
function translucent(color, opacity, whiteness = 0) {
  const parts = [1, 3, 5].map((start) => parseInt(color.slice(start, start + 2), 16));
  return `rgba(${parts.map((part) => Math.round((part + (255 - part) * whiteness) * opacity))},${opacity})`;
}

export class Canvas {
  // Nodes are keyed by number, since a name such as "__proto__" would upset the library's plain objects.
  #keys = new Map();
  #lit = null;
  #selected = null;
  #scale = 1;

  constructor(container, onSelect) {
    if (!document.createElement("canvas").getContext("webgl2")) {
      throw new Error("This browser has WebGL turned off. The tool visualize_subgraph draws a picture without it.");
    }
    const labelled = [];
    this.sigma = new Sigma(new Graph(), container, {
      allowInvalidContainer: true,
      labelFont: "system-ui, sans-serif",
      labelSize: 12,
      labelRenderer: (_, node) => node.label && !node.highlighted && labelled.push(node),
      labelGridCellSize: 80,
      stagePadding: 60,
      minCameraRatio: 0.005,
      maxCameraRatio: 4,
      zIndex: true,
      edgeProgramClasses: { hairline: HairlineProgram },
      nodeReducer: (key, node) => this.#node(key, node),
      edgeReducer: (_, edge) => this.#edge(edge),
    });
    glideWhenSlow(this.sigma);
    const context = this.sigma.getCanvases().labels.getContext("2d");
    this.sigma.on("afterRender", () => drawLabels(context, labelled.splice(0), this.sigma.getDimensions().width));
    this.sigma.on("clickNode", ({ node }) => onSelect(this.sigma.getGraph().getNodeAttribute(node, "name")));
    this.sigma.on("clickStage", () => onSelect(null));
    this.sigma.on("enterNode", () => container.classList.add("pointing"));
    this.sigma.on("leaveNode", () => container.classList.remove("pointing"));
    new ResizeObserver(() => {
      const { clientWidth, clientHeight } = container;
      this.#scale = Math.max(0.5, Math.min(1.3, clientWidth / PICTURE.width, clientHeight / PICTURE.height));
      this.sigma.resize().refresh();
    }).observe(container);
  }

  show({ nodes, edges }, { isDirected, isGrouped }) {
    const graph = new Graph({ multi: true });
    this.#keys = new Map(nodes.map(({ node }, index) => [node, String(index)]));
    nodes.forEach(({ node, x, y, size, color }, index) => {
      const label = node.length > LONGEST_LABEL ? `${node.slice(0, LONGEST_LABEL - 1)}…` : node;
      graph.addNode(index, { name: node, label, x, y: -y, size, color });
    });
    const isSparse = edges.length <= MOST_ARROWS;
    const type = isSparse ? (isDirected ? "arrow" : "line") : "hairline";
    const arrowWidth = edges.length <= 150 ? 3 : 2;
    const opacity = Math.max(0.1, Math.min(0.6, (3 * nodes.length) / edges.length, 45 / Math.sqrt(edges.length)));
    for (const { source, target } of edges) {
      const ends = [this.#keys.get(source), this.#keys.get(target)];
      const [first, second] = ends.map((key) => nodes[key].color);
      // Where many edges cross they add up to their full colour, against which the nodes must still show.
      const color = translucent(isGrouped && first === second ? first : EDGE, opacity, isSparse ? 0 : 0.45);
      graph.addEdge(...ends, { ends, type, color, size: isDirected ? arrowWidth : 1.4 });
    }
    // A few nodes stay together rather than fill the view.
    const middle = (axis) => nodes.reduce((sum, node) => sum + node[axis], 0) / nodes.length;
    const [x, y] = [middle("x"), -middle("y")];
    const isTiny = nodes.every((node) => Math.hypot(node.x - x, node.y + y) < 300);
    this.sigma.setCustomBBox(isTiny ? { x: [x - 350, x + 350], y: [y - 350, y + 350] } : null);
    this.sigma.setSetting("labelDensity", nodes.length <= 120 ? 3 : 0.5);
    // Specks are named only once the view is near enough to tell them apart.
    this.sigma.setSetting("labelRenderedSizeThreshold", nodes.length <= 500 ? 0 : 2.2);
    this.#lit = this.#selected = null;
    this.sigma.setGraph(graph);
  }

  has(name) {
    return this.#keys.has(name);
  }

  // Fades all but one node and its neighbours. Null brings everything back.
  select(name) {
    this.#selected = this.#keys.get(name) ?? null;
    this.#lit = this.#selected && new Set([this.#selected, ...this.sigma.getGraph().neighbors(this.#selected)]);
    this.sigma.refresh();
  }

  highlight(names) {
    this.#selected = null;
    this.#lit = new Set(names.map((name) => this.#keys.get(name)));
    this.sigma.refresh();
  }

  centreOn(name) {
    const { x, y } = this.sigma.getNodeDisplayData(this.#keys.get(name));
    const camera = this.sigma.getCamera();
    camera.animate({ x, y, ratio: Math.min(camera.ratio, 20 / Math.sqrt(this.#keys.size)) }, { duration: 400 });
  }

  zoom(factor) {
    const camera = this.sigma.getCamera();
    camera.animate({ ratio: camera.ratio / factor }, { duration: 200 });
  }

  fit() {
    this.sigma.getCamera().setState({ x: 0.5, y: 0.5, ratio: 1, angle: 0 });
  }

  #node(key, node) {
    const size = Math.max(1.5, node.size * this.#scale);
    if (!this.#lit) return { ...node, size };
    if (!this.#lit.has(key)) return { ...node, size, color: FADED, label: null };
    return { ...node, size, zIndex: 1, highlighted: key === this.#selected, forceLabel: this.#lit.size <= 25 };
  }

  #edge(edge) {
    if (!this.#lit) return edge;
    const isLit = this.#selected ? edge.ends.includes(this.#selected) : edge.ends.every((end) => this.#lit.has(end));
    return isLit ? { ...edge, color: "#667085", zIndex: 1 } : { ...edge, color: translucent(EDGE, 0.05) };
  }
}
