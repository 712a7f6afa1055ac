// Requests to villi, and the page's copy of what villi knows.

import { coalesced } from "./dom.js";
import { state, update } from "./state.js";

const POLL_MS = 500;

export class Unreachable extends Error {}

/**
 * @param {string} path
 * @param {object} query
 */
export const address = (path, query = {}) =>
  `/api/${path}?${new URLSearchParams(Object.entries(query).map(([key, value]) => [key, String(value)]))}`;

/**
 * @param {string} url
 * @param {RequestInit} [options]
 */
async function request(url, options) {
  const response = await fetch(url, options).catch(() => null);
  if (!response || response.status === 403) {
    update({ connected: false });
    throw new Unreachable("villi is not running");
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * @param {string} path
 * @param {object} [query]
 */
export const get = async (path, query) => (await request(address(path, query))).json();

/**
 * @param {string} path
 * @param {object} body
 * @param {object} [query]
 */
export async function post(path, body = {}, query = {}) {
  const options = { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) };
  return (await request(address(path, query), options)).json();
}

/**
 * The frame that is on the screen at that time, with its own exact time.
 * @param {Place} place
 * @param {{side?: number, exact?: boolean}} options
 */
export async function pictureAt(place, options = {}) {
  const response = await request(address("picture", { ...place, ...options }));
  const seconds = Number(response.headers.get("seconds"));
  return { place: { name: place.name, seconds }, picture: await createImageBitmap(await response.blob()) };
}

export async function paintAt(/** @type {Place} */ place) {
  const response = await request(address("paint", place));
  return response.status === 204 ? null : createImageBitmap(await response.blob());
}

/** @type {Status | undefined} */
let known;

/** Fetch whatever has changed, in this tab or any other. */
export const refresh = coalesced(async () => {
  /** @type {Status} */
  const status = await get("status");
  const differs = (/** @type {keyof Status} */ key) =>
    status.run !== known?.run || JSON.stringify(status[key]) !== JSON.stringify(known[key]);
  /** @type {Partial<State>} */
  const patch = { connected: true };
  if (differs("folder")) patch.folder = await get("folder");
  if (differs("labels")) patch.labels = await get("labels");
  if (differs("learning")) patch.learning = status.learning;
  if (differs("job")) patch.job = status.job;
  known = status;
  update(patch);
});

export function poll() {
  refresh();
  setInterval(() => (!document.hidden || state.unsaved.length) && refresh(), POLL_MS);
}
