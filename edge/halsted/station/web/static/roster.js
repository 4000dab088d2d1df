// Picks a participant from the roster, and adds to it.
import { get, post, upload } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { ask, button, choice, field, filePicker, select, toast } from "./widgets.js";

const MOST_SHOWN = 60;

export const importButton = (onDone) =>
  filePicker("Import roster", ".csv,.xlsx", async (file) => {
    toast(`Imported ${count((await upload("roster/import", file)).people, "person", "people")}.`);
    await onDone();
  });

/** Gives their id, or nothing if it is cancelled. */
export async function addPerson(id = "") {
  const person = await ask(
    "Add a participant",
    [
      field("Study id, not a name", h("input", { name: "id", value: id, required: true, maxlength: 64, autocapitalize: "none" })),
      field("Working hand", select([["right", "Right"], ["left", "Left"]], null, { name: "hand" })),
      field("Level, such as PGY-2", h("input", { name: "level", maxlength: 64 })),
    ],
    "Add",
  );
  if (person) await post("roster", { ...person, id: person.id.trim() });
  return person?.id.trim();
}

export const describe = ({ hand, level }) => [`${hand}-handed`, level].filter(Boolean).join(", ");

/** Asks for an id, and suggests those on the roster. */
export async function askWho(title, confirm) {
  const options = (await get("roster")).map(({ id }) => h("option", { value: id }));
  const input = h("input", { name: "id", list: "roster", required: true, maxlength: 64, autocomplete: "off", autocapitalize: "none" });
  return (await ask(title, [field("Participant", input), h("datalist", { id: "roster" }, options)], confirm))?.id.trim();
}

export async function participantPicker(chosen, onChoose) {
  let people = await get("roster");
  const search = h("input", { type: "search", placeholder: "Find an id", "aria-label": "Find an id", oninput: () => show() });
  const list = h(".people");
  const about = h("small");

  function choose(id) {
    const person = people.find((one) => one.id === id);
    chosen = person?.id;
    about.textContent = person ? `${person.id}: ${describe(person)}` : "";
    onChoose(chosen);
  }
  function show() {
    const found = people.filter(({ id }) => id.toLowerCase().includes(search.value.trim().toLowerCase())).slice(0, MOST_SHOWN);
    const none = people.length ? "Nobody has such an id." : "The roster is empty. Add someone, or import a spreadsheet with the columns id, handedness and level.";
    fill(list, found.length ? choice(found.map(({ id }) => [id, id]), chosen, choose) : [h("p.soft", none), !people.length && importButton(reload)]);
  }
  async function reload(id) {
    people = await get("roster");
    choose(id ?? chosen);
    show();
  }
  choose(chosen);
  show();
  return [h(".row", h(".grow", search), button("Add", async () => reload(await addPerson(search.value)))), list, about];
}
