import type { ComponentChildren } from "preact";

import { lossOf } from "../api/query";
import { isInfeasible } from "../api/results";
import type { Json, Objective, Point } from "../api/types";
import { toneOf, wordFor } from "../components/State";
import { brief, numberOf, shortName } from "../format";
import { useTheme } from "../state/theme";
import { ramp } from "./options";

export type Shape = "dot" | "diamond" | "line" | "dashed" | "box" | "ring" | "cross" | "triangle" | "stroke";

export function Key({ shape, color, children }: { shape: Shape; color: string; children?: ComponentChildren }) {
  return (
    <span class="key">
      <i class={shape} style={{ color }} />
      {children}
    </span>
  );
}

export function RampKey({ objective, values }: { objective: Objective; values: (Json | undefined)[] }) {
  useTheme();
  const ranked = values
    .filter((value) => !Number.isNaN(numberOf(value)))
    .sort((left, right) => lossOf(left, objective) - lossOf(right, objective));
  if (ranked.length === 0) return null;
  return (
    <span class="key">
      {shortName(objective.metric, 24)} by rank: {brief(ranked.at(-1))}
      <i class="ramp" style={{ background: `linear-gradient(to right, ${ramp().join()})` }} />
      {brief(ranked[0])}
    </span>
  );
}

export function InfeasibleKey({ shape, trials }: { shape: Shape; trials: Point[] }) {
  return trials.some(isInfeasible) ? (
    <Key shape={shape} color="var(--bad)">
      breaks a constraint
    </Key>
  ) : null;
}

// For bars, of which the stopped ones are pale.
export function StateKeys({ states }: { states: string[] }) {
  return [...new Set(states)].sort().map((state) => (
    <Key
      key={state}
      shape="box"
      color={`color-mix(in srgb, var(--${toneOf(state)}) ${state === "stopped" ? 35 : 100}%, transparent)`}
    >
      {wordFor(state)}
    </Key>
  ));
}

export function Legend({ hidden = 0, children }: { hidden?: number; children: ComponentChildren }) {
  return (
    <div class="legend">
      {children}
      {hidden > 0 && <span>{hidden === 1 ? "1 value lies" : `${hidden} values lie`} off this scale</span>}
    </div>
  );
}
