// The dialog that finds the patients and joins their sheet, with a preview.

import { button, coalesced, find, input, make, messageOf, offer, part, select, spinner } from "./dom.js";
import { get, post, refresh } from "./server.js";
import { state } from "./state.js";

const FOLDER_NAMES = "/"; // as a choice of labels; no sheet can be called so

const dialog = find("setup", HTMLDialogElement);
/** @type {Choices} */
let choices;
/** @type {Setup} */
let setup;

function change(/** @type {Partial<Setup>} */ patch) {
  setup = { ...setup, ...patch };
  button("setup-save").disabled = true;
  preview();
}

function showWays() {
  const rows = choices.ways.map(({ title, example, table, pattern }) =>
    make(
      "label",
      {},
      make("input", {
        type: "radio",
        name: "way",
        checked: table === setup.table && pattern === setup.pattern,
        onchange: () => change({ table, pattern, columns: {}, healthy: null }),
      }),
      make("span", {}, title, make("small", { className: "clipped" }, example)),
    ),
  );
  part("ways").replaceChildren(...rows);
}

function showFindings(/** @type {Findings} */ { problems, cautions }) {
  part("findings").replaceChildren(
    ...problems.map((problem) => make("li", { className: "fault" }, problem)),
    ...cautions.map((caution) => make("li", { className: "caution" }, caution)),
  );
}

const preview = coalesced(async () => {
  const asked = setup;
  /** @type {Preview} */
  const seen = await post("setup/preview", asked);
  if (asked !== setup) return;
  setup = seen.setup;
  /** @type {(names: string[]) => [string, string][]} */
  const plain = (names) => names.map((name) => [name, name]);
  /** @type {[string, string][]} */
  const sources = [["", setup.table ? `In ${setup.table}` : "None: I will label them here"], ...plain(choices.sheets)];
  if (choices.folders.length && !setup.table)
    sources.push([FOLDER_NAMES, `Folder names: ${choices.folders.join(", ")}`]);
  offer(select("sheet"), sources, setup.sheet ?? (setup.folder_labels ? FOLDER_NAMES : ""));
  for (const column of ["patient", "label"]) {
    offer(select(`${column}-column`), [["", "None"], ...plain(seen.header)], setup.columns[column] ?? "");
    select(`${column}-column`).disabled = !seen.header.length;
  }
  offer(select("healthy"), plain(seen.classes), setup.healthy ?? "");
  part("preview-summary").textContent = seen.summary;
  const cell = (/** @type {string | null} */ text) =>
    make("td", { className: text ? "clipped" : "muted" }, text || "–");
  part("preview-rows").replaceChildren(
    ...seen.items.map((item) => make("tr", {}, cell(item.name), cell(item.patient), cell(item.label))),
  );
  part("checking").replaceChildren();
  showFindings(seen);
  button("setup-save").disabled = button("check").disabled = !seen.usable;
});

export async function openSetup() {
  choices = await get("setup");
  setup = choices.setup;
  input("author").value = state.labels?.author ?? "";
  showWays();
  change({});
  dialog.showModal();
}

select("sheet").onchange = () => {
  const { value } = select("sheet");
  const folder_labels = value === FOLDER_NAMES;
  change({ sheet: (!folder_labels && value) || null, folder_labels, columns: {}, healthy: null });
};
for (const column of ["patient", "label"]) {
  const menu = select(`${column}-column`);
  menu.onchange = () => change({ columns: { ...setup.columns, [column]: menu.value }, healthy: null });
}
select("healthy").onchange = () => change({ healthy: select("healthy").value });
button("choose-sheet").onclick = () => input("upload").click();
input("upload").onchange = async () => {
  const file = input("upload").files?.[0];
  if (!file) return;
  const sheet = await post("sheet", file, { name: file.name });
  input("upload").value = "";
  choices.sheets = [...new Set([...choices.sheets, sheet])];
  change({ sheet, folder_labels: false, columns: {}, healthy: null });
};
button("check").onclick = async () => {
  const asked = setup;
  button("check").disabled = true;
  part("checking").replaceChildren(spinner(), "Reading every file…");
  /** @type {Findings} */
  const found = await post("setup/check", asked).catch((error) => ({ problems: [messageOf(error)], cautions: [] }));
  if (asked !== setup) return;
  showFindings(found);
  part("checking").textContent = found.problems.length ? "Checked: see the findings." : "Checked: no problems found.";
  button("check").disabled = false;
};
button("setup-later").onclick = () => dialog.close();
button("open-setup").onclick = openSetup;
part("setup-form").onsubmit = async (event) => {
  event.preventDefault();
  await post("setup", setup, { author: input("author").value });
  await refresh();
  dialog.close();
};
