import { contours } from "d3-contour";
import type { CustomSeriesOption, EChartsOption, ScatterSeriesOption } from "echarts";

import { isInfeasible } from "../api/results";
import { withSharesApart } from "../api/space";
import { Select } from "../components/controls";
import { Card, Empty } from "../components/layout";
import { NoResults } from "../components/waiting";
import { useChoice } from "../state/route";
import { useSweep } from "../state/sweep";
import { theme } from "../state/theme";
import { Chart } from "./Chart";
import { fromUnit, planOf, spread, toUnit, type Dimension } from "./dimensions";
import { gapsAlong } from "./existence";
import { InfeasibleKey, Legend, RampKey } from "./Legend";
import { colorAt, meritAmong, tipOf, xAxisOf, yAxisOf } from "./options";
import type { EffectProps } from "./Slices";

const CELLS = 56;
const BANDS = 12;
const LEAST_TRIALS = 4;

// The merit across the unit square, as a mean of the trials' that weighs the near ones most.
function surfaceOf(samples: { x: number; y: number; merit: number }[]): number[] {
  const softness = 0.12 / Math.sqrt(samples.length) + 0.006;
  return Array.from({ length: CELLS * CELLS }, (_, cell) => {
    const [x, y] = [((cell % CELLS) + 0.5) / CELLS, (Math.floor(cell / CELLS) + 0.5) / CELLS];
    let [sum, weights] = [0, 0];
    for (const sample of samples) {
      const distance = (sample.x - x) ** 2 + (sample.y - y) ** 2 + softness;
      const weight = 1 / (distance * distance * distance * distance);
      sum += weight * sample.merit;
      weights += weight;
    }
    return sum / weights;
  });
}

// Each band is painted over those of less merit.
function bandsOf(surface: number[], across: Dimension, up: Dimension): CustomSeriesOption {
  const thresholds = Array.from({ length: BANDS }, (_, band) => band / BANDS);
  const bands = contours()
    .size([CELLS, CELLS])
    .thresholds(thresholds)(surface)
    .filter(({ coordinates }) => coordinates.length > 0);
  return {
    type: "custom",
    silent: true,
    clip: true,
    data: [[across.high, up.high]],
    renderItem: (_, api) => {
      const pixel = ([x = 0, y = 0]: number[]) =>
        api.coord([fromUnit(across, x / CELLS), fromUnit(up, y / CELLS)]).join(" ");
      const children = bands.map(({ coordinates, value }) => ({
        type: "path" as const,
        shape: {
          pathData: coordinates
            .flat()
            .map((ring) => `M${ring.map(pixel).join("L")}Z`)
            .join(""),
        },
        style: { fill: colorAt(value + 0.5 / BANDS), stroke: "rgba(255, 255, 255, 0.25)", lineWidth: 0.6 },
      }));
      return { type: "group", children };
    },
  };
}

// Each box is [left, right, bottom, top], in the axes' units.
function blanksOf(boxes: number[][], across: Dimension, up: Dimension): CustomSeriesOption {
  // A box reaches a little past the end of an axis, so that no rim of colour is left.
  const past = (unit = 0) => (unit === 0 ? -0.01 : unit === 1 ? 1.01 : unit);
  return {
    type: "custom",
    silent: true,
    clip: true,
    z: 3,
    data: boxes.map(() => [across.high, up.high]),
    renderItem: ({ dataIndex }, api) => {
      const [left, right, bottom, top] = boxes[dataIndex] ?? [];
      const [x = 0, y = 0] = api.coord([fromUnit(across, past(left)), fromUnit(up, past(top))]);
      const [endX = 0, endY = 0] = api.coord([fromUnit(across, past(right)), fromUnit(up, past(bottom))]);
      return {
        type: "rect",
        shape: { x, y, width: endX - x, height: endY - y },
        style: { fill: theme.color("surface") },
      };
    },
  };
}

function ContourChart({
  trials,
  index,
  across,
  up,
}: Omit<EffectProps, "dimensions"> & { across: Dimension; up: Dimension }) {
  const { config, status } = useSweep();
  const objectives = status.objective;
  const objective = objectives[index] ?? objectives[0];
  const placed = trials.filter((trial) => Number.isFinite(toUnit(across, across.of(trial)) + toUnit(up, up.of(trial))));
  if (placed.length < LEAST_TRIALS)
    return <NoResults needed={`${LEAST_TRIALS} results with both ${across.name} and ${up.name}`} />;
  const values = placed.map((trial) => trial.values[index]);
  const space = withSharesApart(config.space);
  const blanks = [
    ...gapsAlong(across, up, trials, space).map((gap) => [...gap, 0, 1]),
    ...gapsAlong(up, across, trials, space).map((gap) => [0, 1, ...gap]),
  ];
  const draw = (): EChartsOption => {
    const meritOf = meritAmong(values, objective);
    const samples = placed.map((trial) => ({
      x: toUnit(across, across.of(trial)),
      y: toUnit(up, up.of(trial)),
      merit: meritOf(trial.values[index]),
    }));
    return {
      xAxis: xAxisOf(planOf(across, 0.012)),
      yAxis: yAxisOf(planOf(up, 0.02)),
      series: [
        bandsOf(surfaceOf(samples), across, up),
        blanksOf(blanks, across, up),
        {
          type: "scatter",
          z: 4,
          symbolSize: placed.length > 400 ? 3 : 7,
          itemStyle: {
            color: theme.color("surface"),
            borderColor: theme.color("text"),
            borderWidth: placed.length > 400 ? 0.4 : 1,
            opacity: 0.9,
          },
          data: placed.map((trial) => ({
            value: [spread(across, trial), spread(up, trial, 0.414214)],
            ...(isInfeasible(trial) && { symbol: "triangle", itemStyle: { color: theme.color("bad") } }),
            trial: trial.id,
            tip: () => tipOf(trial, objectives),
          })),
        } satisfies ScatterSeriesOption,
      ],
    };
  };
  const label = `${objective.metric} over ${across.name} and ${up.name}`;
  return (
    <>
      <Chart key={label} label={label} height={420} draw={draw} inputs={[trials, across, up]} />
      <Legend>
        <RampKey objective={objective} values={values} />
        <span>Smoothed from the trials, which are the dots</span>
        <InfeasibleKey shape="triangle" trials={placed} />
        {blanks.length > 0 && (
          <span>
            Blank where no trial has both {across.name} and {up.name}
          </span>
        )}
      </Legend>
    </>
  );
}

// `dimensions` come with the most important first.
export function Contour({ trials, index, dimensions }: EffectProps) {
  const numbersFirst = [...dimensions].sort((left, right) => Number(!!left.choices) - Number(!!right.choices));
  const names = numbersFirst.map(({ name }) => name);
  const [x, setX] = useChoice("x", names);
  const others = names.filter((name) => name !== x);
  const [y, setY] = useChoice("y", others);
  const [across, up] = [x, y].map((chosen) => dimensions.find(({ name }) => name === chosen));
  const actions = up && (
    <>
      <Select label="Across" choices={names} value={x} onChange={setX} />
      <Select label="Up" choices={others} value={y} onChange={setY} />
    </>
  );
  return (
    <Card title="Contour" actions={actions}>
      {across && up ? (
        <ContourChart trials={trials} index={index} across={across} up={up} />
      ) : (
        <Empty title="A contour needs two parameters that vary" />
      )}
    </Card>
  );
}
