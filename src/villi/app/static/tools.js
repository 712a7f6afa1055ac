// The pointer on the picture: brush, polygon, eraser, moving and zooming.

import { button, input } from "./dom.js";
import { edit } from "./outbox.js";
import { state, update, watch } from "./state.js";
import { box, canvas, fit, hand, pan, redraw, zoom } from "./viewer.js";

const CLOSING_PIXELS = 9; // a click this near a polygon's first or last corner closes it
const ZOOM_PER_PIXEL = 0.002;
const CURSORS = { brush: "none", eraser: "none", polygon: "crosshair", move: "grab" };

const size = input("size");
const toolButtons = [...document.querySelectorAll("button")].filter((one) => one.dataset.tool);
let panning = false;

/** @returns {Point} */
function pointOf(/** @type {MouseEvent} */ event) {
  const [at, corner] = [box(), canvas.getBoundingClientRect()];
  return [(event.clientX - corner.x - at.x) / at.width, (event.clientY - corner.y - at.y) / at.height];
}

const near = (/** @type {Point} */ one, /** @type {Point | undefined} */ other) =>
  other && Math.hypot((one[0] - other[0]) * box().width, (one[1] - other[1]) * box().height) < CLOSING_PIXELS;

/** Save the shape in hand. */
export function finish() {
  const { shape } = hand;
  if (!shape || (shape.type === "polygon" && shape.points.length < 3)) return;
  hand.shape = null;
  edit(shape);
}

export function abandon() {
  hand.shape = null;
  update({ stretchStart: null });
  redraw();
}

export function undo() {
  if (!hand.shape) return edit({ type: "undo" });
  hand.shape.points.pop();
  if (!hand.shape.points.length) hand.shape = null;
  redraw();
}

export function resize(/** @type {number} */ factor) {
  size.valueAsNumber = Math[factor > 1 ? "ceil" : "floor"](state.radius * factor);
  update({ radius: size.valueAsNumber });
}

canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  panning = event.button !== 0 || state.tool === "move";
  if (panning || !state.shown) return;
  if (state.playing) return update({ playing: false, wanted: state.shown });
  const point = pointOf(event);
  if (near(point, hand.shape?.points[0]) || near(point, hand.shape?.points.at(-1))) return finish();
  hand.shape ??= {
    ...state.shown,
    type: state.tool === "polygon" ? "polygon" : "stroke",
    label: state.tool === "eraser" ? null : state.chosen,
    points: [],
    radius: state.radius / box().width,
  };
  hand.shape.points.push(point);
  update({ overlays: true });
  redraw();
};

canvas.onpointermove = (event) => {
  if (panning) pan(event.movementX, event.movementY);
  hand.pointer = pointOf(event);
  if (hand.shape?.type === "stroke") hand.shape.points.push(hand.pointer);
  redraw();
};

canvas.onpointerup = canvas.onpointercancel = () => {
  panning = false;
  if (hand.shape?.type === "stroke") finish();
};

canvas.onpointerleave = () => {
  hand.pointer = null;
  redraw();
};

canvas.oncontextmenu = (event) => event.preventDefault();
canvas.onwheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * ZOOM_PER_PIXEL), pointOf(event));
};

function showTools() {
  for (const one of toolButtons) one.ariaPressed = String(one.dataset.tool === state.tool);
  canvas.style.cursor = CURSORS[state.tool];
  size.valueAsNumber = state.radius;
  button("overlays").ariaPressed = String(state.overlays);
}

for (const one of toolButtons) one.onclick = () => update({ tool: /** @type {Tool} */ (one.dataset.tool) });
size.oninput = () => update({ radius: size.valueAsNumber });
button("undo").onclick = undo;
button("redo").onclick = () => edit({ type: "redo" });
button("fit").onclick = fit;
button("overlays").onclick = () => update({ overlays: !state.overlays });
watch(["tool"], abandon);
watch(["tool", "overlays", "screen"], showTools);
