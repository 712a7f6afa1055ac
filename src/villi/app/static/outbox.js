// Edits go to villi in order. Each waits in the browser's storage until it is on disk, so a stop loses none.

import { coalesced, messageOf, toast } from "./dom.js";
import { post, refresh, Unreachable } from "./server.js";
import { state, update, watch } from "./state.js";

sessionStorage.tab ??= crypto.randomUUID(); // a tab undoes only its own edits
const page = crypto.randomUUID();
navigator.locks.request(page, () => new Promise(() => {})); // held while this page lives

const prefix = () => `unsaved ${state.folder?.path}\n`;

function hold(/** @type {Edit[]} */ unsaved) {
  if (unsaved.length) localStorage.setItem(prefix() + page, JSON.stringify(unsaved));
  else localStorage.removeItem(prefix() + page);
  update({ unsaved });
}

const send = coalesced(async () => {
  for (let next = state.unsaved[0]; next; next = state.unsaved[0]) {
    try {
      const { labels, message } = await post("edit", next, { tab: sessionStorage.tab });
      update({ labels });
      if (message) toast(message);
    } catch (error) {
      if (error instanceof Unreachable) return;
      toast(messageOf(error), true);
    }
    hold(state.unsaved.slice(1));
    refresh();
  }
});

export function edit(/** @type {Edit} */ change) {
  hold([...state.unsaved, change]);
  send();
}

/** Take over what closed or reloaded pages of this folder had not sent. */
async function adopt() {
  for (const key of Object.keys(localStorage).filter((key) => key.startsWith(prefix()))) {
    await navigator.locks.request(key.slice(prefix().length), { ifAvailable: true }, (abandoned) => {
      if (!abandoned) return;
      hold([...JSON.parse(localStorage.getItem(key) ?? "[]"), ...state.unsaved]);
      localStorage.removeItem(key);
    });
  }
  send();
}

watch(["folder", "connected"], () => state.connected && state.folder && adopt());
