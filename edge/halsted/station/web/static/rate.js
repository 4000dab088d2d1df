// Rating, blind: the server says nothing of who is in a video, or how the model graded it.
import { get, post } from "./api.js";
import { h } from "./dom.js";
import { anchors, count, criterion, words } from "./format.js";
import { button, card, choice, empty, heading, meter, note, table } from "./widgets.js";

const SPEEDS = [0.5, 1, 1.5, 2, 4];
const skipped = new Set();
let speed = 1;

export async function shortfallCard(task) {
  const classes = await get("shortfall", { task });
  if (!classes.length) return null;
  const unique = (key) => [...new Set(classes.map((one) => one[key]))];
  const cell = (level) => (code) => {
    const { people, lacking } = classes.find((one) => one.criterion === code && one.level === level);
    return h(`.${level}`, meter(people / (people + lacking)), h("small", lacking ? `${lacking} more` : `${people}, enough`));
  };
  const lacks = (level) => classes.some((one) => one.lacking && (!level || one.level === level));
  return card(
    `People still needed for a useful ${words(task).toLowerCase()} model`,
    lacks("expert") && note("Experts are the scarce class. Please ask faculty to record this task, and rate their videos too."),
    !lacks() && note("Every class has enough people. The next step is halsted train, on a workstation."),
    h(".shortfall", table([["", criterion], ...unique("level").map((level) => [words(level), cell(level)])], unique("criterion"))),
  );
}

function ratingForm({ token, criteria }, next, signal) {
  const video = h("video.screen", { src: `/api/queue/${token}/video`, controls: true, autoplay: true, playsinline: true });
  Object.assign(video, { muted: true, defaultPlaybackRate: speed, playbackRate: speed });
  video.addEventListener("error", () => signal.aborted || video.replaceWith(note("This video cannot be played. Skip it, and tell an admin.", "bad")));
  const speeds = choice(SPEEDS.map((one) => [one, `${one}×`]), speed, (one) => (speed = video.playbackRate = one));

  const scores = {};
  let current = 0;
  const rows = criteria.map((code, i) => {
    const buttons = choice([1, 2, 3, 4, 5].map((score) => [score, score]), null, (score) => {
      scores[code] = score;
      save.disabled = criteria.some((other) => !scores[other]);
      moveTo(i + 1);
    });
    return h(".osats", { role: "group", "aria-label": criterion(code) }, h("h3", criterion(code)), buttons, h(".row.apart", anchors(code).map((text) => h("small", text))));
  });
  function moveTo(i) {
    current = Math.max(0, Math.min(rows.length - 1, i));
    rows.forEach((row, n) => row.classList.toggle("current", n === current));
  }
  const save = button("Save and next", async () => (await post(`queue/${token}`, { scores }), next()), "primary.grow");
  const skip = button("Skip", () => (skipped.add(token), next()));
  save.disabled = true;
  moveTo(0);

  const keys = {
    " ": () => (video.paused ? video.play() : video.pause()),
    ArrowLeft: () => (video.currentTime -= 5),
    ArrowRight: () => (video.currentTime += 5),
    ArrowUp: () => moveTo(current - 1),
    ArrowDown: () => moveTo(current + 1),
    "-": () => speeds.children[SPEEDS.indexOf(speed) - 1]?.click(),
    "+": () => speeds.children[SPEEDS.indexOf(speed) + 1]?.click(),
    Enter: () => save.click(),
  };
  for (const score of [1, 2, 3, 4, 5]) keys[score] = () => rows[current].querySelectorAll("button")[score - 1].click();
  const onKey = (event) => {
    const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog, header");
    if (isTaken || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  };
  addEventListener("keydown", onKey, { signal, capture: true });

  const help = [["1–5", "score"], ["↑ ↓", "criterion"], ["Space", "play"], ["← →", "5 s"], ["− +", "speed"], ["Enter", "save"]];
  return h(
    ".columns.lean",
    card(null, video, speeds, h(".row.wide-only", help.map(([key, does]) => h("small", h("kbd", key), ` ${does}`)))),
    card(null, rows, h(".row", skip, save)),
  );
}

export async function rate({ query, go, reload, signal, site }) {
  const { videos, total } = await get("queue", { task: query.task, limit: Math.min(500, skipped.size + 1) });
  if (videos.every(({ token }) => skipped.has(token))) skipped.clear();
  const video = videos.find(({ token }) => !skipped.has(token));
  const tasks = Object.keys(site.tasks).filter((name) => site.tasks[name].criteria.length);
  const shortfalls = await Promise.all(((video ?? query).task ? [(video ?? query).task] : tasks).map(shortfallCard));
  return [
    heading(
      h("", h("h1", video ? `Rate: ${words(video.task).toLowerCase()}` : "Rate"), h("p.soft", `${count(total, "video")} left, in random order`)),
      choice([["", "All"], ...tasks.map((name) => [name, words(name)])], query.task ?? "", (task) => go({ task })),
    ),
    video ? ratingForm(video, reload, signal) : card(null, empty("There is nothing left to rate. New videos appear here as they are recorded.")),
    shortfalls,
  ];
}
