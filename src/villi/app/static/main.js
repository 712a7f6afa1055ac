// Starts the page: the screens, the top bar, and the place that a reload comes back to.

import { explain, messageOf, part, toast } from "./dom.js";
import "./keys.js";
import "./live.js";
import { poll, Unreachable } from "./server.js";
import { openSetup } from "./setup.js";
import { itemAt, state, update, watch } from "./state.js";
import "./use.js";

const SCREENS = ["label", "use", "live"];
const LOST =
  "villi is not running. Start it again with the same command and open the address that it prints: " +
  "what you draw until then is kept in this browser, and saved then.";

function showScreen() {
  const screen = SCREENS.find((name) => location.hash === `#${name}`) ?? "label";
  for (const name of SCREENS) part(`${name}-screen`).hidden = name !== screen;
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = String(link.getAttribute("href") === `#${screen}`);
  update({ screen, playing: false });
}

let greeted = false;

function showFolder() {
  const { folder } = state;
  if (!folder) return;
  document.title = `${folder.name} · villi`;
  Object.assign(part("folder-name"), { textContent: folder.name, title: folder.path });
  part("synthetic").hidden = !folder.synthetic;
  const first = folder.items[0];
  if (!first) {
    const advice = "Put stills or videos in it and open it again, or open another folder.";
    return explain(part("view-note"), "This folder has no pictures", advice);
  }
  const last = state.wanted ?? JSON.parse(sessionStorage.place ?? "null");
  update({ wanted: itemAt(last) ? last : { name: first.name, seconds: 0 } });
  if (folder.fresh && !greeted) openSetup();
  greeted = true;
}

function showSaving() {
  const { connected, folder, unsaved, labels } = state;
  const notice = connected ? folder?.notice : LOST;
  Object.assign(part("banner"), { textContent: notice, hidden: !notice });
  const waiting = connected ? "Saving…" : `${unsaved.length} not saved yet`;
  part("saved").textContent = unsaved.length ? waiting : labels?.labels.length ? "All saved" : "";
}

function complain(/** @type {Event} */ event, /** @type {unknown} */ error) {
  if (error instanceof Unreachable)
    event.preventDefault(); // the banner says so
  else toast(messageOf(error), true);
}

addEventListener("error", (event) => complain(event, event.error ?? event.message));
addEventListener("unhandledrejection", (event) => complain(event, event.reason));
addEventListener("hashchange", showScreen);
watch(["folder"], showFolder);
watch(["connected", "folder", "unsaved", "labels"], showSaving);
watch(["shown"], () => sessionStorage.setItem("place", JSON.stringify(state.shown)));

history.replaceState(null, "", `/${location.hash}`); // a cookie holds the token now
showScreen();
poll();
