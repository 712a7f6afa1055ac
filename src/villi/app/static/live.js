// The live screen. The picture never waits for villi: one frame is out at a time, and the rest are dropped.

import { button, dot, explain, find, input, messageOf, offer, part, select, toast } from "./dom.js";
import { cleared, drawOutlines, fitted, verdictOf } from "./drawing.js";
import { address, refresh } from "./server.js";
import { openCamera, openFile } from "./sources.js";
import { state, watch } from "./state.js";

const STALE_MS = 500; // outlines of a frame this old are taken away
const SEND_GAP_MS = 55; // every second frame of 25 or 30 a second, which leaves time for the key frames
const RATES_MS = 2000;
const CAMERA_FAULTS = new Map([
  ["NotAllowedError", "Allow this page to use the camera, in the browser's address bar."],
  ["NotFoundError", "No camera or capture card was found. Plug one in, and start again."],
  ["NotReadableError", "Another program is using the camera. Close it, and start again."],
]);

const overlay = find("live-overlay", HTMLCanvasElement);
/** @type {{source: import("./sources.js").Source, stop: () => void} | null} */
let running = null;

async function showChoices() {
  const devices = await navigator.mediaDevices.enumerateDevices();
  const cameras = devices.filter((device) => device.kind === "videoinput" && device.deviceId);
  /** @type {[string, string][]} */
  const sources = cameras.map(({ deviceId, label }) => [`camera ${deviceId}`, label || "Camera"]);
  if (!sources.length) sources.push(["camera ", "Camera or capture card"]);
  for (const { name, video } of state.folder?.items ?? []) if (video) sources.push([`file ${name}`, `Play ${name}`]);
  offer(select("live-source"), sources);
  /** @type {[string, string][]} */
  const models = state.results.models.map(({ name }) => [name, name]);
  if (state.learning?.state === "ready" || state.learning?.state === "learning")
    models.push(["", "The model as it is learning"]);
  offer(select("live-model"), models.length ? models : [["", "No model yet"]]);
  input("live-patient").hidden = select("live-source").value.startsWith("file");
  button("live-start").disabled = !running && !models.length;
}

/**
 * @param {string} words
 * @param {string} colour
 * @param {Outline[]} outlines
 */
function show(words, colour, outlines = []) {
  const context = cleared(overlay);
  if (running) drawOutlines(context, outlines, fitted(overlay, running.source.size()));
  const chip = part("live-state");
  if (chip.textContent !== words) chip.replaceChildren(dot(colour), words);
  chip.hidden = !words;
}

function rest(
  heading = "Watch live",
  sentence = "Choose a camera or a video, and a model. Outlines follow the tissue, and one key keeps a frame.",
) {
  running?.stop();
  running = null;
  show("", "");
  explain(part("live-note"), heading, sentence);
  part("live-rates").textContent = "";
  button("live-start").textContent = "Start";
  button("keep").disabled = true;
  select("live-source").disabled = select("live-model").disabled = false;
}

async function start() {
  const [, kind, name = ""] = select("live-source").value.match(/^(\w+) (.*)$/s) ?? [];
  let [sentAt, seenAt, waiting, pictures, answers] = [0, 0, false, 0, 0];
  const fail = (/** @type {unknown} */ why) =>
    rest("Live has stopped", (why instanceof Error && CAMERA_FAULTS.get(why.name)) || messageOf(why));
  const source = await (kind === "file" ? openFile : openCamera)(name, {
    picture() {
      pictures += 1;
      if (waiting || socket.readyState !== WebSocket.OPEN || performance.now() - sentAt < SEND_GAP_MS) return;
      [waiting, sentAt] = [true, performance.now()];
      socket.send(running?.source.message() ?? "");
    },
    ended: (why) => (why ? fail(why) : rest("The video has ended", "Start again, or choose another source.")),
  }).catch(fail);
  if (!source) return;

  const socket = new WebSocket(address("live", { model: select("live-model").value }));
  const stale = () => show("The map is out of date", "var(--caution)");
  socket.onmessage = ({ data }) => {
    /** @type {Followed | string} */
    const seen = JSON.parse(data);
    if (typeof seen === "string") return fail(seen);
    [waiting, seenAt] = [false, sentAt];
    answers += 1;
    if (seen.stale || performance.now() - seenAt > STALE_MS) stale();
    else show(...verdictOf(seen), seen.outlines);
  };
  socket.onclose = () => fail("villi is not running.");
  const timers = [
    setInterval(() => seenAt && performance.now() - seenAt > STALE_MS && stale(), STALE_MS / 5),
    setInterval(() => {
      const [shown, followed] = [pictures, answers].map((count) => Math.round((1000 * count) / RATES_MS));
      part("live-rates").textContent = `Picture ${shown}/s · outlines ${followed}/s`;
      pictures = answers = 0;
    }, RATES_MS),
  ];
  running = {
    source,
    stop() {
      socket.onclose = socket.onmessage = null;
      socket.close();
      source.stop();
      timers.forEach(clearInterval);
    },
  };
  show("Starting the model…", "var(--muted)");
  part("live-note").hidden = true;
  button("live-start").textContent = "Stop";
  button("keep").disabled = false;
  select("live-source").disabled = select("live-model").disabled = true;
}

button("live-start").onclick = async () => {
  if (running) return rest();
  button("live-start").inert = true;
  await start();
  button("live-start").inert = false;
  if (state.screen !== "live") rest();
  showChoices(); // the browser names its cameras once one is allowed
};
button("keep").onclick = async () => {
  toast(`Kept as ${await running?.source.keep(input("live-patient").value)}`);
  refresh();
};
select("live-source").onchange = showChoices;
navigator.mediaDevices.ondevicechange = showChoices;
watch(["screen"], () => rest());
watch(["screen", "results", "learning", "folder"], () => state.screen === "live" && showChoices());
