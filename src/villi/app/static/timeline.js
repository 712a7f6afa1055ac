// A video's timeline: thumbnails, labels, scrubbing and playing.

import { button, clock, coalesced, input, make, part, tinted } from "./dom.js";
import { stepFile } from "./files.js";
import { address, get } from "./server.js";
import { colourOf, itemAt, state, update, watch } from "./state.js";

const THUMBNAILS = 12;
const THUMBNAIL_PIXELS = 128;

const scrub = input("scrub");
let opened = "";

const loadFilm = coalesced(async () => {
  const { shown } = state;
  if (!shown || shown.name === opened || !itemAt(shown)?.video) return;
  const { name } = shown;
  opened = name;
  /** @type {Film} */
  const film = await get("film", { name });
  if (name !== state.wanted?.name) return;
  const times = Array.from({ length: THUMBNAILS }, (_, index) => (film.last * (index + 0.5)) / THUMBNAILS);
  const sources = times.map((seconds) => address("thumbnail", { name, seconds, side: THUMBNAIL_PIXELS }));
  part("strip").replaceChildren(...sources.map((src) => make("img", { alt: "", fetchPriority: "low", src })));
  update({ film });
});

/** Aim at the middle of a frame's time, which no rounding of its stamp can miss. */
function seek(/** @type {number} */ frame) {
  const { wanted, film } = state;
  if (!wanted || !film) return;
  const seconds = (Math.max(0, Math.min(frame, lastFrame(film))) + 0.5) / film.rate;
  if (seconds !== wanted.seconds) update({ wanted: { name: wanted.name, seconds } });
}

const lastFrame = (/** @type {Film} */ film) => Math.round(film.last * film.rate);
const frameWanted = () => Math.floor((state.wanted?.seconds ?? 0) * (state.film?.rate ?? 0) + 0.25);

/** Move along the video, or among stills. */
export function step(/** @type {number} */ frames) {
  update({ playing: false });
  if (itemAt(state.wanted)?.video) seek(frameWanted() + frames);
  else stepFile(Math.sign(frames));
}

let ticking = 0;

/** The clock says which frame is due, so a slow machine skips frames and keeps time. */
function play() {
  const { film, playing } = state;
  button("play").ariaPressed = String(playing);
  cancelAnimationFrame(ticking);
  if (!playing || !film) return;
  const [first, started] = [frameWanted() < lastFrame(film) ? frameWanted() : 0, performance.now()];
  const tick = () => {
    const frame = first + Math.floor(((performance.now() - started) / 1000) * film.rate);
    seek(frame);
    if (frame > lastFrame(film)) update({ playing: false });
    else ticking = requestAnimationFrame(tick);
  };
  tick();
}

function showPosition() {
  const { film, wanted } = state;
  part("timeline").hidden = !itemAt(wanted)?.video;
  if (!film) return;
  scrub.max = String(lastFrame(film));
  scrub.valueAsNumber = frameWanted();
  part("clock").textContent = `${clock(frameWanted() / film.rate)} / ${clock(film.last)}\nframe ${frameWanted()}`;
}

function showMarks() {
  const { film, wanted, labels, stretchStart } = state;
  if (!film || !wanted || !labels) return part("marks").replaceChildren();
  /** @type {(className: string, name: string | undefined, one: number, other: number) => HTMLElement} */
  const mark = (className, name, one, other) => {
    const element = tinted(make("span", { className }), colourOf(name));
    const percent = (/** @type {number} */ seconds) => `${(100 * seconds) / (film.last || 1)}%`;
    element.style.left = percent(Math.min(one, other));
    if (one !== other) element.style.width = percent(Math.abs(one - other));
    return element;
  };
  const marks = labels.labels
    .filter((label) => label.image === wanted.name)
    .map((label) => mark(label.mask && "painted", label.classes.at(-1), label.first, label.last));
  if (stretchStart !== null) marks.push(mark("pending", state.chosen, stretchStart, wanted.seconds));
  part("marks").replaceChildren(...marks);
}

scrub.oninput = () => {
  const frame = scrub.valueAsNumber;
  update({ playing: false, dragging: true });
  seek(frame);
};
scrub.onchange = scrub.onpointerup = () => update({ dragging: false });
button("play").onclick = () => update({ playing: Boolean(state.film) && !state.playing });
watch(["wanted"], () => {
  if (state.wanted?.name === opened) return state.stretchStart !== null && showMarks();
  opened = "";
  part("strip").replaceChildren();
  update({ film: null, playing: false, stretchStart: null });
});
watch(["shown", "wanted"], () => state.shown?.name === state.wanted?.name && loadFilm());
watch(["playing"], play);
watch(["wanted", "film"], showPosition);
watch(["film", "labels", "stretchStart", "chosen"], showMarks);
