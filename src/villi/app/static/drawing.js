// What the viewer and the live screen both draw.

import { colourOf } from "./state.js";

/** @typedef {{x: number, y: number, width: number, height: number}} Rectangle */

/** A context on the cleared canvas, in CSS pixels but as sharp as the screen. */
export function cleared(/** @type {HTMLCanvasElement} */ canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.lineCap = context.lineJoin = "round";
  return context;
}

/**
 * Where a picture lies when it just fits the canvas.
 * @param {HTMLCanvasElement} canvas
 * @param {{width: number, height: number}} picture
 * @returns {Rectangle}
 */
export function fitted(canvas, picture) {
  const scale = Math.min(canvas.clientWidth / picture.width, canvas.clientHeight / picture.height);
  const [width, height] = [picture.width * scale, picture.height * scale];
  return { x: (canvas.clientWidth - width) / 2, y: (canvas.clientHeight - height) / 2, width, height };
}

/**
 * @param {Point[]} points
 * @param {Rectangle} box
 */
export function pathOf(points, box) {
  const path = new Path2D();
  for (const [x, y] of [...points.slice(0, 1), ...points]) path.lineTo(box.x + x * box.width, box.y + y * box.height);
  return path;
}

/**
 * A closed line with its corners cut off (Chaikin 1974).
 * @param {Point[]} points
 * @returns {Point[]}
 */
function rounded(points) {
  return points.flatMap(([x, y], index) => {
    const [nextX, nextY] = points[(index + 1) % points.length] ?? [x, y];
    return [0.25, 0.75].map((share) => /** @type {Point} */ ([x + share * (nextX - x), y + share * (nextY - y)]));
  });
}

/**
 * A line with a dark edge, which shows on tissue of any colour.
 * @param {CanvasRenderingContext2D} context
 * @param {Path2D} path
 * @param {string} colour
 * @param {number} width
 */
export function edged(context, path, colour, width) {
  Object.assign(context, { strokeStyle: "#0009", lineWidth: width + 2 }).stroke(path);
  Object.assign(context, { strokeStyle: colour, lineWidth: width }).stroke(path);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Outline[]} outlines
 * @param {Rectangle} box
 */
export function drawOutlines(context, outlines, box) {
  for (const { points, target, label } of outlines) {
    const path = pathOf(rounded(rounded(points)), box);
    path.closePath();
    const [x, y] = [box.x + target[0] * box.width, box.y + target[1] * box.height];
    path.addPath(new Path2D(`M${x - 6} ${y}h12M${x} ${y - 6}v12`));
    edged(context, path, colourOf(label), 2);
  }
}

/**
 * What a map says, in words and a colour.
 * @param {Seen} seen
 * @returns {[string, string]}
 */
export function verdictOf({ assessed, unfamiliar, outlines }) {
  if (!assessed) return ["Not assessed: too little usable tissue", "var(--caution)"];
  const found = [...new Set(outlines.map((outline) => outline.label))];
  const words = found.join(", ") || "Nothing outlined";
  return unfamiliar ? [`${words} (unlike the training frames)`, "var(--caution)"] : [words, colourOf(found[0])];
}
