// Corrects a recording's marks, one kind at a time.
import { fill, h } from "./dom.js";
import { button, choice, empty, field, select } from "./widgets.js";

export const KINDS = {
  surgeon: "Surgeon", in_use: "In use", side: "Side", tip: "Tip", pivot: "Pivot", registration: "Nose circle", shake: "Shake",
};
const VALUES = { side: ["left", "right"], tip: ["1", "2"], pivot: ["1", "2"] };

/** As they were used: detection fills in where nobody marked. */
export function marksOf({ marks, detected }, kind) {
  const ofKind = (list) => list.filter((mark) => mark.kind === kind);
  return ofKind(detected).length ? ofKind(detected) : ofKind(marks);
}

export function marksEditor(detail, now, save) {
  const kinds = Object.keys(KINDS).filter((kind) => (kind === "shake") !== detail.is_operation);
  const drafts = Object.fromEntries(kinds.map((kind) => [kind, structuredClone(marksOf(detail, kind))]));
  const changed = new Set(); // the other kinds stay with detection
  const body = h(".stack");

  function show(kind) {
    const marks = drafts[kind];
    const edit = (change) => (change(), changed.add(kind));
    const redraw = (change) => (edit(change), show(kind));
    const time = (mark, key, name) => {
      const onchange = ({ target }) => edit(() => (mark[key] = target.valueAsNumber));
      const input = h("input", { type: "number", step: "any", value: mark[key].toFixed(2), onchange });
      return h(".row.fields", field(name, input), button("Playhead", () => redraw(() => (mark[key] = now()))));
    };
    const value = (mark) => {
      const onchange = ({ target }) => edit(() => (mark.value = target.value.trim()));
      if (VALUES[kind]) return field(KINDS[kind], select(VALUES[kind].map((one) => [one, one]), mark.value, { onchange }));
      return kind === "surgeon" && field(KINDS[kind], h("input", { value: mark.value, onchange }));
    };
    const remove = (mark) => button("Remove", () => redraw(() => marks.splice(marks.indexOf(mark), 1)), "danger");
    const row = (mark) => h(".item.mark", value(mark), time(mark, "start_s", "From, s"), time(mark, "end_s", "To, s"), remove(mark));
    const another = () => ({ kind, start_s: now(), end_s: Math.min(detail.duration_s, now() + 10), value: VALUES[kind]?.[0] ?? "" });
    fill(
      body,
      marks.length ? marks.map(row) : empty("There is no such mark."),
      h(".row.apart", button("Add one at the playhead", () => redraw(() => marks.push(another()))), button("Save and score again", submit, "primary")),
    );
  }

  function submit() {
    const edited = [...changed].flatMap((kind) => drafts[kind]);
    if (!edited.every((mark) => mark.start_s <= mark.end_s)) throw new Error("Each mark needs a start, and an end after it.");
    return save([...detail.marks.filter((mark) => !changed.has(mark.kind)), ...edited]);
  }

  show(kinds[0]);
  return h(".stack.no-print", kinds.length > 1 && choice(kinds.map((kind) => [kind, KINDS[kind]]), kinds[0], show), body);
}
