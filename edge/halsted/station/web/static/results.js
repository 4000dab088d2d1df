// The list of recordings.
import { address, get, poll } from "./api.js";
import { h, region } from "./dom.js";
import { clock, count, criterion, day, hour, words } from "./format.js";
import { button, card, empty, field, level, note, pill, select, table } from "./widgets.js";

const PAGE = 50;

export const resultAddress = ({ uid, participant }) => address("#/result", { uid, participant });

export function gradePills(grades) {
  const pills = Object.entries(grades).map(([target, label]) =>
    Object.assign(level(label, `${target} ${/^\d/.test(label) ? label : words(label).slice(0, 3)}`), { title: `${criterion(target)}: ${label}` }),
  );
  return pills.length ? h(".row", pills) : h("span.soft", "No grade");
}

/** Spells the pills' codes out, since a tablet shows no tooltips. */
export function gradesKey(entries) {
  const codes = [...new Set(entries.flatMap(({ grades }) => Object.keys(grades)))].filter((code) => criterion(code) !== words(code));
  return codes.length > 0 && h("small", codes.map((code) => `${code}: ${criterion(code).toLowerCase()}`).join(" · "));
}

export const entriesTable = (entries) => [
  table(
    [
      ["Participant", (entry) => [h("a", { href: resultAddress(entry) }, entry.participant ?? entry.recording), h("small", words(entry.task))]],
      ["When", (entry) => [day(entry.started_at), h("small", hour(entry.started_at))], "tight"],
      ["Station", (entry) => entry.station, "wide-only"],
      ["Length", (entry) => (entry.duration_s ? clock(Math.round(entry.duration_s)) : "–"), "wide-only"],
      ["Grades", (entry) => (entry.discarded ? pill("Discarded") : entry.revision ? gradePills(entry.grades) : pill("Not scored yet"))],
      ["Ratings", (entry) => entry.raters || "–", "wide-only"],
    ],
    entries,
    resultAddress,
  ),
  gradesKey(entries),
];

export async function results({ query, signal, go }) {
  const offset = Number(query.offset ?? 0);
  const list = region(".stack", ({ entries, total, indexing }) => [
    indexing && note("Still reading the recordings. The list will grow."),
    entries.length ? entriesTable(entries) : empty("There are no such recordings yet."),
    total > 0 && h(
      ".row.apart",
      h("small", total > PAGE ? `${offset + 1} to ${offset + entries.length} of ${count(total, "recording")}` : count(total, "recording")),
      h(".row", offset > 0 && button("Newer", () => go({ ...query, offset: offset - PAGE })), offset + PAGE < total && button("Older", () => go({ ...query, offset: offset + PAGE }))),
    ),
  ]);
  const load = async () => list.update(await get("recordings", query));
  const [choices] = await Promise.all([get("choices"), load()]);
  poll(signal, 3000, load, { wait: true });

  const filter = (key, name, options) => field(name, select(options, query[key], { onchange: (event) => go({ ...query, offset: null, [key]: event.target.value }) }));
  const any = (values, text = String) => [["", "All"], ...values.map((value) => [value, text(value)])];
  return [
    h("h1", "Results"),
    card(
      h(
        ".row",
        filter("participant", "Participant", any(choices.participant)),
        filter("task", "Task", any(choices.task, words)),
        choices.station.length > 1 && filter("station", "Station", any(choices.station)),
        filter("discarded", "Show", [["", "Kept"], ["true", "Discarded"]]),
      ),
      list,
    ),
  ];
}
