// What the page knows. Views watch the parts that they show.

/** @type {State} */
export const state = {
  screen: "",
  connected: true,
  folder: null,
  labels: null,
  learning: null,
  job: null,
  results: { models: [], reports: [] },
  wanted: null,
  shown: null,
  film: null,
  playing: false,
  dragging: false,
  stretchStart: null,
  tool: "brush",
  radius: 16,
  chosen: "",
  overlays: true,
  map: null,
  unsaved: [],
};

/** @type {[(keyof State)[], () => void][]} */
const watchers = [];

/**
 * @param {(keyof State)[]} keys
 * @param {() => void} react
 */
export function watch(keys, react) {
  watchers.push([keys, react]);
}

export function update(/** @type {Partial<State>} */ patch) {
  const before = { ...state };
  Object.assign(state, patch);
  const changed = watchers.filter(([keys]) => keys.some((key) => before[key] !== state[key]));
  for (const [, react] of changed) react();
}

export const itemAt = (/** @type {Place | null} */ place) =>
  state.folder?.items.find((item) => item.name === place?.name);

export const colourOf = (/** @type {string | null | undefined} */ name) =>
  state.labels?.classes.find((one) => one.name === name)?.colour ?? "#909ba8";

export const samePlace = (/** @type {Place | null} */ one, /** @type {Place | null} */ other) =>
  one?.name === other?.name && one?.seconds === other?.seconds;

/** The labels of the frame in view, and of its patient. */
export function labelsInView() {
  const { shown, labels } = state;
  if (!shown || !labels) return [];
  const patient = itemAt(shown)?.patient;
  return labels.labels.filter((label) =>
    label.image
      ? label.image === shown.name && label.first <= shown.seconds && shown.seconds <= label.last
      : label.patient === patient,
  );
}
