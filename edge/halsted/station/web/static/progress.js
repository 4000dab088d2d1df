// The cohort's table, and one participant's learning curves.
import { address, get } from "./api.js";
import { curve } from "./charts.js";
import { fill, h } from "./dom.js";
import { bySensor, clock, count, criterion, day, unit, words } from "./format.js";
import { shortfallCard } from "./rate.js";
import { entriesTable, gradePills, gradesKey } from "./results.js";
import { card, choice, download, empty, field, heading, note, pill, table } from "./widgets.js";

const MOST_ROWS = 60;
const LEVELS = ["beginner", "novice", "intermediate", "expert"];

function gradeCurve(target, attempts, breaks) {
  const labels = attempts.map(({ entry }) => entry.grades[target]);
  const given = [...new Set(labels.filter(Boolean))];
  if (given.every((text) => !isNaN(text))) return curve(target, labels.map((text) => text && Number(text)), { breaks });
  const usual = given.includes("novice") ? ["novice", "expert"] : ["beginner", "intermediate", "expert"];
  const known = given.every((text) => LEVELS.includes(text));
  const levels = known ? LEVELS.filter((text) => usual.includes(text) || given.includes(text)) : given.sort();
  return curve(target, labels.map((text) => text && levels.indexOf(text)), { levels: levels.map(words), breaks });
}

async function participantView({ task, participant }) {
  const { attempts, latest } = await get("history", { task, participant });
  const top = heading(
    h("", h("h1", participant), h("p.soft", `${words(task)} · ${count(attempts.length, "trial")}`)),
    h("a.button", { href: address("#/progress", { task }) }, "Whole cohort"),
  );
  if (!latest) return [top, card(null, empty("No trial has been scored yet."))];
  const breaks = attempts.flatMap((attempt, i) => (attempt.model_changed ? [i] : []));
  const targets = [...new Set(attempts.flatMap(({ entry }) => Object.keys(entry.grades)))];
  const chart = (name, content) => h("figure", h("h3", name), content);
  const measurementChart = ({ key, ...measurement }) => {
    const experts = latest.references?.[key], values = attempts.map((attempt) => attempt.measurements[key]);
    const name = measurement.unit ? `${measurement.name} (${unit(measurement.unit)})` : measurement.name;
    return chart(name, curve(name, values, { band: experts && [experts.low, experts.high] }));
  };
  const measured = bySensor(latest.measurements).map(([sensor, own]) => [sensor && h("h3.section", sensor), h(".charts", own.map(measurementChart))]);
  const changed = (i) => `The model changed at trial ${i + 1}, to “${attempts[i].entry.model_name}”. Grades on either side of the dashed line may not compare.`;
  return [
    top,
    targets.length > 0 && card(
      "Grades, by trial",
      breaks.map((i) => note(changed(i), "warn")),
      h(".charts", targets.map((target) => chart(criterion(target), gradeCurve(target, attempts, breaks)))),
    ),
    card("Measurements, by trial", Object.keys(latest.references ?? {}).length > 0 && h("small", "Green is the experts' range."), measured),
    card("Latest trials", entriesTable(attempts.slice(-10).reverse().map(({ entry }) => entry))),
  ];
}

function cohortTable(task, standings) {
  const link = ({ participant }) => address("#/progress", { task, participant });
  const time = ({ time_s }) => (time_s == null ? "–" : clock(Math.round(time_s)));
  const columns = [
    ["Participant", (one) => [h("a", { href: link(one) }, one.participant), h("small", count(one.trials, "trial"))]],
    ["First grades", ({ first }) => gradePills(first.grades), "wide-only"],
    ["Latest grades", ({ latest }) => [gradePills(latest.grades), latest.model_changed && pill("Model changed", "warn")]],
    ["Time", ({ first, latest, trials }) => (trials > 1 ? `${time(first)} → ${time(latest)}` : time(latest)), "tight.wide-only"],
    ["Latest trial", ({ latest }) => day(latest.started_at), "wide-only"],
  ];
  return [
    standings.length ? table(columns, standings.slice(0, MOST_ROWS), link) : empty("There is nobody to show yet."),
    gradesKey(standings.map(({ latest }) => latest)),
    standings.length > MOST_ROWS && h("small", `The first ${MOST_ROWS} of ${count(standings.length, "person", "people")}. Search for the others, or download them all.`),
  ];
}

export async function progress({ query, go, site }) {
  if (query.participant) return participantView(query);
  const [choices, newest] = await Promise.all([get("choices"), get("recordings", { limit: 1 })]);
  const task = query.task ?? newest.entries[0]?.task ?? choices.task[0] ?? Object.keys(site.tasks)[0];
  const [standings, shortfall] = await Promise.all([get("cohort", { task }), shortfallCard(task)]);
  const rows = h(".stack", cohortTable(task, standings));
  const search = ({ target }) => fill(rows, cohortTable(task, standings.filter((one) => one.participant.toLowerCase().includes(target.value.toLowerCase()))));
  const tasks = [...new Set([...Object.keys(site.tasks), ...choices.task])];
  return [
    heading(h("h1", "Progress"), choice(tasks.map((name) => [name, words(name)]), task, (name) => go({ task: name }))),
    card(h(".row.fields.no-print", field("Find a participant", h("input", { type: "search", oninput: search })), download("CSV", address("/api/cohort.csv", { task }))), rows),
    shortfall,
  ];
}
