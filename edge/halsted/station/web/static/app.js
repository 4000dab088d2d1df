// The shell: it shows the view that the address names, of those that this role may see.
import { address, get, poll, post } from "./api.js";
import { fill, h, region } from "./dom.js";
import { words } from "./format.js";
import { manage } from "./manage.js";
import { progress } from "./progress.js";
import { rate } from "./rate.js";
import { record } from "./record.js";
import { result } from "./result.js";
import { results } from "./results.js";
import { ask, button, field, icon, note, toast } from "./widgets.js";

const site = await get("site");
const { role } = site.user;
const operates = role !== "rater";
const tabs = {
  ...(operates && site.station && { record }),
  ...(operates && { results, progress }),
  ...(role !== "operator" && { rate }),
  ...(role === "admin" && site.station && { manage }),
};
const views = { ...tabs, ...(operates && { result }) };
const main = document.querySelector("main");
let leaving = new AbortController();

/** A view is an async function that returns its elements. Its signal aborts when it is left. */
async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, search] = location.hash.slice(2).split("?");
  const name = Object.hasOwn(views, path) ? path : Object.keys(tabs)[0];
  const query = Object.fromEntries(new URLSearchParams(search));
  const go = (next) => location.assign(address(`#/${name}`, next));
  const tab = (one) => h("a", { href: `#/${one}`, "aria-current": one.startsWith(name) && "page" }, icon(one), words(one));
  fill(document.querySelector("nav"), Object.keys(tabs).map(tab));
  document.title = `${words(name)} · ${site.station ?? "Halsted"}`;
  const content = await views[name]({ site, query, signal, go, reload: show }).catch((error) => note(error.message, "bad"));
  if (!signal.aborted) fill(main, content);
}

async function account() {
  const password = (name, autocomplete) => h("input", { name, type: "password", autocomplete, required: true });
  const logOut = button("Log out", async () => (await post("logout"), location.assign("/login")));
  const fields = [logOut, field("Your password", password("old", "current-password")), field("A new password, of 10 characters or more", password("new", "new-password"))];
  const change = await ask(`${site.user.name} (${role})`, fields, "Change password");
  if (change) await post("password", change).then(() => toast("Your password is changed."));
}

const onAir = region("span", (state) => state === "recording" && h("a.pill.live", { href: "#/record" }, "● Recording"));
fill(document.querySelector(".end"), onAir, button(site.user.name, account));
if (tabs.record) poll(new AbortController().signal, 2000, async () => onAir.update((await get("status")).state));
addEventListener("hashchange", () => show().then(() => scrollTo(0, 0)));
show();
