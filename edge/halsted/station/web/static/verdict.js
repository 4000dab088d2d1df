// The parts of a result that come from its JSON alone.
import { strip } from "./charts.js";
import { h } from "./dom.js";
import { bySensor, count, criterion, number, percent, quantity, words } from "./format.js";
import { card, levelClass, meter, note, table } from "./widgets.js";

function onUnseenPeople(record) {
  if (record.balanced_accuracy == null) return `Typically off by ${number(record.mae)} on unseen people`;
  const range = record.interval ? ` (${record.interval.map((share) => Math.round(100 * share)).join("–")}%)` : "";
  return `${percent(record.balanced_accuracy)} right on unseen people${range}`;
}

function gradeTile(target, grade, model) {
  const confidence = grade.probabilities?.[grade.label];
  return h(
    `.grade.${levelClass(grade.label)}`,
    h("h3", criterion(target)),
    h("b", words(grade.label)),
    confidence != null && [meter(confidence), h("small", `${percent(Math.min(0.99, confidence))} confident`)],
    grade.interval && h("small", `Likely ${grade.interval.map(number).join(" to ")}`),
    h("small", onUnseenPeople(model.cards[target])),
  );
}

export function gradesCard({ grades, withheld, model }) {
  const graded = Object.entries(grades);
  const people = model && Math.max(...Object.values(model.cards).map((record) => record.people));
  return card(
    graded.length ? "Grades" : "No grade",
    graded.length > 0 && h(".tiles", graded.map(([target, grade]) => gradeTile(target, grade, model))),
    withheld.map(({ code, target, reason }) => note(target ? `${criterion(target)}: ${reason}` : reason, code === "no_model" ? "" : "warn")),
    model && h("small", `Model ${model.name}, tested on ${count(people, model.simulated ? "simulated person" : "person", model.simulated ? "simulated people" : "people")}, each left out in turn. A training aid, not a medical device.`),
  );
}

export const feedbackCard = ({ feedback }) => feedback.length > 0 && card("Feedback", h("ul", feedback.map((text) => h("li", text))));

export function measurementsCard({ measurements, references = {} }, earlier) {
  const compared = ({ key, ...measurement }) => ({
    ...measurement,
    band: references[key] && [references[key].low, references[key].high],
    past: earlier.map((trial) => trial[key]).filter((value) => value != null),
  });
  const rows = bySensor(measurements).flatMap(([section, own]) => [section && { section }, ...own.map(compared)]).filter(Boolean);
  const [hasExperts, hasPast] = [rows.some((row) => row.band), earlier.length > 0];
  const columns = [
    ["", (row) => row.name],
    ["This trial", (row) => h("b", quantity(row)), "tight"],
    hasPast && ["Last time", (row) => number(row.past.at(-1)), "tight.wide-only"],
    hasExperts && ["Experts", (row) => row.band?.map(number).join(" to ") ?? "–", "tight.wide-only"],
    (hasExperts || hasPast) && ["", (row) => (row.band || row.past.length > 0) && strip(row.value, row.past, row.band)],
  ];
  const key = ["● this trial", hasPast && "○ earlier trials", hasExperts && "green: the middle 80% of the experts' trials"].filter(Boolean);
  return card("Measurements", h(".measurements", table(columns, rows)), key.length > 1 && h("small", key.join("  ·  ")));
}

export function dataCard({ streams, notes, recording, revision }) {
  const columns = [
    ["Sensor", ([name]) => words(name)],
    ["Samples", ([, stream]) => stream.samples.toLocaleString()],
    ["Lost", ([, stream]) => stream.lost.toLocaleString()],
    ["Clock error, ms", ([, stream]) => number(stream.sync_error_ms)],
  ];
  return card("The recording", notes.map((text) => note(text, "warn")), table(columns, Object.entries(streams)), h("small", `${recording}, revision ${revision}`));
}
