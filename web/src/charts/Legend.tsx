import type { ComponentChildren } from "preact";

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

export function RampKey({ metric }: { metric: string }) {
  useTheme();
  return (
    <span class="key">
      {metric}: worse
      <i class="ramp" style={{ background: `linear-gradient(to right, ${ramp().join()})` }} />
      better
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
