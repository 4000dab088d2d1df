// A result on the page: waits for it, and adds what can be done with the recording.
import { address, get, poll, post } from "./api.js";
import { countdown } from "./countdown.js";
import { fill, h } from "./dom.js";
import { eraseRecording } from "./manage.js";
import { resultView, title } from "./result-view.js";
import { askWho } from "./roster.js";
import { button, card, download, empty, note } from "./widgets.js";

function actions({ entry }, participant, { site, go, reload }) {
  const recording = entry.uid;
  const act = (verb, body = {}) => post(`do/${verb}`, { recording, ...body });
  const reassign = async () => {
    const id = await askWho("Whose trial is this?", "Reassign");
    if (id) await act("reassign", { participant: id, previous: participant }).then(() => go({ uid: recording, participant: id, after: entry.revision }));
  };
  const redo = async () => (await countdown()) && act("redo").then(() => location.assign("#/record"));
  if (entry.discarded) return button("Restore", () => act("restore").then(reload));
  return [
    button("Discard", () => act("discard").then(reload), "danger"),
    button("Reassign", reassign),
    site.tasks[entry.task]?.is_operation === false && button("Redo", redo),
    h("a.button.primary", { href: "#/record" }, "Next trial"),
  ];
}

function adminTools(entry, site) {
  const erase = async () => (await eraseRecording(entry)) && location.assign("#/results");
  const zip = `/api/recordings/${encodeURIComponent(entry.uid)}/zip`;
  return site.user.role === "admin" && h(".row.no-print", download("Download the recording", zip), site.station && button("Erase", erase, "danger"));
}

/** A video element hides the station's reason, such as a full disk. */
async function sayWhyUnplayable(video) {
  const response = await fetch(video.src, { headers: { Range: "bytes=0-0" } });
  video.after(note(response.ok ? "This browser cannot play this video." : (await response.json()).error, "bad"));
}

export async function result(context) {
  const { site, query, signal, go } = context;
  const path = `recordings/${encodeURIComponent(query.uid)}`;
  const view = h(".stack");
  view.addEventListener("error", ({ target }) => sayWhyUnplayable(target), { capture: true, once: true });
  let shown, isSettled = false;

  async function load() {
    const recording = await get(path);
    const { entry, parts } = recording;
    const isScored = parts.length > 0 && parts[0].result.revision > Number(query.after ?? 0);
    isSettled = isScored || entry.discarded;
    if (!isScored) {
      const why = entry.discarded ? "It is discarded, so it is in no list and no model learns from it." : site.station ? "Waiting for its result…" : "It has not been scored. Run halsted score on it.";
      if (why !== shown) fill(view, title(entry, entry.participant, site.station && actions(recording, entry.participant, context)), card(null, empty((shown = why))), adminTools(entry, site));
      return;
    }
    const saveMarks = async (marks) => {
      await post("do/rescore", { recording: entry.uid, marks });
      go({ ...query, after: parts[0].result.revision });
    };
    const tools = ({ participant, task }) => [
      participant && task && h("a.button", { href: address("#/progress", { task, participant }) }, "Progress"),
      site.station && actions(recording, participant, context),
    ];
    fill(view, resultView(recording, get(`${path}/detail`), {
      participant: query.participant,
      videoAddress: (camera) => address(`/api/${path}/video`, { camera }),
      saveMarks: site.station && saveMarks,
      tools,
      footer: adminTools(entry, site),
    }));
  }

  // A trial that has just stopped may not be listed for a moment.
  await load().catch((error) => fill(view, note(error.message, "warn")));
  poll(signal, 400, async () => isSettled || load(), { wait: true });
  return view;
}
