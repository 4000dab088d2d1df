// A recording's result. The page and the report both show this, so it fetches nothing itself.
import { BRAND } from "./charts.js";
import { fill, h } from "./dom.js";
import { clock, count, day, hour, number, words } from "./format.js";
import { graphKey, searchGraph } from "./graph.js";
import { KINDS, marksEditor, marksOf } from "./marks.js";
import { timeline } from "./timeline.js";
import { dataCard, feedbackCard, gradesCard, measurementsCard } from "./verdict.js";
import { button, card, choice, empty, heading, icon, note, pill } from "./widgets.js";

export function title(entry, participant, ...tools) {
  const facts = [words(entry.task), entry.started_at && `${day(entry.started_at)}, ${hour(entry.started_at)}${entry.clock_trusted ? "" : " (clock unchecked)"}`, entry.station];
  const name = h(".row", h("h1", participant ?? entry.recording), entry.simulated && pill("Simulated", "warn"));
  return heading(h("", name, h("p.soft", facts.filter(Boolean).join(" · "))), tools);
}

function player(detail, result, { videoAddress, saveMarks }) {
  const columns = detail.surgeons.find(({ name }) => name === result.participant)?.strokes ?? { start_s: [] };
  const strokes = columns.start_s.map((_, i) => Object.fromEntries(Object.keys(columns).map((key) => [key, columns[key][i]])));
  const moments = result.moments ?? [];
  const video = detail.cameras.length ? h("video.screen", { src: videoAddress(detail.cameras[0]), controls: true, playsinline: true, preload: "metadata" }) : null;
  const lanes = [
    { name: "Flagged", spans: moments.map(({ start_s, end_s }) => ({ start_s, end_s })), colour: "#e9a23b" },
    { name: "Strokes", spans: strokes, colour: BRAND },
    ...Object.entries(KINDS).map(([kind, name]) => ({ name, spans: marksOf(detail, kind) })),
  ];
  const graph = searchGraph((i) => time.seek(strokes[i].start_s)).draw(strokes);
  const caption = h("small.no-print", "Touch a stroke to go to it.");
  let current;
  const time = timeline(detail, lanes, video, (seconds) => {
    // A video's clock is rounded, so it may stop just short of the stroke that was sought.
    const stroke = strokes.findLast((one) => one.start_s <= seconds + 0.01 && seconds <= one.end_s);
    if (stroke === current) return;
    graph.draw(strokes, (current = stroke));
    if (stroke) caption.textContent = `Stroke ${strokes.indexOf(stroke) + 1}, at ${clock(stroke.start_s)}: ${number(stroke.height_mm)} mm high.`;
  });
  const cameras = detail.cameras.length > 1 && choice(detail.cameras.map((name) => [name, words(name)]), detail.cameras[0], (name) => {
    const seconds = time.now();
    video.src = videoAddress(name);
    time.seek(seconds);
  });
  const screen = video && h(".stack.no-print", video, cameras);
  const editor = h(".stack.editor");
  const toggleEditor = () => fill(editor, !editor.firstChild && marksEditor(detail, time.now, saveMarks)).scrollIntoView({ block: "nearest" });
  const correct = saveMarks && button("Correct marks", toggleEditor);
  const flagged = moments.map((moment) => h(".item", button(clock(moment.start_s), () => time.seek(moment.start_s)), h("span.grow", moment.text)));
  const search = strokes.length > 0 && h("figure.field", h("h3", `Search graph: ${count(strokes.length, "stroke")}`), graph, graphKey("Higher strokes are larger."), caption);
  const panes = [screen, search, time].filter(Boolean);
  return card(heading(h("h2", "Timeline"), correct), panes.length > 1 ? h(".columns.player", panes.splice(0, 2)) : null, panes, flagged, editor);
}

/** `detail` is a promise. Options: videoAddress(camera), and on the page participant, tools, footer, saveMarks. */
export function resultView({ entry, parts }, detail, options) {
  const view = h(".stack");
  function show({ result, earlier }) {
    const slot = h(".stack", card("Timeline", empty("Loading…")));
    detail.then((loaded) => fill(slot, player(loaded, result, options))).catch((error) => fill(slot, note(error.message, "bad")));
    const surgeons = parts.map((part) => [part.result, part.result.participant ?? "Unnamed"]);
    fill(
      view,
      title(entry, result.participant, button([icon("print"), "Print"], () => print()), options.tools?.(result)),
      parts.length > 1 && choice(surgeons, result, (chosen) => show(parts.find((part) => part.result === chosen))),
      gradesCard(result),
      feedbackCard(result),
      slot,
      measurementsCard(result, earlier),
      dataCard(result),
      options.footer,
    );
  }
  show(parts.find((part) => part.result.participant === options.participant) ?? parts[0]);
  return view;
}
