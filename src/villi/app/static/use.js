// Saving the model, and running a study or a scan.

import { button, coalesced, counted, find, input, make, offer, part, select } from "./dom.js";
import { get, post, refresh } from "./server.js";
import { itemAt, state, update, watch } from "./state.js";

const TITLES = {
  train: { running: "Saving the model", done: "The model is saved", failed: "The model could not be saved" },
  evaluate: { running: "Running the study", done: "The study is done", failed: "The study could not be run" },
  scan: { running: "Scanning", done: "The scan is done", failed: "The scan could not be finished" },
};

const starters = [...document.querySelectorAll("button")].filter((one) => one.dataset.job);
const reportAddress = (/** @type {string} */ name) => `/reports/${encodeURIComponent(name)}/report.html`;

function showChoices() {
  const { labels, folder, results, job, shown } = state;
  const own = labels?.labels ?? [];
  const painted = own.filter((label) => label.mask).length;
  const given = folder?.items.filter((item) => item.label).length ?? 0;
  part("use-summary").textContent =
    own.length + given
      ? `${counted(painted, "painted frame")}, ${counted(own.length - painted, "other label")} of yours, and ${counted(given, "file")} that came with a label.`
      : "There are no labels yet. Paint a few frames, or join a sheet.";
  offer(
    select("scan-model"),
    results.models.length ? results.models.map(({ name }) => [name, name]) : [["", "Save a model first"]],
  );
  /** @type {[string, string][]} */
  const scopes = [["folder", `All ${counted(folder?.items.length ?? 0, "file")}`]];
  const patient = itemAt(shown)?.patient;
  if (patient && patient !== shown?.name) scopes.unshift(["patient", `Patient ${patient}`]);
  if (shown) scopes.unshift(["file", shown.name]);
  offer(select("scan-what"), scopes);
  for (const one of starters) {
    one.disabled =
      job?.state === "running" || !(one.dataset.job === "scan" ? results.models.length : own.length + given);
  }
}

function showJob() {
  const { job } = state;
  part("job").hidden = !job;
  if (!job) return;
  const running = job.state === "running";
  part("job-title").textContent = job.state === "cancelled" ? "Cancelled" : TITLES[job.kind][job.state];
  part("job-title").className = job.state === "failed" ? "fault" : "";
  part("cancel").hidden = part("job-running").hidden = !running;
  const { title = "Starting…", done = 0, total = null } = job.progress ?? {};
  const bar = find("job-progress", HTMLProgressElement);
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
  part("job-stage").textContent = total ? `${title}: ${done} of ${total}` : title;
  Object.assign(part("job-output"), { textContent: job.output, hidden: !job.output });
  part("job-command").textContent = job.command;
  Object.assign(part("job-report"), { hidden: !job.report, href: reportAddress(job.report ?? "") });
}

function showResults() {
  /** @type {(result: Result, what: Node | string) => HTMLElement} */
  const row = ({ name, saved }, what) =>
    make(
      "li",
      {},
      make("span", { className: "clipped" }, name),
      make(
        "span",
        { className: "muted" },
        new Date(1000 * saved).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
      ),
      what,
    );
  const { models, reports } = state.results;
  const rows = [
    ...models.map((one) =>
      row(one, make("a", { href: `/api/model?name=${encodeURIComponent(one.name)}` }, "Download")),
    ),
    ...reports.map((one) => row(one, make("a", { href: reportAddress(one.name), target: "_blank" }, "Open"))),
  ];
  part("results").replaceChildren(...(rows.length ? rows : [make("li", { className: "muted" }, "Nothing yet.")]));
}

const loadResults = coalesced(async () => {
  if (state.screen !== "label" && state.job?.state !== "running") update({ results: await get("results") });
});

for (const one of starters) {
  one.onclick = async () => {
    const scan = { model: select("scan-model").value, scope: select("scan-what").value, name: state.shown?.name ?? "" };
    await post("job", { kind: one.dataset.job, skip_bad: input("skip-bad").checked, ...scan });
    await refresh();
  };
}
button("cancel").onclick = () => post("job/cancel").then(refresh);
watch(["screen", "job"], loadResults);
watch(["screen", "job", "results", "labels", "folder"], () => state.screen === "use" && showChoices());
watch(["job"], showJob);
watch(["results"], showResults);
