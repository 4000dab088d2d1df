// Video, traces, marks and strokes on one clock.
import { box, BRAND, canvas, extent, INK, label, line, LINE, RED, scale, ticks } from "./charts.js";
import { h } from "./dom.js";
import { clock, words } from "./format.js";
import { button } from "./widgets.js";

const RULER = 22, SPAN_LANE = 24, ALL_TRACES = 260, SHORTEST_VIEW_S = 4, LEAST_TOUCH = 12;
const STEPS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
const TINTS = ["#bfe0dc", "#c9dcf3", "#f4d9bd", "#ded3f0"];

function paintSpans(pen, lane, x, gutter, width) {
  const values = [...new Set(lane.spans.map((span) => span.value))];
  label(pen, lane.name, 0, lane.top + SPAN_LANE / 2);
  for (const span of lane.spans) {
    const [left, right] = [Math.max(gutter, x(span.start_s)), Math.min(width, x(span.end_s))];
    if (right < left) continue;
    box(pen, left, lane.top + 3, right - 1, lane.top + SPAN_LANE - 3, lane.colour ?? TINTS[values.indexOf(span.value) % TINTS.length]);
    if (span.value && pen.measureText(span.value).width < right - left - 8) {
      label(pen, span.value, left + 4, lane.top + SPAN_LANE / 2, "left", INK);
    }
  }
}

function paintTrace(pen, { trace, top, height, range }, x, gutter, [fromS, toS]) {
  const y = scale(...range, top + height - 8, top + 22);
  label(pen, `${words(trace.name)}: ${trace.what}`, gutter + 6, top + 11);
  for (const value of range) label(pen, +value.toPrecision(2), gutter - 6, y(value), "right");
  const perPixel = Math.max(1, Math.floor(1 / (x(trace.step_s) - x(0))));
  const points = [];
  for (let i = Math.ceil(fromS / trace.step_s); i < Math.min(trace.low.length, toS / trace.step_s); i += perPixel) {
    const values = [...trace.low.slice(i, i + perPixel), ...trace.high.slice(i, i + perPixel)].filter((v) => v != null);
    if (!values.length) points.push(null);
    else for (const value of extent(values)) points.push([x(i * trace.step_s), y(value)]);
  }
  line(pen, points, BRAND);
}

/** Lanes are { name, spans, colour }. The element has `seek(seconds)` and `now()`, and calls `onMove(seconds)`. */
export function timeline({ duration_s: endS, traces }, spanLanes, video, onMove) {
  const marked = spanLanes.filter((lane) => lane.spans.length);
  const gutter = marked.length ? 76 : 38;
  const traceHeight = Math.max(76, Math.round((ALL_TRACES - marked.length * SPAN_LANE) / traces.length));
  const lanes = [
    ...marked.map((lane) => ({ ...lane, height: SPAN_LANE })),
    ...traces.map((trace) => ({ trace, height: traceHeight, range: extent([...trace.low, ...trace.high]) })),
  ];
  const height = lanes.reduce((top, lane) => (lane.top = top) + lane.height, RULER);
  let view = [0, endS], nowS = 0;

  const chart = canvas("timeline", "Timeline", (pen, width) => {
    const x = scale(...view, gutter, width - 1);
    for (const seconds of ticks(...view, (width - gutter) / 70, STEPS_S)) {
      line(pen, [[x(seconds), RULER - 4], [x(seconds), height]], LINE);
      if (x(seconds) < width - 22) label(pen, clock(seconds), x(seconds), 8, "center");
    }
    for (const lane of lanes) lane.trace ? paintTrace(pen, lane, x, gutter, view) : paintSpans(pen, lane, x, gutter, width);
    if (nowS >= view[0]) line(pen, [[x(nowS), RULER - 6], [x(nowS), height]], RED, 2);
  });
  chart.style.height = `${height}px`;
  const readout = h("b.now", clock(0));

  function look(centreS, spanS) {
    const span = Math.min(endS, Math.max(SHORTEST_VIEW_S, spanS));
    const from = Math.max(0, Math.min(endS - span, centreS - span / 2));
    view = [from, from + span];
    chart.draw();
  }
  const span = () => view[1] - view[0];
  const zoom = (factor) => look(nowS >= view[0] && nowS <= view[1] ? nowS : view[0] + span() / 2, factor * span());
  const pan = (way) => look(view[0] + span() * (0.5 + 0.7 * way), span());

  function show(seconds) {
    nowS = seconds;
    readout.textContent = clock(seconds);
    if (seconds < view[0] || seconds > view[1]) look(seconds, span());
    else chart.draw();
    onMove(seconds);
  }

  function seek(seconds) {
    if (video) video.currentTime = seconds;
    show(seconds);
  }

  chart.addEventListener("click", ({ offsetX, offsetY }) => {
    const seconds = scale(gutter, chart.clientWidth - 1, ...view)(Math.max(gutter, offsetX));
    const lane = lanes.find(({ top, height }) => offsetY >= top && offsetY < top + height);
    const away = (one) => Math.max(one.start_s - seconds, seconds - one.end_s);
    const near = lane?.spans?.filter((one) => away(one) < (LEAST_TOUCH * span()) / (chart.clientWidth - gutter));
    seek(near?.sort((a, b) => away(a) - away(b))[0]?.start_s ?? seconds);
  });
  video?.addEventListener("timeupdate", () => show(video.currentTime));

  const tool = (text, name, action) => Object.assign(button(text, action), { ariaLabel: name });
  const tools = [
    tool("‹", "Earlier", () => pan(-1)),
    tool("−", "Zoom out", () => zoom(3)),
    tool("+", "Zoom in", () => zoom(1 / 3)),
    tool("›", "Later", () => pan(1)),
  ];
  const element = h(".stack", chart.draw(), h(".row.apart.no-print", h("span", readout, ` of ${clock(Math.round(endS))}`), h(".row", tools)));
  return Object.assign(element, { seek, now: () => nowS });
}
