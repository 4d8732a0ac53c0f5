import type { EChartsOption } from "echarts";

import { isInfeasible } from "../api/results";
import type { Point } from "../api/types";
import { numberOf } from "../format";
import { useSweep } from "../state/sweep";
import { theme } from "../state/theme";
import { Chart } from "./Chart";
import { BaselineKey, baselineSeries, useBaseline } from "./defaults";
import { planOf, spread, type Dimension } from "./dimensions";
import { InfeasibleKey, Key, Legend, RampKey } from "./Legend";
import { colorAt, meritAmong, rangeOf, tipOf, xAxisOf, yAxisOf } from "./options";

export interface EffectProps {
  // The trials that have a value of the objective with this index.
  trials: Point[];
  index: number;
  dimensions: Dimension[];
}

export function Slices({ trials, index, dimensions }: EffectProps) {
  const objectives = useSweep().status.objective;
  const objective = objectives[index] ?? objectives[0];
  const values = trials.map((trial) => numberOf(trial.values[index]));
  const ranked = trials.filter(({ feasible }) => feasible).map((trial) => numberOf(trial.values[index]));
  const meritOf = meritAmong(ranked, objective);
  const defaults = useBaseline();
  const baseline = index === 0 ? defaults : null;
  const extra = baseline ? [baseline.value] : [];
  const range = rangeOf([...values, ...extra], "auto", [...ranked.filter((value) => meritOf(value) === 1), ...extra]);
  const draw = (dimension: Dimension) => (): EChartsOption => ({
    xAxis: xAxisOf(planOf(dimension)),
    yAxis: yAxisOf({ name: objective.metric, ...range }),
    series: [
      ...baselineSeries(baseline, planOf(dimension).min ?? 0, planOf(dimension).max ?? 0),
      {
        type: "scatter",
        symbolSize: trials.length > 400 ? 4 : 8,
        data: trials.map((trial, at) => ({
          value: [spread(dimension, trial), values[at] ?? NaN],
          symbol: isInfeasible(trial) ? "triangle" : trial.state === "stopped" ? "diamond" : "circle",
          itemStyle: { color: isInfeasible(trial) ? theme.color("bad") : colorAt(meritOf(values[at])), opacity: 0.85 },
          trial: trial.id,
          tip: () => tipOf(trial, objectives),
        })),
      },
    ],
  });
  return (
    <>
      <div class="multiples">
        {dimensions.map((dimension) => (
          <Chart
            key={dimension.key}
            label={`${objective.metric} against ${dimension.name}`}
            height={230}
            draw={draw(dimension)}
            inputs={[trials, index, dimension, baseline?.value]}
          />
        ))}
      </div>
      <Legend hidden={range.hidden}>
        <RampKey objective={objective} values={ranked} />
        <InfeasibleKey shape="triangle" trials={trials} />
        <BaselineKey baseline={baseline} />
        {trials.some(({ state }) => state === "stopped") && (
          <Key shape="diamond" color="var(--muted)">
            stopped early
          </Key>
        )}
      </Legend>
    </>
  );
}
