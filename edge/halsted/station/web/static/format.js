// Numbers, times and names, as people read them.

const CRITERIA = {
  RT: ["Respect for tissue", "Rough, causes damage", "Always gentle"],
  TM: ["Time and motion", "Many needless moves", "Economical throughout"],
  IH: ["Instrument handling", "Hesitant or awkward", "Fluid and sure"],
  SH: ["Suture handling", "Tangles or frays it", "Always in control"],
  FO: ["Flow of operation", "Stops often, unsure", "Each step planned"],
  KP: ["Knowledge of procedure", "Needs telling", "Knows every step"],
  OP: ["Overall performance", "Very poor", "Outstanding"],
};

export const words = (name) => (name ?? "").replace(/[_-]/g, " ").replace(/^./, (first) => first.toUpperCase());
export const criterion = (code) => CRITERIA[code]?.[0] ?? words(code);
export const anchors = (code) => CRITERIA[code]?.slice(1) ?? ["Poor", "Excellent"];
export const percent = (share) => `${Math.round(100 * share)}%`;
export const count = (n, one, many = `${one}s`) => `${n.toLocaleString()} ${n === 1 ? one : many}`;
export const unit = (text) => text.replace(/2$/, "²").replace(/3$/, "³").replace(/deg/, "°");

export function number(value) {
  if (value == null) return "–";
  return value.toLocaleString([], Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

export const quantity = (measurement) => `${number(measurement.value)} ${unit(measurement.unit)}`.replace(/ (°|%|$)/, "$1");

export function clock(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const two = (n) => String(n).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`}:${two(whole % 60)}`;
}

export function duration(seconds) {
  const whole = Math.ceil(seconds);
  const parts = [[Math.floor(whole / 3600), "h"], [Math.floor(whole / 60) % 60, "min"], [whole % 60, "s"]];
  return parts.filter(([n]) => n).flat().join(" ");
}

/** Gives [heading, measurements] for the whole trial, with no heading, and then for each sensor. Each gains its `key`. */
export function bySensor(measurements) {
  const groups = new Map([["", []]]);
  for (const [key, measurement] of Object.entries(measurements)) {
    const role = key.slice(0, Math.max(0, key.lastIndexOf(".")));
    const name = role ? measurement.name.replace(`, ${role.replaceAll("_", " ")}`, "") : measurement.name;
    groups.set(role, [...(groups.get(role) ?? []), { ...measurement, key, name }]);
  }
  return [...groups].map(([role, own]) => [words(role), own]);
}

export const day = (iso) => (iso ? new Date(iso).toLocaleDateString([], { dateStyle: "medium" }) : "No date");
export const hour = (iso) => iso && new Date(iso).toLocaleTimeString([], { timeStyle: "short" });

export function bytes(size) {
  const step = Math.min(4, Math.floor(Math.log10(size || 1) / 3));
  return `${number(size / 1000 ** step)} ${["B", "kB", "MB", "GB", "TB"][step]}`;
}
