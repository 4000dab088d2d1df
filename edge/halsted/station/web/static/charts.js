// Small charts. Each canvas has `draw(...data)`, and draws itself again when its size changes.
import { h } from "./dom.js";
import { number } from "./format.js";

export const INK = "#16262e", SOFT = "#566872", LINE = "#dde4e7", BRAND = "#0b7a75", BAND = "#d5eedf", RED = "#bb2d2d";
const AXES = [BRAND, "#2c6cb8", "#b95d12"];

export const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);

export function extent(values) {
  let low = Infinity, high = -Infinity;
  for (const value of values) if (value != null) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return low <= high ? [low, high] : [0, 1];
}

/** Round values between low and high, at most about `most` of them. */
export function ticks(low, high, most, steps) {
  const rough = (high - low) / most, power = 10 ** Math.floor(Math.log10(rough));
  const step = (steps ?? [1, 2, 5, 10].map((factor) => factor * power)).find((size) => size >= rough) ?? rough;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step || 0);
}

export function canvas(style, label, paint) {
  const element = h(`canvas.${style}`, { role: "img", "aria-label": label });
  let data;
  const render = () => {
    const { clientWidth: width, clientHeight: height } = element;
    if (!data || !width) return;
    const sharpness = Math.max(2, devicePixelRatio); // 2 for print
    [element.width, element.height] = [width * sharpness, height * sharpness];
    const pen = element.getContext("2d");
    pen.scale(sharpness, sharpness);
    Object.assign(pen, { font: `12px ${getComputedStyle(element).fontFamily}`, textBaseline: "middle", lineJoin: "round" });
    paint(pen, width, height, ...data);
  };
  element.draw = (...given) => ((data = given), render(), element);
  new ResizeObserver(() => matchMedia("print").matches || render()).observe(element);
  return element;
}

/** A null among the points breaks the line. */
export function line(pen, points, colour, width = 1, dashes = []) {
  pen.beginPath();
  points.forEach((point, i) => point && (points[i - 1] ? pen.lineTo(...point) : pen.moveTo(...point)));
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).setLineDash(dashes);
  pen.stroke();
}

export function box(pen, left, top, right, bottom, colour) {
  pen.fillStyle = colour;
  pen.fillRect(left, top, Math.max(1, right - left), Math.max(1, bottom - top));
}

export function dot(pen, x, y, radius, colour) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
}

export function label(pen, text, x, y, align = "left", colour = SOFT) {
  Object.assign(pen, { textAlign: align, fillStyle: colour }).fillText(text, x, y);
}

/** draw(trace, leastSpan): the last 10 s of a sensor's three axes, each about its own mean. */
export function liveTrace(name) {
  return canvas("trace", `Motion of ${name}`, (pen, width, height, { time_s: times, xyz }, leastSpan) => {
    const good = xyz.filter(Boolean);
    const means = AXES.map((_, axis) => good.reduce((sum, point) => sum + point[axis], 0) / good.length);
    const reach = Math.max(leastSpan / 2, ...good.flatMap((point) => means.map((mean, axis) => Math.abs(point[axis] - mean))));
    const x = scale(-10, 0, 0, width), y = scale(-reach, reach, height - 2, 2);
    line(pen, [[0, height / 2], [width, height / 2]], LINE);
    AXES.forEach((colour, axis) => line(pen, xyz.map((point, i) => point && [x(times[i]), y(point[axis] - means[axis])]), colour, 1.3));
  });
}

/** A value by trial. `levels` names the values 0, 1, ...; `breaks` are the trials that a new model graded first. */
export function curve(name, values, { levels, band, breaks = [] }) {
  return canvas("curve", name, (pen, width, height) => {
    let [low, high] = levels ? [0, levels.length - 1] : extent([...values, ...(band ?? [])]);
    const margin = 0.12 * (high - low || Math.abs(high) || 1);
    [low, high] = [low - margin, high + margin];
    const marks = levels?.map((text, i) => [i, text]) ?? ticks(low, high, 4).map((value) => [value, number(value)]);
    const left = 8 + Math.max(...marks.map(([, text]) => pen.measureText(text).width)), bottom = height - 20;
    const x = scale(-0.4, values.length - 0.6, left, width), y = scale(low, high, bottom, 4);
    if (band) box(pen, left, y(band[1]), width, y(band[0]), BAND);
    for (const [value, text] of marks) {
      line(pen, [[left, y(value)], [width, y(value)]], LINE);
      label(pen, text, left - 6, y(value), "right");
    }
    for (const trial of ticks(1, values.length + 0.01, 7).filter(Number.isInteger).slice(0, values.length)) {
      label(pen, trial, x(trial - 1), height - 8, "center");
    }
    for (const i of breaks) line(pen, [[x(i - 0.5), 0], [x(i - 0.5), bottom]], AXES[2], 1.5, [4, 3]);
    const points = values.flatMap((value, i) => (value == null ? [] : [[x(i), y(value)]]));
    line(pen, points, BRAND, 2);
    for (const point of points.length <= 60 ? points : []) dot(pen, ...point, 3.5, BRAND);
  }).draw();
}

/** One value as a dot, with earlier ones as rings and the experts' range as a band. */
export function strip(value, earlier, band) {
  // With no band for a scale, a change of a thousandth would fill the strip.
  const [low, high] = extent([value, ...earlier, ...(band ?? [0.8 * value, 1.2 * value])]);
  const x = low < high ? scale(low, high, 8, 136) : () => 72;
  return h(
    "svg.strip",
    { viewBox: "0 0 144 24", "aria-hidden": "true" },
    h("line.axis", { x1: 2, x2: 142, y1: 12, y2: 12 }),
    band && h("rect.band", { x: x(band[0]) - 2, width: x(band[1]) - x(band[0]) + 4, y: 3, height: 18, rx: 4 }),
    earlier.map((past) => h("circle.past", { cx: x(past), cy: 12, r: 3.5 })),
    h("circle.dot", { cx: x(value), cy: 12, r: 5 }),
  );
}
