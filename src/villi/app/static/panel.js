// The side panel: classes, the labels of the frame in view, and how the model is learning.

import { button, clock, counted, dot, find, input, make, offer, part, select, spinner, tinted, toast } from "./dom.js";
import { edit } from "./outbox.js";
import { get, post, refresh } from "./server.js";
import { colourOf, itemAt, labelsInView, state, update, watch } from "./state.js";

const ORIGINS = { drawn: "", model: "from the model's outline", carried: "carried from another frame" };

const remover = (/** @type {string} */ what, /** @type {() => void} */ onclick) =>
  make("button", { className: "icon close", ariaLabel: `Remove ${what}`, title: `Remove ${what}`, onclick });

export function choose(/** @type {string | undefined} */ chosen) {
  if (chosen) update({ chosen, tool: state.tool === "polygon" ? "polygon" : "brush" });
}

function showClasses() {
  const classes = state.labels?.classes ?? [];
  if (classes.length && !classes.some((one) => one.name === state.chosen))
    return choose((classes[1] ?? classes[0])?.name);
  const rows = classes.map(({ name, colour, removable }, index) =>
    make(
      "div",
      {},
      make(
        "button",
        { ariaLabel: name, ariaPressed: String(name === state.chosen), onclick: () => choose(name) },
        dot(colour),
        make("span", { className: "clipped" }, name),
        index < 9 && make("kbd", {}, String(index + 1)),
      ),
      removable
        ? remover(`the class ${name}`, () => post("classes/remove", { name }).then(refresh))
        : make("span", { className: "close" }),
    ),
  );
  part("classes").replaceChildren(...rows);
  tinted(part("chosen-class"), colourOf(state.chosen)).textContent = state.chosen;
}

/** @returns {[string, Edit]} what a label covers, and the edit that removes it */
function scopeOf(/** @type {Label} */ { image: name, patient, mask, first, last }) {
  if (!name) return ["patient", { type: "patient", patient, label: null }];
  if (mask) return ["paint", { type: "clear", name, seconds: first }];
  return [
    first === last ? "frame" : `${clock(first)}–${clock(last)}`,
    { type: "stretch", name, first, last, label: null },
  ];
}

function showLabels() {
  const item = itemAt(state.shown);
  const labels = labelsInView();
  /** @type {(classes: string[], about: string[], remove?: HTMLElement) => HTMLElement} */
  const row = (classes, about, remove) =>
    make(
      "li",
      {},
      dot(colourOf(classes.at(-1))),
      make("div", {}, classes.join(", "), make("small", {}, about.filter(Boolean).join(" · "))),
      remove,
    );
  const rows = labels.map((label) => {
    const [scope, removal] = scopeOf(label);
    return row(
      label.classes,
      [scope, ORIGINS[label.origin], label.author],
      remover(`the label: ${scope}`, () => edit(removal)),
    );
  });
  if (item?.label) rows.push(row([item.label], ["as given with the files"]));
  if (!rows.length)
    rows.push(make("li", { className: "muted" }, "No label here yet. Unpainted tissue counts as unknown."));
  part("here").replaceChildren(...rows);
  button("label-frame").disabled = !item;
  button("label-stretch").disabled = !item?.video;
  button("label-stretch").ariaPressed = String(state.stretchStart !== null);
  button("label-stretch").textContent = state.stretchStart === null ? "Stretch" : "End here";
  button("label-patient").disabled = !item?.patient;
  button("carry").disabled = !item?.video || !labels.some((label) => label.mask);
}

function showLearning() {
  if (!state.learning) return;
  const { state: stage, message, encoded, pictures, method, methods, accuracy } = state.learning;
  const busy = stage === "starting" || stage === "learning";
  part("learning").replaceChildren(busy ? spinner() : "", message);
  part("learning").className = stage === "failed" ? "fault" : "";
  offer(
    select("method"),
    methods.map((name) => [name, name]),
    method,
  );
  part("encoding").hidden = encoded >= pictures || stage === "failed";
  Object.assign(find("encoded", HTMLProgressElement), { max: pictures || 1, value: encoded });
  part("encoded-count").textContent = `Reading ${encoded.toLocaleString("en")} of ${pictures.toLocaleString("en")}`;
  button("propose").disabled = !encoded;
  if (typeof accuracy === "string")
    return part("accuracy").replaceChildren(make("p", { className: "muted" }, accuracy));
  const figure = (/** @type {number} */ share, /** @type {string} */ what) =>
    make("div", {}, make("b", {}, `${Math.round(100 * share)}%`), what);
  part("accuracy").replaceChildren(
    make(
      "div",
      { className: "figures" },
      figure(accuracy.sensitivity, "of disease found"),
      figure(accuracy.specificity, "of healthy left clear"),
    ),
    make(
      "p",
      { className: "muted" },
      `Of what was drawn on ${counted(accuracy.patients, "patient")}, each judged by a model that never saw them.`,
    ),
  );
}

/**
 * @param {number} one
 * @param {Place} other
 */
function labelFrames(one, { name, seconds }) {
  edit({ type: "stretch", name, first: one, last: seconds, label: state.chosen });
}

button("label-frame").onclick = () => state.shown && labelFrames(state.shown.seconds, state.shown);
button("label-stretch").onclick = () => {
  const { wanted, stretchStart } = state;
  if (!wanted) return;
  if (stretchStart !== null) labelFrames(stretchStart, wanted);
  update({ stretchStart: stretchStart === null ? wanted.seconds : null });
};
button("label-patient").onclick = () => {
  const patient = itemAt(state.shown)?.patient;
  if (patient) edit({ type: "patient", patient, label: state.chosen });
};
button("accept").onclick = () => state.shown && edit({ type: "accept", ...state.shown });
button("carry").onclick = () => state.shown && edit({ type: "carry", ...state.shown });
button("propose").onclick = async () => {
  /** @type {Place | null} */
  const wanted = await get("proposal");
  if (wanted) update({ wanted, playing: false });
  else toast("Every frame that villi has read so far has a label.");
};
select("method").onchange = () => post("method", { name: select("method").value }).then(refresh);
part("add-class").onsubmit = async (event) => {
  event.preventDefault();
  const field = input("new-class");
  const { labels, name } = await post("classes/add", { name: field.value });
  update({ labels });
  choose(name);
  field.value = "";
  field.blur();
};

watch(["labels", "chosen"], showClasses);
watch(["labels", "shown", "folder", "stretchStart"], showLabels);
watch(["learning"], showLearning);
watch(["map", "screen"], () => {
  button("accept").disabled = !state.map?.assessed;
});
