// The parts that all charts share: tooltips, axes and colours.
import type { XAXisComponentOption, YAXisComponentOption } from "echarts";
import { scaleLinear } from "d3-scale";

import { lossOf } from "../api/query";
import { isInfeasible } from "../api/results";
import type { Json, Objective, Point } from "../api/types";
import { brief, formatPairs, formatTick, shortened, shortName } from "../format";
import { labelsOf } from "../labels";
import { theme } from "../state/theme";
import { logTicks } from "./ticks";

export interface Tip {
  title: string;
  rows: [string, string][];
}

// An item of a series.
export interface Datum {
  value: number[];
  trial?: number;
  tip?: () => Tip;
}

// The tooltip is built from nodes, so that users' text stays text.
export function tooltipOf(hovered: unknown): HTMLElement | string {
  const tips = [hovered as { data?: Datum }].flat().flatMap(({ data }) => data?.tip?.() ?? []);
  // Where a mark lies on a line, the mark has more to say.
  const tip = tips.sort((left, right) => right.rows.length - left.rows.length)[0];
  if (!tip) return "";
  const element = (tag: string, ...children: (Node | string)[]) => {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  };
  const cells = tip.rows.flatMap(([name, value]) => [element("dt", name), element("dd", shortened(value, 200))]);
  return element("div", element("strong", tip.title), element("dl", ...cells));
}

export function tipOf(trial: Point, objectives: Objective[]): Tip {
  const values = objectives.map(({ metric }, index): [string, string] => [metric, brief(trial.values[index])]);
  const title = `Trial ${trial.id}, ${trial.state}${isInfeasible(trial) ? ", breaks a constraint" : ""}`;
  return { title, rows: [...values, ...formatPairs(trial.params).slice(0, 12)] };
}

export interface AxisPlan {
  name?: string;
  log?: boolean;
  min?: number;
  max?: number;
  whole?: boolean;
  // Labels at the whole numbers from 0, shown in place of the numbers.
  choices?: string[];
  format?: (value: number) => string;
}

function axisOf({ name, log, min, max, whole, choices, format = formatTick }: AxisPlan) {
  const labels = choices && labelsOf(choices, 14);
  // By itself, a logarithmic axis has ticks only at powers of ten.
  const isNarrow = log && min !== undefined && max !== undefined && max / min < 1000;
  const ticks = isNarrow ? logTicks(min, max).filter((tick) => !whole || Number.isInteger(tick)) : undefined;
  return {
    type: log ? "log" : "value",
    name: name && shortName(name, 40),
    scale: true,
    // A null takes back what an earlier option set.
    min: choices ? -0.5 : (min ?? null),
    max: choices ? choices.length - 0.5 : (max ?? null),
    minInterval: whole ? 1 : 0,
    splitNumber: 4,
    nameTextStyle: { color: theme.color("muted"), fontSize: 12 },
    axisLine: { show: false, onZero: false },
    axisTick: { show: false, customValues: ticks },
    splitLine: {
      show: !choices,
      showMinLine: isNarrow || min === undefined,
      showMaxLine: isNarrow || max === undefined,
      lineStyle: { color: theme.color("grid") },
    },
    axisLabel: {
      color: theme.color("muted"),
      fontSize: 11,
      hideOverlap: true,
      customValues: choices?.map((_, index) => index) ?? ticks,
      showMinLabel: choices || ticks || min === undefined || min === 0 ? null : false,
      showMaxLabel: choices || ticks || max === undefined || max === 1 ? null : false,
      formatter: (value: number) => (labels ? (labels[value] ?? "") : format(value)),
    },
  };
}

export function xAxisOf(plan: AxisPlan): XAXisComponentOption {
  return { ...axisOf(plan), nameLocation: "middle", nameGap: 26 } as XAXisComponentOption;
}

export function yAxisOf(plan: AxisPlan): YAXisComponentOption {
  const axis = axisOf(plan);
  return { ...axis, nameGap: 14, nameTextStyle: { ...axis.nameTextStyle, align: "left" } } as YAXisComponentOption;
}

// The unit in which a stretch of time has round ticks.
export function timeUnit(seconds: number): number {
  return [86400, 3600, 60].find((unit) => seconds >= 3 * unit) ?? 1;
}

export const SCALES = ["auto", "linear", "log"] as const;
export type Scale = (typeof SCALES)[number];

// Rounding the ends to powers of ten would leave values that lie close together as a flat line.
function narrowLogRange(low: number, high: number): AxisPlan {
  const margin = low < high ? (high / low) ** 0.05 : 2;
  return high / low < 100 ? { min: low / margin, max: high * margin } : {};
}

// The axis for a metric's values. On "auto" it is logarithmic where they span several powers of ten, and leaves out
// values so far from the rest, as a diverged trial's are, that they would flatten it. `kept` are never left out.
export function rangeOf(values: number[], scale: Scale, kept: number[] = []): AxisPlan & { hidden: number } {
  const ordered = values.filter(Number.isFinite).sort((left, right) => left - right);
  const placeless = values.length - ordered.length;
  const at = (share: number) => ordered[Math.round(share * (ordered.length - 1))] ?? 0;
  if (scale === "log") {
    const positive = ordered.filter((value) => value > 0);
    return {
      log: true,
      ...narrowLogRange(positive[0] ?? 1, positive.at(-1) ?? 1),
      hidden: values.length - positive.length,
    };
  }
  if (scale === "linear") return { hidden: placeless };
  const log = at(0) > 0 && at(0.95) / at(0.02) > 100;
  const place = log ? Math.log : (value: number) => value;
  const reach = 12 * (place(at(0.9)) - place(at(0.1)));
  const isNear = (value: number) => place(value) >= place(at(0.1)) - reach && place(value) <= place(at(0.9)) + reach;
  const always = new Set(kept);
  const near = ordered.filter((value) => reach === 0 || isNear(value) || always.has(value));
  const [lowest = 0, highest = 0] = [near[0], near.at(-1)];
  const margin = log ? 0 : (highest - lowest) / 20;
  return {
    log,
    min: lowest > at(0) ? lowest - margin : undefined,
    max: highest < at(1) ? highest + margin : undefined,
    hidden: values.length - near.length,
  };
}

// Both run from worst to best, grow steadily in contrast with the page, and are safe for colour-blind readers.
const LIGHT_RAMP = ["#e9cf6b", "#86c47f", "#2a9d9a", "#2f62a6", "#3b1c72"];
const DARK_RAMP = ["#55438c", "#39689f", "#259a97", "#72cf6c", "#fbe740"];

export const ramp = () => (theme.isDark ? DARK_RAMP : LIGHT_RAMP);

// The colour for a merit from 0, the worst, to 1, the best.
export function colorAt(merit: number): string {
  return Number.isNaN(merit) ? theme.color("quiet") : scaleLinear([0, 0.25, 0.5, 0.75, 1], ramp())(merit);
}

// A value's merit by its rank among these, which one diverged trial cannot skew. NaN for no value.
export function meritAmong(values: (Json | undefined)[], objective: Objective): (value: Json | undefined) => number {
  const losses = values.map((value) => lossOf(value, objective)).filter((loss) => !Number.isNaN(loss));
  const ordered = [...new Set(losses)].sort((left, right) => left - right);
  const merits = new Map(ordered.map((loss, rank) => [loss, 1 - rank / Math.max(1, ordered.length - 1)]));
  return (value) => merits.get(lossOf(value, objective)) ?? NaN;
}

// Okabe and Ito's colours, with dashes once they repeat.
export function lookOf(index: number): { color: string; dashed: boolean } {
  const colors = ["accent", "bad", "good", "cut", "text", "held"];
  return { color: theme.color(colors[index % colors.length] ?? "text"), dashed: index >= colors.length };
}
