// The list of patients and their files. Only the rows in view exist, so it can be of any length.

import { counted, dot, input, make, part } from "./dom.js";
import { address } from "./server.js";
import { colourOf, state, update, watch } from "./state.js";

const ROW_PIXELS = 40;
const THUMBNAIL_PIXELS = 96;
const SETTLE_MS = 120; // rows that only scroll past ask for no thumbnail

const list = part("list");
const search = input("search");

/** @type {{item: Item, heading: boolean}[]} */
let rows = [];
/** @type {Map<string, Label[]>} */
let byImage = new Map();
/** @type {Map<string, string | undefined>} */
let byPatient = new Map();
/** @type {Map<number, HTMLElement>} */
const made = new Map();
/** @type {Map<string, HTMLImageElement>} */
const thumbnails = new Map();

const labelOf = (/** @type {Item} */ item) => byPatient.get(item.patient ?? "") ?? item.label;

const ownPatient = (/** @type {Item} */ { name, patient }) =>
  name === patient || name.replace(/^.*\/|\.[^.]*$/g, "") === patient;

function arrange() {
  const items = state.folder?.items ?? [];
  const labels = state.labels?.labels ?? [];
  byImage = Map.groupBy(labels, (label) => label.image);
  byPatient = new Map(byImage.get("")?.map((label) => [label.patient, label.classes[0]]));
  const sought = search.value.trim().toLowerCase();
  const found = items.filter((item) =>
    [item.name, item.patient, labelOf(item)].join("\n").toLowerCase().includes(sought),
  );
  rows = [...Map.groupBy(found, (item) => item.patient).values()].flatMap((files) =>
    files.flatMap((item, index) => [
      ...(index === 0 && item.patient && (files.length > 1 || !ownPatient(item)) ? [{ item, heading: true }] : []),
      { item, heading: false },
    ]),
  );
  const patients = new Set(found.map((item) => item.patient).filter(Boolean)).size;
  part("tally").textContent = `${patients ? `${counted(patients, "patient")} · ` : ""}${counted(found.length, "file")}`;
  part("rows").style.height = `${rows.length * ROW_PIXELS}px`;
  made.clear();
  part("rows").replaceChildren();
  draw();
}

function thumbnail(/** @type {string} */ name) {
  const image = thumbnails.get(name) ?? make("img", { alt: "", fetchPriority: "low" });
  thumbnails.set(name, image);
  setTimeout(() => {
    if (image.isConnected && !image.src) image.src = address("thumbnail", { name, side: THUMBNAIL_PIXELS });
  }, SETTLE_MS);
  return image;
}

function patientRow(/** @type {Item} */ item) {
  return make(
    "div",
    { className: "row patient" },
    make("span", { className: "clipped" }, item.patient),
    make("span", { className: "muted clipped" }, byPatient.get(item.patient ?? "")),
  );
}

function fileRow(/** @type {Item} */ item) {
  const classes = new Set(byImage.get(item.name)?.flatMap((label) => label.classes));
  const about = [item.video && "video", labelOf(item)].filter(Boolean).join(" · ");
  return make(
    "button",
    { className: "row", title: item.name, onclick: () => update({ wanted: { name: item.name, seconds: 0 } }) },
    thumbnail(item.name),
    make("span", { className: "clipped" }, item.name.split("/").at(-1), make("small", { className: "clipped" }, about)),
    ...[...classes].map((name) => dot(colourOf(name))),
  );
}

function draw() {
  const first = Math.floor(list.scrollTop / ROW_PIXELS);
  const last = first + Math.ceil(list.clientHeight / ROW_PIXELS);
  for (const [index, element] of made) {
    if (index >= first && index <= last) continue;
    element.remove();
    made.delete(index);
  }
  rows.slice(first, last + 1).forEach(({ item, heading }, offset) => {
    let element = made.get(first + offset);
    if (!element) {
      element = heading ? patientRow(item) : fileRow(item);
      element.style.top = `${(first + offset) * ROW_PIXELS}px`;
      made.set(first + offset, part("rows").appendChild(element));
    }
    element.ariaCurrent = String(!heading && item.name === state.wanted?.name);
  });
}

function reveal() {
  const top = ROW_PIXELS * rows.findLastIndex(({ item }) => item.name === state.wanted?.name);
  if (top >= 0)
    list.scrollTop = Math.max(Math.min(list.scrollTop, top - ROW_PIXELS), top + ROW_PIXELS - list.clientHeight);
  draw();
}

/** Open the file this many below the one in view. */
export function stepFile(/** @type {number} */ step) {
  const files = rows.filter((row) => !row.heading);
  const next = files[files.findIndex(({ item }) => item.name === state.wanted?.name) + step];
  if (next) update({ wanted: { name: next.item.name, seconds: 0 } });
}

search.oninput = arrange;
list.onscroll = draw;
new ResizeObserver(draw).observe(list);
watch(["folder", "labels"], arrange);
watch(["wanted"], reveal);
