// The picture with its paint and its map, zoomed and moved.

import { coalesced, dot, explain, find, messageOf, part } from "./dom.js";
import { cleared, drawOutlines, edged, fitted, pathOf, verdictOf } from "./drawing.js";
import { get, paintAt, pictureAt, Unreachable } from "./server.js";
import { colourOf, samePlace, state, update, watch } from "./state.js";

const MOST_ZOOM = 32;
const LONG_SECONDS = 120; // dragging through a longer video shows only its key frames, which come at once
const INK_OPACITY = 0.45;
export const PLAYING_PIXELS = 1280; // the longer side of a moving picture

export const canvas = find("view", HTMLCanvasElement);

/** @type {Record<"picture" | "paint" | "heat", ImageBitmap | HTMLImageElement | null>} */
const layers = { picture: null, paint: null, heat: null };
const view = { zoom: 1, x: 0, y: 0 };
/** @type {Set<Shape>} */
const inked = new Set(); // finished shapes, drawn here until the paint layer has them
/** @type {{shape: Shape | null, pointer: Point | null}} */
export const hand = { shape: null, pointer: null };

/** Where the picture lies on the canvas. */
export function box() {
  const { x, y, width, height } = fitted(canvas, layers.picture ?? canvas);
  return { x: x + view.x, y: y + view.y, width: width * view.zoom, height: height * view.zoom };
}

export function fit() {
  Object.assign(view, { zoom: 1, x: 0, y: 0 });
  redraw();
}

export function pan(/** @type {number} */ across, /** @type {number} */ down) {
  view.x += across;
  view.y += down;
  redraw();
}

/**
 * @param {number} factor
 * @param {Point} about the place in the picture that stays where it is
 */
export function zoom(factor, about = [0.5, 0.5]) {
  const before = box();
  view.zoom = Math.min(view.zoom * factor, MOST_ZOOM);
  if (view.zoom <= 1) return fit();
  pan(about[0] * (before.width - box().width), about[1] * (before.height - box().height));
}

let due = 0;

export function redraw() {
  if (!due) due = requestAnimationFrame(draw);
}

function draw() {
  due = 0;
  const context = cleared(canvas);
  const { picture, paint, heat } = layers;
  if (!picture) return;
  const at = box();
  const layer = (/** @type {CanvasImageSource | null} */ image) =>
    image && context.drawImage(image, at.x, at.y, at.width, at.height);
  layer(picture);
  if (state.overlays && state.map) layer(heat);
  if (state.overlays) layer(paint);
  context.globalAlpha = INK_OPACITY;
  for (const shape of [...inked, hand.shape]) {
    if (!shape || !samePlace(shape, state.shown)) continue;
    context.strokeStyle = context.fillStyle = shape.label ? colourOf(shape.label) : "#000";
    context.lineWidth = 2 * shape.radius * at.width;
    context[shape.type === "stroke" ? "stroke" : "fill"](pathOf(shape.points, at));
  }
  context.globalAlpha = 1;
  if (state.overlays && state.map) drawOutlines(context, state.map.outlines, at);
  if (!hand.pointer) return;
  if (hand.shape?.type === "polygon") edged(context, pathOf([...hand.shape.points, hand.pointer], at), "#fff", 1);
  if (state.tool === "brush" || state.tool === "eraser") {
    const ring = new Path2D();
    ring.arc(at.x + hand.pointer[0] * at.width, at.y + hand.pointer[1] * at.height, state.radius, 0, 2 * Math.PI);
    edged(context, ring, state.tool === "brush" ? colourOf(state.chosen) : "#fff", 1);
  }
}

const loadPicture = coalesced(async () => {
  const { wanted, playing, dragging, film } = state;
  if (!wanted) return;
  const exact = !(dragging && film && film.last > LONG_SECONDS);
  const got = await pictureAt(wanted, playing || dragging ? { side: PLAYING_PIXELS, exact } : {}).catch((error) => {
    if (error instanceof Unreachable) throw error;
    explain(part("view-note"), "This picture cannot be read", messageOf(error));
  });
  layers.picture = got?.picture ?? null;
  part("picture-name").textContent = wanted.name;
  if (!got) return update({ shown: null, map: null, playing: false });
  part("view-note").hidden = true;
  if (wanted.name !== state.shown?.name) fit();
  if (!samePlace(got.place, state.shown)) {
    layers.paint = hand.shape = null;
    update({ shown: got.place, map: null });
  }
  redraw();
});

const loadPaint = coalesced(async () => {
  const { shown, playing, unsaved } = state;
  if (!shown || playing) return;
  const saved = [...inked].filter((shape) => !unsaved.includes(shape));
  const paint = await paintAt(shown);
  for (const shape of saved) inked.delete(shape);
  if (shown === state.shown) layers.paint = paint;
  redraw();
});

let mapped = ""; // the place, labels and model that the map was last asked for

const loadMap = coalesced(async () => {
  const { shown, playing, dragging, labels, learning, screen } = state;
  const asked = JSON.stringify([shown, labels?.revision, learning?.version]);
  if (!shown || playing || dragging || screen !== "label" || (asked === mapped && state.map)) return;
  mapped = asked;
  /** @type {Mapped | null} */
  const map = await get("map", shown);
  const heat = map && Object.assign(new Image(), { src: map.heat });
  await heat?.decode();
  if (shown !== state.shown) return;
  layers.heat = heat;
  update({ map });
});

function showVerdict() {
  const chip = part("verdict");
  chip.hidden = !state.map || !state.overlays;
  if (!state.map) return;
  const [words, colour] = verdictOf(state.map);
  chip.replaceChildren(dot(colour), `Model: ${words}`);
}

new ResizeObserver(redraw).observe(canvas);
watch(["unsaved"], () => {
  for (const edit of state.unsaved) if ("points" in edit) inked.add(edit);
});
watch(["wanted", "playing", "dragging", "connected"], loadPicture);
watch(["shown", "playing", "labels", "unsaved"], loadPaint);
watch(["shown", "playing", "dragging", "labels", "learning", "screen"], loadMap);
watch(["map", "overlays"], showVerdict);
watch(["shown", "map", "overlays", "tool", "radius", "chosen", "unsaved"], redraw);
