// The export dialog.

import { request } from "./api.js";
import { element, model, render, running, update } from "./model.js";
import { change } from "./work.js";

const form = element("export-form");
const fields = form.elements;
const TITLES = {
  cutout: "Cut-out",
  coco: "COCO",
  cvat: "CVAT",
  labelme: "labelme",
  yolo: "YOLO",
  mot: "MOT",
  mots: "MOTS",
};
const FIRST = ["matte", "cutout", "overlay"];
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const format = () => model.clip.formats[fields.format.value];

export function openExport() {
  const objects = model.state.objects.filter((object) => object.labelled);
  fields.objects.replaceChildren(new Option("All", ""), ...objects.map(({ id, name }) => new Option(name, id)));
  update({ playing: false, error: null });
  element("export").showModal();
}

function chooseFormat() {
  fields.suffix.replaceChildren(...format().suffixes.map((suffix) => new Option(suffix || "a folder", suffix)));
  for (const label of form.querySelectorAll("[data-option]")) {
    label.hidden = label.control.disabled = !format().options.includes(label.control.name);
  }
}

function start(event) {
  event.preventDefault();
  const given = format().options.map((name) => fields[name]).filter((field) => field.value !== "");
  const value = (field) => (field.type === "checkbox" ? field.checked : field.valueAsNumber);
  change("POST", "export", {
    format: fields.format.value,
    suffix: fields.suffix.value,
    objects: fields.objects.value ? [Number(fields.objects.value)] : null,
    options: Object.fromEntries(given.map((field) => [field.name, value(field)])),
  });
}

async function download() {
  const name = model.state.job.path.split(/[\\/]/).at(-1);
  const href = URL.createObjectURL(await (await request("GET", "export/file")).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function note(job) {
  if (job?.state === "running") {
    const verb = job.frame === null ? "Exporting" : "Tracking";
    return job.total ? `${verb} frame ${job.done} of ${job.total}…` : "Starting…";
  }
  if (job?.path) return [`Saved as ${job.path}`, ...job.remarks].join("\n");
  if (job?.state === "stopped") return "The export was cancelled.";
  return model.state.complete ? "Exports go into the result folder." : "The remaining frames will be tracked first.";
}

function draw() {
  const job = model.state.job?.kind === "export" ? model.state.job : null;
  const busy = Boolean(job && running());
  const error = model.error ?? job?.error;
  Object.assign(element("export-note"), { textContent: error ?? note(job), className: error ? "failed" : "" });
  Object.assign(element("export-progress"), { hidden: !busy, value: job?.total ? job.done / job.total : 0 });
  element("export-start").disabled = busy;
  element("export-cancel").hidden = !busy;
  element("export-download").hidden = !job?.is_file;
}

export function startExporting() {
  for (const name of new Set([...FIRST, ...Object.keys(model.clip.formats)])) {
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const choice = make("input", { type: "radio", name: "format", value: name, checked: name === FIRST[0] });
    const label = element("formats").appendChild(make("label"));
    const title = make("strong", { textContent: TITLES[name] ?? capital(name) });
    label.append(choice, title, model.clip.formats[name].summary.replace(/^(a|the) /, capital));
  }
  element("formats").addEventListener("change", chooseFormat);
  form.addEventListener("submit", start);
  element("export-cancel").addEventListener("click", () => change("POST", "stop"));
  element("export-download").addEventListener("click", download);
  chooseFormat();
  render(["state", "error"], draw);
  // An export that ends behind a closed dialog still has to say where it went, or why it failed.
  let awaited = false;
  render(["state"], () => {
    const { job } = model.state;
    if (awaited && (job.path || job.error) && !element("export").open) openExport();
    awaited = running()?.kind === "export";
  });
}
