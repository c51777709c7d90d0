// Where a frame takes too long to draw, the last one is moved and scaled instead, until the view comes to rest.

const SLOW_MS = 40;
const REST_MS = 150;
// The cost of drawing shows only once the browser has had to wait for it.
const FRAMES_TIMED = 3;

export function glideWhenSlow(sigma) {
  const camera = sigma.getCamera();
  const { mouse: _, ...layers } = sigma.getCanvases();
  let [drawn, isSlow, resting] = [camera.getState(), false, null];

  function place(transform) {
    for (const layer of Object.values(layers)) Object.assign(layer.style, { transformOrigin: "0 0", transform });
  }

  function drawAtRest() {
    resting = setTimeout(() => (camera.isAnimated() ? drawAtRest() : sigma.scheduleRender()), REST_MS);
  }

  async function timeDrawing() {
    let [longest, before] = [0, performance.now()];
    for (let frame = 0; frame < FRAMES_TIMED; frame++) {
      await new Promise(requestAnimationFrame);
      [longest, before] = [Math.max(longest, performance.now() - before), performance.now()];
    }
    isSlow = longest > SLOW_MS;
  }

  camera.removeListener("updated", sigma.activeListeners.camera);
  camera.on("updated", (state) => {
    clearTimeout(resting);
    if (!isSlow || state.angle !== drawn.angle) return sigma.scheduleRender();
    const [then, now] = [drawn, state].map((cameraState) => sigma.framedGraphToViewport({ x: 0, y: 0 }, { cameraState }));
    const scale = drawn.ratio / state.ratio;
    place(`translate(${now.x - scale * then.x}px, ${now.y - scale * then.y}px) scale(${scale})`);
    drawAtRest();
  });
  sigma.on("afterRender", () => {
    drawn = camera.getState();
    place("");
    timeDrawing();
  });
}
