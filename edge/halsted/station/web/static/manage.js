// Models, the disk, the roster, erasure and accounts.
import { get, poll, post, upload } from "./api.js";
import { h, region } from "./dom.js";
import { bytes, count, number, percent, words } from "./format.js";
import { addPerson, askWho, describe, importButton } from "./roster.js";
import { ask, button, card, field, figure, filePicker, heading, item, meter, note, pill, select, toast } from "./widgets.js";

const tell = (title, ...content) => ask(title, content, "Done", { cancel: null });

async function erase(what, id, title, warning) {
  if (!(await ask(title, h("p", warning, " This cannot be undone."), "Erase", { danger: true }))) return false;
  await tell("Erased", h("p", (await post(`erase/${what}`, { id })).summary), h("small", "Collected copies go at the next halsted collect. Downloads and backups are not reached."));
  return true;
}

export const eraseRecording = ({ uid, recording }) =>
  erase("recording", uid, `Erase ${recording}?`, "Its video, samples, ratings and results are deleted.");

function modelItem({ summary, task, active_for: active, can_roll_back: canRollBack }, tasks, act) {
  const record = ([target, one]) => {
    const figure = one.balanced_accuracy == null ? `±${number(one.mae)}` : percent(one.balanced_accuracy);
    return `${target} ${figure}${one.beats_baseline ? "" : " (no better than guessing)"}`;
  };
  const regrade = (name) => async () => toast(`Grading ${count((await post("do/regrade", { task: name })).recordings, "earlier trial")}.`);
  const tools = (task ? [task] : tasks).map((name) =>
    active.includes(name)
      ? [button("Grade earlier trials", regrade(name)), canRollBack.includes(name) && button("Roll back", act("do/rollback", { task: name }))]
      : button(task ? "Activate" : `Activate for ${name}`, act("do/activate", { task: name, model: summary.id }), "primary"),
  );
  const name = h("span.row", summary.name, active.length > 0 && pill("Active", "good"), summary.simulated && pill("Simulated", "warn"));
  return item(name, `${words(task ?? "any task")} · on unseen people: ${Object.entries(summary.cards).map(record).join(", ")}`, tools);
}

function diskCard(disk) {
  return card(
    "Disk",
    meter(1 - disk.free_bytes / disk.total_bytes),
    h(".row.apart", figure(bytes(disk.free_bytes), `free of ${bytes(disk.total_bytes)}`), figure(bytes(disk.recordings_bytes), `in ${count(disk.recordings, "recording")}`), figure(bytes(disk.discarded_bytes), "discarded")),
    disk.unreadable.map((text) => note(text, "warn")),
    h("small", "To download or erase one recording, open it under ", h("a", { href: "#/results" }, "Results"), "."),
  );
}

function rosterCard(people, act, reload) {
  const eraseSomeone = async () => {
    const id = await askWho("Erase a participant", "Continue");
    if (id && (await erase("participant", id, `Erase ${id}?`, "Their recordings, ratings and results are deleted, and their id is taken out of shared cases."))) reload();
  };
  return card(
    heading(h("h2", `Roster: ${count(people.length, "person", "people")}`), importButton(reload), button("Add", () => addPerson().then(reload))),
    h("small", "A .csv or .xlsx file with the columns id, handedness and level."),
    people.length > 0 && h(".stack.long", people.map((person) => item(person.id, describe(person), button("Remove", act("roster/remove", { id: person.id }))))),
    h(".row", button("Erase a participant…", eraseSomeone, "danger")),
  );
}

function accountsCard(users, me, act, reload) {
  async function givePassword(account) {
    const { password } = await post("accounts", account);
    await tell(`The password of ${account.name}`, h("code.secret", password), h("p", "It is shown only this once."));
    reload();
  }
  const roles = [["operator", "Operator: records, and sees results"], ["rater", "Rater: only rates, blind"], ["admin", "Admin: everything"]];
  const add = async () => {
    const fields = [field("Name", h("input", { name: "name", required: true, autocapitalize: "none" })), field("Role", select(roles, null, { name: "role" }))];
    const account = await ask("Add an account", fields, "Add");
    if (account) await givePassword(account);
  };
  const sure = (title, action) => async () => (await ask(title, h("p", "They are logged out everywhere."), "Yes", { danger: true })) && action();
  const tools = (name) => [
    button("New password", sure(`Give ${name} a new password?`, () => givePassword({ name }))),
    button("Remove", sure(`Remove ${name}?`, act("accounts/remove", { name })), "danger"),
  ];
  return card(heading(h("h2", "Accounts"), button("Add account", add)), users.map(({ name, role }) => item(name, words(role), name === me ? pill("You") : tools(name))));
}

export async function manage({ site, signal, reload }) {
  const [disk, people, users] = await Promise.all([get("disk"), get("roster"), get("accounts")]);
  const act = (path, body) => () => post(path, body).then(reload);
  // Listing models waits for the scorer, which may be busy.
  const models = region(".stack", (all) => (all.length ? all.map((model) => modelItem(model, Object.keys(site.tasks), act)) : note("There is no model yet. Rate the videos, run halsted train on a workstation, and upload the file that it writes.")));
  post("do/models").then((answer) => models.update(answer.models), (error) => toast(error.message, "bad"));
  const activity = region(".stack", (problems, regrading) => [problems.map((text) => note(text, "bad")), regrading > 0 && note(`${count(regrading, "earlier trial")} still to grade.`)]);
  poll(signal, 1500, () => get("status").then((status) => activity.update(status.problems, status.regrading)));
  const uploadModel = filePicker("Upload a model", null, async (file) => {
    toast("Checking the model…");
    await upload("models", file).then(reload);
    toast("The model is uploaded. Activate it to grade with it.");
  });
  return [
    h("h1", "Manage"),
    card(heading(h("h2", "Models"), uploadModel), activity, models),
    h(".columns", rosterCard(people, act, reload), h(".stack", diskCard(disk), accountsCard(users, site.user.name, act, reload))),
  ];
}
