// Sigma and graphology. They arrive as webpack chunks, in vendor.js, from the installed package ipysigma.

const factories = Object.assign({}, ...self.webpackChunkipysigma.map(([, modules]) => modules));
const loaded = new Map();

function require(path) {
  if (!loaded.has(path)) {
    const module = { exports: {} };
    loaded.set(path, module);
    factories[path].call(module.exports, module, module.exports, require);
  }
  return loaded.get(path).exports;
}

export const Sigma = require("./node_modules/sigma/index.js").default;
export const HairlineProgram = require("./node_modules/sigma/rendering/webgl/programs/edge.line.js").default;
export const Graph = require("./node_modules/graphology/dist/graphology.umd.min.js");
