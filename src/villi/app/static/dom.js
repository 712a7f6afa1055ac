// Small helpers for the page. Text only ever enters it as text nodes, so no name can become markup.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
export function find(id, kind) {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new Error(`The page has no ${kind.name} called ${id}`);
}

export const part = (/** @type {string} */ id) => find(id, HTMLElement);
export const button = (/** @type {string} */ id) => find(id, HTMLButtonElement);
export const input = (/** @type {string} */ id) => find(id, HTMLInputElement);
export const select = (/** @type {string} */ id) => find(id, HTMLSelectElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string | false | null | undefined)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {HTMLElement} T
 * @param {T} element
 * @param {string} colour
 */
export function tinted(element, colour) {
  element.style.setProperty("--colour", colour);
  return element;
}

export const dot = (/** @type {string} */ colour) => tinted(make("span", { className: "dot" }), colour);
export const spinner = () => make("span", { className: "spinner" });

/**
 * Offer these values and titles, keeping the choice if it is among them.
 * @param {HTMLSelectElement} menu
 * @param {[string, string][]} options
 */
export function offer(menu, options, chosen = menu.value) {
  const offered = JSON.stringify(options);
  if (menu.dataset.offered !== offered)
    menu.replaceChildren(...options.map(([value, title]) => new Option(title, value)));
  menu.dataset.offered = offered;
  if (options.some(([value]) => value === chosen)) menu.value = chosen;
}

/**
 * Fill an empty stage with a heading and a sentence.
 * @param {HTMLElement} note
 * @param {string} heading
 * @param {string} sentence
 */
export function explain(note, heading, sentence) {
  note.replaceChildren(make("h1", {}, heading), sentence);
  note.hidden = false;
}

const TOAST_MS = 5000;
let toastTimer = 0;

export function toast(/** @type {string} */ message, isFault = false) {
  const box = part("toast");
  box.textContent = message;
  box.classList.toggle("fault", isFault);
  box.togglePopover(false); // shown anew, it rises above an open dialog
  box.togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.togglePopover(false), TOAST_MS);
}

export const messageOf = (/** @type {unknown} */ error) => (error instanceof Error ? error.message : String(error));
export const counted = (/** @type {number} */ count, /** @type {string} */ noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const clock = (/** @type {number} */ seconds) =>
  `${Math.floor(seconds / 60)}:${(Math.floor(10 * (seconds % 60)) / 10).toFixed(1).padStart(4, "0")}`;

/**
 * A task that never runs twice at once: calls during a run become one more run after it.
 * @param {() => Promise<void>} task
 */
export function coalesced(task) {
  let running = false;
  let due = false;
  return async () => {
    due = true;
    if (running) return;
    running = true;
    while (due) {
      due = false;
      await task().catch(reportError);
    }
    running = false;
  };
}
