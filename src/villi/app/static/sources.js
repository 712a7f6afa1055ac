// Where live pictures come from: a camera or capture card, or a file that is played as if it were one.

import { find } from "./dom.js";
import { get, pictureAt, post } from "./server.js";
import { PLAYING_PIXELS } from "./viewer.js";

/**
 * @typedef {object} Source
 * @property {() => {width: number, height: number}} size
 * @property {() => string | Uint8ClampedArray<ArrayBuffer>} message the picture in view, as the live socket takes it
 * @property {(patient: string) => Promise<string>} keep saves the picture in view, and gives its name
 * @property {() => void} stop
 *
 * @typedef {{picture: () => void, ended: (why?: unknown) => void}} Listener
 */

const SENT_PIXELS = 960; // the longer side of a camera's picture as villi gets it

/**
 * @param {string} device
 * @param {Listener} on
 * @returns {Promise<Source>}
 */
export async function openCamera(device, on) {
  const wishes = { width: 1920, height: 1080, ...(device && { deviceId: { exact: device } }) };
  const stream = await navigator.mediaDevices.getUserMedia({ video: wishes });
  const video = find("camera", HTMLVideoElement);
  Object.assign(video, { srcObject: stream, hidden: false });
  stream
    .getTracks()[0]
    ?.addEventListener("ended", () => on.ended("The camera was unplugged, or another program took it."));
  await video.play();

  const size = () => ({ width: video.videoWidth, height: video.videoHeight });
  const canvas = new OffscreenCanvas(1, 1);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    canvas.getContext("2d", { willReadFrequently: true })
  );
  const grab = (/** @type {number} */ side) => {
    const scale = Math.min(1, side / Math.max(video.videoWidth, video.videoHeight));
    Object.assign(canvas, { width: video.videoWidth * scale, height: video.videoHeight * scale });
    context.drawImage(video, 0, 0, canvas.width, canvas.height);
  };
  const tick = () => {
    waiting = video.requestVideoFrameCallback(tick);
    on.picture();
  };
  let waiting = video.requestVideoFrameCallback(tick);
  return {
    size,
    message() {
      grab(SENT_PIXELS);
      const { data } = context.getImageData(0, 0, canvas.width, canvas.height);
      const message = new Uint8ClampedArray(4 + data.length);
      new DataView(message.buffer).setUint32(0, canvas.width);
      message.set(data, 4);
      return message;
    },
    async keep(patient) {
      grab(Number.POSITIVE_INFINITY);
      return post("keep", await canvas.convertToBlob(), { patient });
    },
    stop() {
      video.cancelVideoFrameCallback(waiting);
      for (const track of stream.getTracks()) track.stop();
      Object.assign(video, { srcObject: null, hidden: true });
    },
  };
}

/**
 * villi decodes the file, so every format plays. The clock says which frame is due; late ones are never fetched.
 * @param {string} name
 * @param {Listener} on
 * @returns {Promise<Source>}
 */
export async function openFile(name, on) {
  /** @type {Film} */
  const film = await get("film", { name });
  const canvas = find("film", HTMLCanvasElement);
  const started = performance.now();
  let [frame, place, running] = [-1, { name, seconds: 0 }, true];

  async function play() {
    while (running) {
      const position = ((performance.now() - started) / 1000) * film.rate;
      const due = Math.floor(position);
      if (due > Math.round(film.last * film.rate)) return on.ended();
      if (due === frame) {
        await new Promise((wake) => setTimeout(wake, ((due + 1 - position) / film.rate) * 1000));
        continue;
      }
      const got = await pictureAt({ name, seconds: (due + 0.5) / film.rate }, { side: PLAYING_PIXELS });
      if (!running) return;
      Object.assign(canvas, { width: got.picture.width, height: got.picture.height, hidden: false });
      canvas.getContext("bitmaprenderer")?.transferFromImageBitmap(got.picture);
      [frame, place] = [due, got.place];
      on.picture();
    }
  }

  play().catch(on.ended);
  return {
    size: () => canvas,
    message: () => JSON.stringify(place),
    keep: () => post("keep", new Blob(), place),
    stop() {
      running = false;
      canvas.hidden = true;
    },
  };
}
