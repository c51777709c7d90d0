// Reading and downloading the files that jobs make.

import { button, el, liveView } from "./dom.js";
import { markdown } from "./markdown.js";
import { state } from "./state.js";

const READABLE = /\.(html|md|png|svg|jpe?g|txt)$/i;

const pathOf = ({ artifact_id }) => `/artifacts/${artifact_id}`;
const download = (artifact) => state.session.download(pathOf(artifact), artifact.name ?? artifact.artifact_id);

// A data URL, unlike a blob's, has no origin, so an SVG that is opened by itself cannot reach the key.
function dataUrl(blob) {
  return new Promise((resolve) => Object.assign(new FileReader(), { onload: ({ target }) => resolve(target.result) }).readAsDataURL(blob));
}

async function content(artifact) {
  const blob = await state.session.blob(pathOf(artifact));
  if (blob.type.startsWith("image/")) return el("img.picture", { src: await dataUrl(blob), alt: artifact.name });
  if (artifact.name.endsWith(".md")) return el("article.prose", {}, markdown(await blob.text()));
  if (!blob.type.startsWith("text/html")) return el("pre", {}, await blob.text());
  // An agent can publish any page, so it is shown without scripts or an origin.
  const frame = el("iframe", { sandbox: "", title: artifact.name, src: URL.createObjectURL(blob) });
  frame.onload = () => URL.revokeObjectURL(frame.src);
  return frame;
}

export function picture(artifact) {
  const box = el("div");
  liveView(box, () => content(artifact))();
  return box;
}

export function openArtifact(artifact) {
  const body = el("div.reading");
  const dialog = el("dialog", { "aria-label": artifact.name, onclose: () => dialog.remove() });
  const actions = [button("Download", () => download(artifact)), button("Close", () => dialog.close(), "primary")];
  dialog.append(el("div.spread", {}, el("h3", {}, artifact.name), el("div.row", {}, actions)), body);
  document.body.append(dialog);
  dialog.showModal();
  return liveView(body, () => content(artifact))();
}

export function artifactActions(artifact) {
  return [READABLE.test(artifact.name) && button("Open", () => openArtifact(artifact)), button("Download", () => download(artifact))];
}
