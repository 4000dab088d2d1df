// The cameras and sensors of a task, live.
import { address, poll, post } from "./api.js";
import { liveTrace } from "./charts.js";
import { h, region } from "./dom.js";
import { words } from "./format.js";
import { ask, button, card, field, icon, note, pill, select, toast } from "./widgets.js";

const STATES = { streaming: ["Ready", "good"], standby: ["Asleep"], connecting: ["Connecting", "warn"], silent: ["Silent", "bad"], absent: ["Not found", "bad"] };
const NOT_FILMING = { paused: ["Paused", "warn"], stopped: ["Stopped", "bad"] };
const LOW_BATTERY_PERCENT = 20;
const LEAST_SPAN = { g: 0.3, mm: 20 }; // so that noise does not look like motion

/** `filming()` gives { task, consent }, and `why` there is no picture when there is none to be had. */
function preview(camera, filming, signal) {
  const picture = h("canvas.screen.small", { role: "img", "aria-label": `Live picture of ${camera}`, hidden: true });
  const blank = h("p.screen.small", "Waiting for the camera…");
  poll(signal, 200, async () => {
    const { why, ...query } = filming();
    const response = why ? null : await fetch(address("/api/preview", { camera, ...query }));
    const bitmap = response?.status === 200 && (await createImageBitmap(await response.blob()));
    if (bitmap) Object.assign(picture, { width: bitmap.width, height: bitmap.height }).getContext("2d").drawImage(bitmap, 0, 0);
    if (bitmap) bitmap.close();
    [picture.hidden, blank.hidden, blank.textContent] = [!bitmap, Boolean(bitmap), why ?? "Waiting for the camera…"];
  });
  return [picture, blank];
}

async function swap(device, others) {
  const spare = select(others.map((name) => [name, name]), null, { name: "spare" });
  const answer = await ask(`Replace ${device}`, [h("p", "The two sensors exchange places, in every task, until they are swapped again."), field("With", spare)], "Swap");
  if (answer) await post("do/swap", { device, spare: answer.spare });
}

function sensorRow({ role, kind, source, device }, others, filming, signal) {
  const signs = region(".row", (state, battery, video) => [
    battery != null && pill([icon("battery"), `${battery}%`], battery <= LOW_BATTERY_PERCENT ? "bad" : ""),
    pill(...(NOT_FILMING[video] ?? STATES[state])),
  ]);
  const troubles = region(".stack", (texts) => texts.map((text) => note(text, "warn")));
  const trace = kind !== "video" && liveTrace(words(role));
  const identify = async () => (await post("do/identify", { device }), toast(`${device} is flashing white.`));
  const tools = kind === "accel" && h(".row", button("Flash", identify), others.length > 0 && button("Swap", () => swap(device, others)));
  const row = h(
    ".sensor",
    h(".row.apart", h("span.grow", h("b", words(role)), " ", role !== source && h("small", source)), signs),
    trace ? h(".row", h(".grow", trace), tools) : preview(device, filming, signal),
    troubles,
  );
  row.update = ({ status, traces }) => {
    const health = status.devices[device];
    const unplugged = kind === "pose" && health.state === "streaming";
    signs.update(health.sensors[source] ?? (unplugged ? "absent" : health.state), health.battery_percent, kind === "video" && status.video);
    troubles.update(status.state === "idle" ? [health.problem, ...health.warnings].filter(Boolean) : []);
    if (trace) trace.draw(traces[source] ?? { time_s: [], xyz: [] }, LEAST_SPAN[traces[source]?.unit] ?? 1);
  };
  return row;
}

/** The card has `update(glance)`. */
export function sensorsCard({ sensors, spares }, filming, signal) {
  const present = sensors.filter(({ device }) => device).sort((a, b) => (b.kind === "video") - (a.kind === "video"));
  const worn = present.filter(({ kind }) => kind === "accel").map(({ device }) => device);
  const rows = present.map((sensor) => sensorRow(sensor, [...spares, ...worn.filter((name) => name !== sensor.device)], filming, signal));
  const element = card(null, rows, spares.length > 0 && h("small", `Spare: ${spares.join(", ")}`));
  return Object.assign(element, { update: (glance) => rows.forEach((row) => row.update(glance)) });
}
