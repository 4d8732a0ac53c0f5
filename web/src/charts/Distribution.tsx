import type { EChartsOption } from "echarts";

import { lossOf } from "../api/query";
import { numberOf } from "../format";
import { useSweep } from "../state/sweep";
import { theme } from "../state/theme";
import { Chart } from "./Chart";
import { rangeOf, tipOf, xAxisOf, yAxisOf } from "./options";
import type { EffectProps } from "./Slices";

// The share of the results that are at least as good as each value.
export function Distribution({ trials, index }: Omit<EffectProps, "dimensions">) {
  const objectives = useSweep().status.objective;
  const objective = objectives[index] ?? objectives[0];
  const draw = (): EChartsOption => {
    const ranked = [...trials].sort(
      (left, right) => lossOf(left.values[index], objective) - lossOf(right.values[index], objective),
    );
    const values = ranked.map((trial) => numberOf(trial.values[index]));
    return {
      tooltip: { trigger: "axis" },
      xAxis: xAxisOf({ ...rangeOf(values, "auto", values.slice(0, 1)), name: objective.metric }),
      yAxis: {
        ...yAxisOf({ name: "share at least this good", min: 0, max: 1, format: (share) => `${100 * share}%` }),
        interval: 0.25,
      },
      series: {
        type: "line",
        step: "end",
        showSymbol: trials.length === 1,
        symbol: "circle",
        color: theme.color("accent"),
        areaStyle: { opacity: 0.1 },
        data: ranked.map((trial, rank) => ({
          value: [values[rank] ?? NaN, (rank + 1) / ranked.length],
          trial: trial.id,
          tip: () => tipOf(trial, objectives),
        })),
      },
    };
  };
  return <Chart label={`The distribution of ${objective.metric}`} height={200} draw={draw} inputs={[trials, index]} />;
}
