import type { ComponentChildren } from "preact";

import { lossOf } from "../api/query";
import type { Json, Objective } from "../api/types";
import { brief, numberOf, shortName } from "../format";
import { useTheme } from "../state/theme";
import { ramp } from "./options";

export type Shape = "dot" | "diamond" | "line" | "dashed" | "box" | "ring";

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

export function Legend({ hidden = 0, children }: { hidden?: number; children: ComponentChildren }) {
  return (
    <div class="legend">
      {children}
      {hidden > 0 && <span>{hidden === 1 ? "1 value lies" : `${hidden} values lie`} off this scale</span>}
    </div>
  );
}
