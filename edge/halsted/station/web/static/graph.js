// The search graph of Ahmidi et al. 2015, Fig. 4: where on the septum each stroke began.
import { canvas, dot, extent, label, line, LINE, RED, ticks } from "./charts.js";
import { h } from "./dom.js";

const LEAST_SPAN_MM = 20;

function hull(points) {
  const half = (sorted) => {
    const chain = [];
    const turnsLeft = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0]);
    for (const point of sorted) {
      while (chain.length > 1 && !turnsLeft(chain.at(-2), chain.at(-1), point)) chain.pop();
      chain.push(point);
    }
    return chain;
  };
  const sorted = [...points].sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  return [...half(sorted), ...half(sorted.reverse())];
}

/** draw(strokes, chosen), where a stroke has x_mm and y_mm, and may have height_mm and joined. */
export function searchGraph(onPick) {
  let places = [];
  const element = canvas("graph", "Search graph", (pen, width, height, strokes, chosen) => {
    const [xs, ys] = [extent(strokes.map((s) => s.x_mm)), extent(strokes.map((s) => s.y_mm))];
    const span = ([low, high]) => Math.max(LEAST_SPAN_MM, high - low);
    const [left, bottom] = [30, height - 20];
    const perMm = Math.min((width - left - 30) / span(xs), (bottom - 30) / span(ys));
    const x = (mm) => (left + width) / 2 + (mm - (xs[0] + xs[1]) / 2) * perMm;
    const y = (mm) => bottom / 2 - (mm - (ys[0] + ys[1]) / 2) * perMm;
    const grid = (low, high) => ticks(low, high, ((high - low) * perMm) / 45, [5, 10, 20, 50, 100]);
    for (const mm of grid((left - x(0)) / perMm, (width - 10 - x(0)) / perMm)) {
      line(pen, [[x(mm), 0], [x(mm), bottom]], LINE);
      label(pen, mm, x(mm), height - 8, "center");
    }
    for (const mm of grid((y(0) - bottom) / perMm, (y(0) - 6) / perMm)) {
      line(pen, [[left, y(mm)], [width, y(mm)]], LINE);
      label(pen, mm, left - 5, y(mm), "right");
    }
    places = strokes.map((stroke) => [x(stroke.x_mm), y(stroke.y_mm)]);
    const size = Math.min(1, Math.max(0.25, Math.sqrt(120 / strokes.length))); // a long case has thousands
    const colour = (i, alpha) => `hsl(${230 + (130 * i) / Math.max(1, strokes.length - 1)} 70% 48% / ${alpha})`;
    strokes.forEach((stroke, i) => i && stroke.joined !== false && line(pen, places.slice(i - 1, i + 1), colour(i, 0.45 * size), 1.2));
    strokes.forEach((stroke, i) => dot(pen, ...places[i], Math.max(1, size * 1.1 * Math.min(12, stroke.height_mm ?? 4)), colour(i, 0.75)));
    line(pen, hull(places), RED, 2);
    const ringed = places[strokes.indexOf(chosen)];
    if (ringed) [[9, "#16262e"], [6, "#ffd84d"]].forEach(([radius, fill]) => dot(pen, ...ringed, radius, fill));
  });
  element.addEventListener("click", ({ offsetX, offsetY }) => {
    const distances = places.map(([x, y]) => Math.hypot(x - offsetX, y - offsetY));
    if (places.length) onPick?.(distances.indexOf(extent(distances)[0]));
  });
  return element;
}

export const graphKey = (more) =>
  h("small", "First ", h("i.ramp"), " last stroke. In mm; right is deeper. The red outline is the area covered. ", more);
