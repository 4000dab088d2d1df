// The pieces that every view is made of.
import { h } from "./dom.js";
import { words } from "./format.js";

const ICONS = {
  record: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 9a3 3 0 1 0 0 6 3 3 0 0 0 0-6",
  results: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
  progress: "M4 4v16h16M8 15l4-5 3 3 5-7",
  rate: "m12 3 2.8 5.8 6.2.9-4.5 4.4 1 6.3-5.5-3-5.5 3 1-6.3L3 9.7l6.2-.9z",
  manage: "M4 7h9M17 7h3M15 4v6M4 17h3M11 17h9M9 14v6",
  warn: "M12 4 2.5 20h19zM12 10v4M12 17v.2",
  info: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 11v5M12 8v.2",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
  print: "M7 9V4h10v5M7 17H4V9h16v8h-3M7 14h10v6H7z",
  battery: "M3 8h16v8H3zM22 11v2",
};

export const icon = (name) => h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));
export const card = (title, ...content) => h("section.card", typeof title === "string" ? h("h2", title) : title, content);
export const heading = (title, ...tools) => h(".row.apart", title, h(".row.no-print", tools));
export const note = (text, tone = "") => h(`p.note.${tone}`, icon(tone ? "warn" : "info"), h("span", text));
export const pill = (text, tone = "") => h(`span.pill.${tone}`, text);
export const empty = (...text) => h("p.empty", text);
export const field = (label, control) => h("label.field.grow", h("span", label), control);
export const group = (label, ...content) => h(".field", { role: "group", "aria-label": label }, h("span", label), content);
export const figure = (value, label) => h(".figure", h("b", value), h("small", label));
export const item = (title, detail, ...tools) => h(".item", h(".grow", h("b", title), h("small", detail)), h(".row", tools));
export const meter = (share) => h(".meter", h("i", { style: { width: `${100 * Math.min(1, share)}%` } }));
export const download = (text, href) => h("a.button", { href, download: true }, icon("download"), text);

/** The class that colours a level. A lab's own levels have none. */
export const levelClass = (label) => (/^(beginner|novice|intermediate|expert)$/.test(label) ? label : "");
export const level = (label, text = words(label)) => h(`span.pill.level.${levelClass(label)}`, { title: label }, text);

export function toast(text, tone = "") {
  const element = h(`p.${tone}`, text);
  document.querySelector("#toasts").replaceChildren(element);
  setTimeout(() => element.remove(), tone ? 8000 : 3000);
}

/** It cannot be pressed again until the action is over, and it shows why the action failed. */
export function button(text, action, style = "") {
  const element = h(`button.${style}`, { type: "button" }, text);
  element.addEventListener("click", async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      toast(error.message, "bad");
    } finally {
      element.ariaBusy = null;
    }
  });
  return element;
}

/** Buttons of which one is pressed. Options are [value, text]. */
export function choice(options, chosen, onChoose, style = "") {
  const buttons = options.map(([value, text]) => {
    const element = button(text, async () => {
      await onChoose(value);
      for (const other of buttons) other.ariaPressed = other === element;
    });
    element.ariaPressed = value === chosen;
    return element;
  });
  return h(`.choice.${style}`, buttons);
}

export function select(options, chosen, attributes = {}) {
  return h("select", attributes, options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
}

export function tick(text, checked, onChange) {
  return h("label.tick", h("input", { type: "checkbox", checked, onchange: (event) => onChange(event.target.checked) }), h("span", text));
}

export function filePicker(text, accept, onFile) {
  const input = h("input", { type: "file", accept, hidden: true });
  input.addEventListener("change", async () => {
    await onFile(input.files[0]).catch((error) => toast(error.message, "bad"));
    input.value = "";
  });
  return h("span", input, button([icon("upload"), text], () => input.click()));
}

/** Columns are [heading, cell(row), class]. A row { section } is a subheading. With `href(row)`, a touch on a row opens it. */
export function table(columns, rows, href) {
  const shown = columns.filter(Boolean);
  const cells = (row) => shown.map(([, cell, style = ""]) => h(`td.${style}`, [cell(row)]));
  function line(row) {
    if (row.section) return h("tr", h("th.section", { colspan: shown.length }, row.section));
    return href ? h("tr.opens", { onclick: () => location.assign(href(row)) }, cells(row)) : h("tr", cells(row));
  }
  const head = h("tr", shown.map(([title, , style = ""]) => h(`th.${style.replace("tight", "")}`, title)));
  return h(".scroll", h("table", h("thead", head), h("tbody", rows.map(line))));
}

/** Gives the dialog's fields by name, or null if it is cancelled. */
export function ask(title, content, confirm, { danger = false, cancel = "Cancel" } = {}) {
  const buttons = h(".row", cancel && button(cancel, () => dialog.close()), h(`button.primary.${danger ? "danger" : ""}`, { value: "yes" }, confirm));
  const form = h("form", { method: "dialog" }, h("h2", title), content, buttons);
  const dialog = document.body.appendChild(h("dialog", form));
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      resolve(dialog.returnValue ? Object.fromEntries(new FormData(form)) : null);
      dialog.remove();
    }),
  );
}
