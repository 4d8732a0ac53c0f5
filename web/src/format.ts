import type { Json, Parameter, Params } from "./api/types";

// The value as a number: NaN for anything that is no number and spells none.
export function numberOf(value: Json | undefined): number {
  if (typeof value === "number") return value;
  return typeof value === "string" && value.trim() !== "" ? Number(value) : NaN;
}

// The value in full: text as it stands, and anything else as JSON.
export function textOf(value: Json | undefined): string {
  return typeof value === "string" ? value : JSON.stringify(value ?? null);
}

export function formatNumber(number: number, digits = 5): string {
  const size = Math.abs(number);
  if (!Number.isFinite(number) || (Number.isInteger(number) && size < 1e9)) return String(number);
  if (size < 1e-3 || size >= 1e6)
    return Number(number.toPrecision(digits - 1))
      .toExponential()
      .replace("e+", "e");
  return String(Number(number.toPrecision(Math.max(digits, Math.ceil(Math.log10(size))))));
}

// A tick is a round number, and needs all of its digits to differ from the next. The ends of a zoomed axis are not.
export function formatTick(tick: number): string {
  const isRound = Math.abs(Number(tick.toPrecision(11)) - tick) <= 1e-14 * Math.abs(tick);
  return formatNumber(tick, isRound ? 12 : 5);
}

// The value as a coordinate. One that has no place on the axis becomes NaN, which a chart leaves out.
export function plotted(value: Json | undefined, log = false): number {
  const number = numberOf(value);
  return Number.isFinite(number) && (!log || number > 0) ? number : NaN;
}

export function brief(value: Json | undefined): string {
  if (value === null || value === undefined) return "–";
  if (value === "") return '""';
  return typeof value === "number" ? formatNumber(value) : textOf(value);
}

// The ends have the digits that tell them apart, and one more.
export function formatInterval([low, high]: [number, number]): string {
  const digits = Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low) || 1)) + 2;
  return [low, high].map((end) => formatNumber(end, low < high ? Math.min(15, Math.max(3, digits)) : 5)).join(" to ");
}

export function shortened(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

// Names such as model.encoder.lr differ at their ends.
export function shortName(name: string, length: number): string {
  return name.length > length ? `…${name.slice(1 - length)}` : name;
}

export function formatPairs(params: Params): [string, string][] {
  return Object.entries(params).map(([name, value]) => [name, brief(value)]);
}

export function formatDuration(seconds: number): string {
  const whole = Math.round(seconds);
  const two = (large: number, largeUnit: string, small: number, smallUnit: string) =>
    `${Math.floor(large)}${largeUnit}` + (small >= 1 ? ` ${Math.floor(small)}${smallUnit}` : "");
  if (seconds <= 0) return "0s";
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 10) return `${Number(seconds.toFixed(1))}s`;
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return two(whole / 60, "m", whole % 60, "s");
  if (whole < 86400) return two(whole / 3600, "h", (whole % 3600) / 60, "m");
  return two(whole / 86400, "d", (whole % 86400) / 3600, "h");
}

export function formatTime(seconds: number): string {
  return new Date(seconds * 1000).toLocaleString(undefined, {
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
    hourCycle: "h23",
  });
}

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KB", "MB", "GB", "TB"][power] ?? ""}`;
}

// The first use of toLocaleString loads the browser's tables, which would delay the first page.
export function formatCount(count: number): string {
  return String(count).replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

export function countOf(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function describeParameter(parameter: Parameter): string {
  const { type, low, high, mean, sd, log, step, values = [], value, names = [], when = {} } = parameter;
  const parts = [
    {
      float: `${brief(low)} to ${brief(high)}`,
      int: `${brief(low)} to ${brief(high)}, whole`,
      normal: `normal, mean ${brief(mean)}, sd ${brief(sd)}`,
      choice: values.map(brief).join(", "),
      shares: `shares of ${names.join(", ")}`,
      constant: `always ${brief(value)}`,
    }[type],
  ];
  if (log) parts.push("log scale");
  if (step) parts.push(`step ${brief(step)}`);
  if (typeof when === "string") return [...parts, `when ${when}`].join(" · ");
  for (const [parent, any] of Object.entries(when)) parts.push(`when ${parent} is ${any.map(brief).join(" or ")}`);
  return parts.join(" · ");
}
