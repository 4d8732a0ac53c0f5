// The parts of one parameter's axis on which another parameter exists.
import type { Space } from "../api/space";
import type { Point } from "../api/types";
import { toUnit, type Dimension } from "./dimensions";

// The parameters that decide whether this one exists, directly or through others.
function decidersOf(space: Space, name: string, found = new Set<string>()): Set<string> {
  const when = space[name]?.when ?? {};
  const words: string[] = typeof when === "string" ? (when.match(/[\w.]+/g) ?? []) : Object.keys(when);
  const isNamed = (other: string) =>
    words.includes(other) || (typeof when === "string" && /[^\w.]/.test(other) && when.includes(other));
  for (const other of Object.keys(space).filter(isNamed)) {
    if (!found.has(other)) decidersOf(space, other, found.add(other));
  }
  return found;
}

// The stretches of `axis`, in its units, for which no trial shows that `other` exists. An option needs a trial of its
// own. A number needs one to each side, and none between them that lacks `other`.
export function gapsAlong(axis: Dimension, other: Dimension, trials: Point[], space: Space): [number, number][] {
  const deciders = decidersOf(space, other.name);
  if (!axis.choices && !deciders.has(axis.name)) return [];
  const onAxis = trials.filter((trial) => Number.isFinite(axis.of(trial)));
  const having = onAxis.filter((trial) => Number.isFinite(other.of(trial)));
  // A trial that lacks `other` because of a third parameter's option says nothing of this axis.
  const thirds = [...deciders].filter((name) => name !== axis.name && space[name]?.values);
  const optionsOf = ({ params }: Point) => JSON.stringify(thirds.map((name) => params[name]));
  const allowed = new Set(having.map(optionsOf));
  const lacking = onAxis
    .filter((trial) => !Number.isFinite(other.of(trial)) && allowed.has(optionsOf(trial)))
    .map(axis.of);

  const places = [-Infinity, ...[...new Set(having.map(axis.of))].sort((left, right) => left - right), Infinity];
  const margin = axis.whole ? 0.5 : 0;
  const unitOf = (place: number) => Math.min(1, toUnit(axis, Math.max(axis.low, place)));
  return places.slice(1).flatMap((to, index): [number, number][] => {
    const from = places[index] ?? to;
    const isGap = !!axis.choices || lacking.some((place) => place > from && place < to);
    const [start, end] = [unitOf(from + margin), unitOf(to - margin)];
    return isGap && start < end ? [[start, end]] : [];
  });
}
