// Parameters as the axes of plots.
import { cellOf, isSame } from "../api/query";
import { withSharesApart } from "../api/space";
import type { Config, Json, Point } from "../api/types";
import { brief, numberOf, plotted } from "../format";
import type { AxisPlan } from "./options";

export interface Dimension {
  // The name of the dimension's column in the API.
  key: string;
  name: string;
  log: boolean;
  whole: boolean;
  choices?: Json[];
  low: number;
  high: number;
  // The number, or a choice's index. NaN for a parameter that is not active.
  of: (trial: Point) => number;
}

export function extentOf(values: number[], log: boolean): { low: number; high: number } {
  const usable = values.filter((value) => !Number.isNaN(plotted(value, log)));
  const [low, high] = usable.length > 0 ? [Math.min(...usable), Math.max(...usable)] : [1, 1];
  if (low < high) return { low, high };
  const margin = Math.abs(low) / 2 || 1;
  return log ? { low: low / 2, high: high * 2 } : { low: low - margin, high: high + margin };
}

// The trials may be from before the space changed, so the axes reach as far as either does.
export function dimensionsOf({ space }: Config, trials: Point[]): Dimension[] {
  const varying = Object.entries(withSharesApart(space)).filter(([, { type }]) => type !== "constant");
  return varying.map(([name, { type, low = NaN, high = NaN, log = false, values }]) => {
    const key = `params.${name}`;
    if (!values) {
      const of = (trial: Point) => numberOf(cellOf(trial, key));
      return { key, name, log, whole: type === "int", of, ...extentOf([low, high, ...trials.map(of)], log) };
    }
    const of = (trial: Point) => {
      const index = Object.hasOwn(trial.params, name) ? values.findIndex((one) => isSame(one, trial.params[name])) : -1;
      return index < 0 ? NaN : index;
    };
    return { key, name, log: false, whole: true, choices: values, low: -0.5, high: values.length - 0.5, of };
  });
}

// A scale that maps the axis's low end to 0 and its high end to 1, and back.
export function toUnit({ log, low, high }: Dimension, value: number): number {
  return log ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low);
}

export function fromUnit({ log, low, high }: Dimension, unit: number): number {
  return log ? low * (high / low) ** unit : low + unit * (high - low);
}

// `margin` is a share of the axis's length, at each end.
export function planOf(dimension: Dimension, margin = 0.03): AxisPlan {
  const { name, log, whole, choices } = dimension;
  return {
    name,
    log,
    whole,
    choices: choices?.map(brief),
    min: fromUnit(dimension, -margin),
    max: fromUnit(dimension, 1 + margin),
  };
}

// The trials of one choice are spread a little, always in the same way, so that they do not hide each other.
export function spread(dimension: Dimension, trial: Point, salt = 0.618034): number {
  return dimension.of(trial) + (dimension.choices ? (((trial.id * salt) % 1) - 0.5) * 0.45 : 0);
}
