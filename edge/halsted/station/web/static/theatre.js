// What an operation adds to the recording view: calibration, marks and the growing search graph.
import { post } from "./api.js";
import { h, region } from "./dom.js";
import { quantity } from "./format.js";
import { graphKey, searchGraph } from "./graph.js";
import { askWho } from "./roster.js";
import { button, card, choice, figure, group, heading, meter, pill } from "./widgets.js";

const STEPS = {
  tip1: ["Tip 1", "Rest one tip in the dimple, and swing the handle round it."],
  tip2: ["Tip 2", "Turn the tool round, and pivot the other tip."],
  nose: ["Nose", "Trace the outline of the nose with a tip, all the way round."],
};

export const figures = (measurements) => Object.values(measurements).map((one) => figure(quantity(one), one.name));

function calibration() {
  const calibrate = (steps) => () => post("do/calibrate", { steps });
  const controls = region(".stack", (left, isReady) => {
    if (!left.length) {
      const all = calibrate(Object.keys(STEPS));
      if (isReady) return heading(pill("Calibrated", "good"), button("Calibrate again", all), button("Nose only", calibrate(["nose"])));
      return [h("p", "Nothing can be measured until the tool and the nose are calibrated."), h(".choice.large", button("Calibrate", all, "primary"))];
    }
    const steps = Object.entries(STEPS).map(([step, [name]]) => pill(name, step === left[0] ? "warn" : left.includes(step) ? "" : "good"));
    return [
      heading(h("h2", "Calibration"), steps),
      h("p.advice", STEPS[left[0]][1]),
    ];
  });
  const advice = region(".stack", (guidance) => guidance && [meter(guidance.share), h("p", guidance.advice), h("small", "The tracker beeps twice after a step, and three times after the last.")]);
  const exits = region(".stack", (left) => left.length > 0 && h(".choice", left.length > 1 && button("Skip this step", calibrate(left.slice(1))), button("Cancel", calibrate([]))));
  const element = card(null, controls, advice, exits);
  element.update = ({ status, live, is_calibrated: isCalibrated }) => {
    controls.update(status.calibrating, isCalibrated);
    exits.update(status.calibrating);
    advice.update(status.calibrating[0] && live?.guidance?.step === status.calibrating[0] ? live.guidance : null);
  };
  return element;
}

function marks(status) {
  const mark = (kind) => (value) => post("do/mark", { kind, value });
  const surgeons = new Set([status.participant]);
  const handOver = async () => {
    const id = await askWho("Who is operating now?", "Hand over");
    if (id) await mark("surgeon")(id);
  };
  const element = region("section.card", (open, names) => {
    const team = choice(names.map((name) => [name, name]), open.surgeon ?? status.participant, mark("surgeon"), "large");
    team.append(button("Someone else…", handOver));
    const row = (name, kind, options) => group(name, choice(options, open[kind] ?? null, mark(kind), "large"));
    return [
      group("Operating now", team),
      row("Patient's side", "side", [["left", "Left"], ["right", "Right"], [null, "Detect"]]),
      row("Tip", "tip", [["1", "Tip 1"], ["2", "Tip 2"], [null, "Detect"]]),
      row("Tool. Once you mark its use, only marked spans count", "in_use", [["", "In use"], [null, "Not marked"]]),
    ];
  });
  return { element, update: (now) => element.update(now.marks, [...surgeons.add(now.marks.surgeon ?? now.participant)]) };
}

/** Gives the cards for either column, and `update(glance)`. */
export function theatre(status) {
  const [guide, buttons, graph] = [calibration(), marks(status), searchGraph().draw([])];
  const counts = region(".tiles", figures);
  let drawn;
  function update(glance) {
    guide.update(glance);
    buttons.update(glance.status);
    counts.update(glance.live?.measurements ?? {});
    const starts = glance.live?.graph_mm ?? [];
    if (String(starts) !== drawn) graph.draw(starts.map(([x_mm, y_mm]) => ({ x_mm, y_mm })));
    drawn = String(starts);
  }
  return { left: [guide, buttons.element], right: card("Search graph", counts, graph, graphKey()), update };
}
