// The keys, and the dialog that lists them.

import { button, find, make, part, select } from "./dom.js";
import { stepFile } from "./files.js";
import { choose } from "./panel.js";
import { state, update } from "./state.js";
import { step } from "./timeline.js";
import { abandon, finish, resize } from "./tools.js";
import { zoom } from "./viewer.js";

const STEP = 1.25; // of the brush's size, and of the zoom
const LEAP_FRAMES = 25;

const press = (/** @type {string} */ id) => () => button(id).click();
const take = (/** @type {Tool} */ tool) => () => update({ tool });
const help = () => find("keys", HTMLDialogElement).showModal();
const digits = Array.from({ length: 9 }, (_, index) => [index + 1, () => choose(state.labels?.classes[index]?.name)]);

/** @type {[string, string, Record<string, () => void>, string?][]} the keys as shown, their use, their actions, their screen */
const KEYS = [
  ["B", "Brush", { b: take("brush") }],
  ["1–9", "Choose a class", Object.fromEntries(digits)],
  ["P", "Polygon; Enter closes it", { p: take("polygon"), enter: finish, escape: abandon }],
  ["L", "Label this frame", { l: press("label-frame") }],
  ["E", "Eraser", { e: take("eraser") }],
  ["S", "Start or end a stretch", { s: press("label-stretch") }],
  ["V", "Move the picture", { v: take("move") }],
  ["A", "Accept the model's outline", { a: press("accept") }],
  ["[ ]", "Smaller or larger brush", { "[": () => resize(1 / STEP), "]": () => resize(STEP) }],
  ["C", "Carry paint to nearby frames", { c: press("carry") }],
  [
    "Ctrl+Z",
    "Undo; with Shift, redo",
    { "ctrl+z": press("undo"), "ctrl+shift+z": press("redo"), "ctrl+y": press("redo") },
  ],
  ["N", "Next to label", { n: press("propose") }],
  [
    "← →",
    "Step; with Shift, leap",
    {
      arrowleft: () => step(-1),
      arrowright: () => step(1),
      "shift+arrowleft": () => step(-LEAP_FRAMES),
      "shift+arrowright": () => step(LEAP_FRAMES),
    },
  ],
  ["M", "Show or hide the overlays", { m: press("overlays") }],
  ["↑ ↓", "Previous or next file", { arrowup: () => stepFile(-1), arrowdown: () => stepFile(1) }],
  [
    "+ − F",
    "Zoom in, out, to fit",
    { "+": () => zoom(STEP), "=": () => zoom(STEP), "-": () => zoom(1 / STEP), f: press("fit") },
  ],
  ["Space", "Play or pause", { " ": press("play") }],
  ["K", "Live: keep this frame", { k: press("keep") }, "live"],
];

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (document.querySelector("dialog[open]") || !(target instanceof Element)) return;
  if (target.matches("input:not([type=range]), select")) return;
  if ((key === " " || key === "Enter") && target.matches("button, a, summary")) return;
  if (key === "?") return help();
  const control = (event.ctrlKey || event.metaKey) && !event.altKey; // with Alt it is AltGr, which types brackets
  const shift = event.shiftKey && (control || key.length > 1);
  const name = `${control ? "ctrl+" : ""}${shift ? "shift+" : ""}${key.toLowerCase()}`;
  const action = KEYS.find(([, , actions, screen = "label"]) => screen === state.screen && name in actions)?.[2][name];
  if (!action) return;
  event.preventDefault();
  action();
});

// After a click or a choice, the keys belong to the picture again. Reached with Tab, a control keeps them.
addEventListener("click", ({ target, detail }) => {
  const control = target instanceof Element && target.closest("button, a");
  if (detail && control instanceof HTMLElement && !control.closest("dialog")) control.blur();
});
select("method").addEventListener("change", () => select("method").blur());

part("key-list").replaceChildren(
  ...KEYS.flatMap(([keys, use]) => [make("dt", {}, make("kbd", {}, keys)), make("dd", {}, use)]),
);
button("open-keys").onclick = help;
