// The defaults' result, as a line across a chart of the first objective.
import type { LineSeriesOption } from "echarts";

import { findingOf } from "../api/findings";
import { brief, plotted } from "../format";
import { trialHref, useSweep } from "../state/sweep";
import { theme } from "../state/theme";
import { Key } from "./Legend";

export interface Baseline {
  trial: number;
  value: number;
}

// Null until the defaults have a finite result.
export function useBaseline(): Baseline | null {
  const gain = findingOf(useSweep().status.verdict, "gain");
  const value = plotted(gain?.defaults);
  return gain && !Number.isNaN(value) ? { trial: gain.trial, value } : null;
}

export function baselineSeries(baseline: Baseline | null, from: number, to: number): LineSeriesOption[] {
  if (!baseline) return [];
  const lineStyle = { color: theme.color("text"), width: 1.3, type: "dashed" as const };
  const data = [from, to].map((x) => [x, baseline.value]);
  return [{ type: "line", silent: true, showSymbol: false, lineStyle, data }];
}

export function BaselineKey({ baseline }: { baseline: Baseline | null }) {
  const { feed } = useSweep();
  return (
    baseline && (
      <Key shape="dashed" color="var(--text)">
        <a href={trialHref(feed, baseline.trial)}>the defaults</a> {brief(baseline.value)}
      </Key>
    )
  );
}
