// Sets a trial up, and follows it. All that is shown of a recording comes from the station, so a reload or a
// second tablet shows the same.
import { get, poll, post } from "./api.js";
import { countdown } from "./countdown.js";
import { fill, h, region } from "./dom.js";
import { clock, duration, words } from "./format.js";
import { resultAddress } from "./results.js";
import { participantPicker } from "./roster.js";
import { sensorsCard } from "./sensors.js";
import { figures, theatre } from "./theatre.js";
import { ask, button, card, choice, group, heading, meter, note, pill, tick, toast } from "./widgets.js";

const NO_CONSENT = "No video without the patient's consent";
const next = { task: localStorage.getItem("task"), participant: null }; // kept from one trial to the next
let abandoned; // the trial that was redone or discarded, whose result nobody wants to see
let isRedoing = false; // the station is idle for a moment between the two trials

const canRecord = ({ status }) => ["ok", "low"].includes(status.disk.state);

async function setup(task, rig, { site, signal, reload }) {
  let isPlaced = false, consent = false, hasDisk = true;
  const wake = () => post("do/wake").catch(console.warn);
  const start = button("Start", async () => {
    if (!task.is_operation && !(await countdown())) return;
    start.textContent = "Starting…";
    await post("do/start", { task: task.name, participant: next.participant, consent }).finally(() => (start.textContent = "Start"));
  }, "primary.huge");
  const hint = h("small.centre");
  const ticks = h(".stack");
  function check() {
    start.disabled = !(next.participant && isPlaced && hasDisk);
    const limit = task.time_limit_s ? `It stops by itself after ${duration(task.time_limit_s)}.` : "";
    hint.textContent = !hasDisk ? "The disk cannot take a recording." : !next.participant ? "Pick a participant." : isPlaced ? limit : "Confirm where the sensors sit.";
  }
  const films = rig.sensors.some(({ kind }) => kind === "video");
  const picker = await participantPicker(next.participant, (id) => {
    // Neither tick carries over to another person.
    [next.participant, isPlaced, consent] = [id, false, false];
    fill(
      ticks,
      tick(h("b", "Each sensor sits as described"), false, (checked) => ((isPlaced = checked), check(), wake())),
      task.is_operation && films && tick(h("b", "The patient has consented to video of this case"), false, (checked) => (consent = checked)),
    );
    check();
    wake();
  });
  const pickTask = (name) => (localStorage.setItem("task", (next.task = name)), reload());
  const places = rig.sensors.filter(({ kind, device }) => device && kind !== "video").map(({ role, source, placement }) => h("li", h("b", `${words(role)} (${source}). `), placement));
  const sensors = sensorsCard(rig, () => ({ task: task.name, consent, why: task.is_operation && !consent ? NO_CONSENT : null }), signal);
  const form = card(
    null,
    group("Task", choice(Object.keys(site.tasks).map((name) => [name, words(name)]), task.name, pickTask)),
    group(task.is_operation ? "First surgeon" : "Participant", picker),
    rig.problem ? note(rig.problem, "bad") : [group("Sensors", h("ul", places), ticks), start, hint],
  );
  function update(glance) {
    if (hasDisk !== canRecord(glance)) (hasDisk = !hasDisk), check();
    sensors.update(glance);
  }
  return { content: h(".columns", form, sensors), update };
}

function running(task, rig, status, { signal }) {
  const { uid, participant, limit_s: limitS } = status;
  const countsDown = limitS && !task.is_operation;
  let video = status.video;
  const abandon = (action) => ((abandoned = uid), action());
  const stop = async () => {
    if (!task.is_operation || (await ask("End this case?", h("p", "It is closed and scored, and cannot be continued."), "End case", { danger: true }))) await post("do/stop");
  };
  const redo = async () => {
    isRedoing = await countdown();
    if (isRedoing) await abandon(() => post("do/redo", { recording: uid })).finally(() => (isRedoing = false));
  };
  const discard = () => abandon(() => post("do/stop").then(() => post("do/discard", { recording: uid })).then(() => toast("The trial is discarded.")));
  const time = region(".stack", (seconds) => [
    h("p.clock", { role: "timer" }, clock(countsDown ? limitS - seconds : seconds)),
    countsDown && [meter(seconds / limitS), h("small.centre", `left of ${clock(limitS)}`)],
  ]);
  const pause = region(".choice", (state) => state !== "stopped" && button(state === "paused" ? "Resume video" : "Pause video", () => post("do/video", { paused: state !== "paused" })));
  const stopButton = button("Stop", stop, "primary.danger.huge");
  const redoButton = button("Redo", redo);
  const control = task.is_operation
    ? card(h(".case", time, video !== "off" && pause, stopButton), status.resumed && note("The station restarted during this case, and carried on."))
    : card(heading(h("h1", participant), pill(words(task.name))), time, stopButton, h(".choice", redoButton, button("Discard", discard, "danger")));
  const why = () => ({ paused: "Video is paused", stopped: "Video has stopped: the disk is full", off: NO_CONSENT })[video];
  const sensors = sensorsCard({ ...rig, sensors: rig.sensors.filter(({ kind }) => kind !== "video" || video !== "off") }, () => ({ task: task.name, why: why() }), signal);
  const extra = task.is_operation && theatre(status);
  const soFar = region(".tiles", ({ time_s: _, ...measurements }) => {
    const first = Object.values(measurements).slice(0, 6);
    return first.length ? figures(first) : h("p.soft", "Measurements appear in a few seconds.");
  });
  function update(glance) {
    time.update(Math.floor(glance.elapsed_s));
    redoButton.disabled = !canRecord(glance);
    pause.update((video = glance.status.video));
    sensors.update(glance);
    if (extra) extra.update(glance);
    else soFar.update(glance.live?.measurements ?? {});
  }
  const left = h(".stack", control, extra ? extra.left : card("So far", soFar));
  return { content: h(".columns", left, h(".stack", extra.right, sensors)), update };
}

/** The latest one recorded, or else the first that the station has sensors for. */
async function likeliestTask(tasks) {
  const latest = (await get("recordings", { limit: 1 })).entries[0]?.task;
  const fits = (task) => post("do/sensors", { task: task.name }).then(({ sensors }) => sensors[0].device, () => false);
  const all = Object.values(tasks), fitting = await Promise.all(all.map(fits));
  return tasks[latest] ?? all.find((_, i) => fitting[i]) ?? all[0];
}

export async function record(context) {
  const { site, signal, reload } = context;
  const first = await get("glance");
  const { status } = first;
  const task = site.tasks[status.task ?? next.task] ?? (await likeliestTask(site.tasks));
  const askRig = () => post("do/sensors", { task: task.name });
  const rig = await askRig().catch((error) => ({ sensors: [], spares: [], problem: error.message }));
  const { content, update } = status.uid ? running(task, rig, status, context) : await setup(task, rig, context);
  const alerts = region(".stack.alerts", (problems, warnings, isReady) => [
    problems.map((text) => note(text, "bad")),
    warnings.filter((text) => !problems.includes(text)).map((text) => note(text, "warn")),
    !isReady && !status.uid && note("The station is still getting ready."),
  ]);
  function follow(glance) {
    alerts.update(glance.status.problems, glance.live?.warnings ?? [], glance.status.ready);
    update(glance);
  }
  follow(first);
  poll(signal, 250, async () => {
    const glance = await get("glance", {}, { signal });
    if (glance.status.uid === status.uid) follow(glance);
    else if (isRedoing) return;
    else if (glance.status.uid || abandoned === status.uid) await reload();
    else if (!signal.aborted) location.assign(resultAddress({ uid: status.uid }));
  });
  // Any tablet may swap a sensor.
  poll(signal, 1500, async () => JSON.stringify(await askRig()) !== JSON.stringify(rig) && !signal.aborted && reload(), { wait: true });
  return [content, alerts];
}
