import type { EChartsOption } from "echarts";

import type { Point } from "../api/types";
import { numberOf } from "../format";
import { useSweep } from "../state/sweep";
import { Chart } from "./Chart";
import { planOf, spread, type Dimension } from "./dimensions";
import { Key, Legend, RampKey } from "./Legend";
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
  const meritOf = meritAmong(values, objective);
  const range = rangeOf(
    values,
    "auto",
    values.filter((value) => meritOf(value) === 1),
  );
  const draw = (dimension: Dimension) => (): EChartsOption => ({
    xAxis: xAxisOf(planOf(dimension)),
    yAxis: yAxisOf({ name: objective.metric, ...range }),
    series: {
      type: "scatter",
      symbolSize: trials.length > 400 ? 4 : 8,
      data: trials.map((trial, at) => ({
        value: [spread(dimension, trial), values[at] ?? NaN],
        symbol: trial.state === "stopped" ? "diamond" : "circle",
        itemStyle: { color: colorAt(meritOf(values[at])), opacity: 0.85 },
        trial: trial.id,
        tip: () => tipOf(trial, objectives),
      })),
    },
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
            inputs={[trials, index, dimension]}
          />
        ))}
      </div>
      <Legend hidden={range.hidden}>
        <RampKey objective={objective} values={values} />
        {trials.some(({ state }) => state === "stopped") && (
          <Key shape="diamond" color="var(--muted)">
            stopped early
          </Key>
        )}
      </Legend>
    </>
  );
}
