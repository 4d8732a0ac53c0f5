// Draws learning curves that are loaded already.
import type { EChartsOption, LineSeriesOption, ScatterSeriesOption } from "echarts";
import type { ComponentChildren } from "preact";

import { isLive } from "../api/query";
import type { Curve, TrialState } from "../api/types";
import { brief, numberOf, plotted } from "../format";
import { theme } from "../state/theme";
import { Chart, seriesId } from "./Chart";
import { Key, Legend } from "./Legend";
import { rangeOf, xAxisOf, yAxisOf, type Datum, type Scale } from "./options";

const MOST_HOVER_POINTS = 6000;
const CROSS = "path://M1 0L5 4L9 0L10 1L6 5L10 9L9 10L5 6L1 10L0 9L4 5L0 1Z";

type Series = LineSeriesOption | ScatterSeriesOption;

export interface Look {
  color: string;
  dashed?: boolean;
  width?: number;
}

// One run's curve, with what has become of that run.
export interface Line {
  curve: Curve;
  title: string;
  state: TrialState;
  reason: string;
  look: Look;
  // The step and the value at which the scheduler expected it to end.
  prediction: [number, number] | null;
}

interface Style {
  metric: string;
  log?: boolean;
  showsPoints: boolean;
}

const isPlaced = (datum: Datum | undefined) => Number.isFinite(datum?.value[1]);

function dotted(color: string, from: Datum, to: Datum | { value: number[]; symbol: string }): Series {
  return {
    type: "line",
    symbol: "circle",
    symbolSize: 6,
    itemStyle: { color: theme.color("surface"), borderColor: color, borderWidth: 1.5 },
    lineStyle: { color, width: 1, type: "dotted" },
    data: [{ value: from.value, symbol: "none" }, to],
  };
}

// Marks where the run was stopped or has got to, and where it was expected to end. A run may be stopped at a step that
// has no value of this metric. Its mark is then hollow, and level with the value before.
function endMarksOf(
  { curve, title, state, reason, look, prediction }: Line,
  points: Datum[],
  metric: string,
): Series[] {
  const { color } = look;
  const placed = points.filter(isPlaced);
  const isStopped = state === "stopped";
  const last =
    (isStopped ? placed.filter(({ value: [step = 0] }) => step <= curve.step).at(-1) : undefined) ?? placed.at(-1);
  if (!last) return [];
  const [lastStep = 0, height = 0] = last.value;
  const step = isStopped ? curve.step : lastStep;
  const marked = (value: number[], ...rows: [string, string][]): Datum => ({
    value,
    trial: curve.trial,
    tip: () => ({ title, rows: [...rows, ["reason", reason]] }),
  });
  const reported = curve.values[curve.steps.lastIndexOf(step)];
  const end = marked(
    [step, height],
    ["step", String(step)],
    [metric, reported === undefined ? "not reported" : brief(reported)],
  );
  const series: Series[] = step > lastStep ? [dotted(color, last, { value: end.value, symbol: "none" })] : [];
  if (isStopped || isLive({ state })) {
    const surface = theme.color("surface");
    series.push({
      type: "scatter",
      z: 4,
      symbol: isStopped ? "diamond" : "circle",
      symbolSize: isStopped ? 11 : 8,
      itemStyle:
        step === lastStep
          ? { opacity: 1, color, borderColor: surface, borderWidth: 1 }
          : { opacity: 1, color: surface, borderColor: color, borderWidth: 1.5 },
      data: [end],
    });
  }
  if (prediction) series.push(dotted(color, end, marked(prediction, ["predicted", brief(prediction[1])])));
  return series;
}

function seriesOf(line: Line, { metric, log, showsPoints }: Style): Series[] {
  const { curve, title } = line;
  const { color, dashed, width = 1.6 } = line.look;
  const points = curve.steps.map((step, index): Datum => ({
    value: [step, plotted(curve.values[index], log)],
    trial: curve.trial,
    tip: () => ({
      title,
      rows: [
        ["step", String(step)],
        [metric, brief(curve.values[index])],
      ],
    }),
  }));
  // No stroke shows a value between two gaps.
  const lone = points.filter(
    (point, index) => isPlaced(point) && !isPlaced(points[index - 1]) && !isPlaced(points[index + 1]),
  );
  const gaps = points
    .filter((_, index) => !Number.isFinite(numberOf(curve.values[index])))
    .map((point) => ({ ...point, value: [point.value[0] ?? 0, 1] }));
  const marks: ScatterSeriesOption[] = [
    { type: "scatter", color, symbolSize: 6, itemStyle: { opacity: 1 }, data: lone },
    { type: "scatter", color, yAxisIndex: 1, symbol: CROSS, symbolSize: 8, itemStyle: { opacity: 1 }, data: gaps },
  ];
  return [
    {
      id: seriesId(curve.trial, curve.run),
      type: "line",
      color,
      data: points,
      // The points are invisible until the pointer is on one.
      showSymbol: showsPoints,
      itemStyle: { opacity: showsPoints ? 0 : 1 },
      symbol: "circle",
      symbolSize: 6,
      triggerEvent: "line",
      lineStyle: { width, type: dashed ? "dashed" : "solid" },
      emphasis: { itemStyle: { opacity: 1 }, lineStyle: { width: width + 1.5 } },
    },
    ...marks.filter(({ data }) => data?.length),
    ...endMarksOf(line, points, metric),
  ];
}

interface Props {
  // Later lines are drawn on top.
  lines: Line[];
  metric: string;
  scale: Scale;
  height: number;
  // A value that the axis reaches, however far it is from the rest.
  kept: number;
  // Entries for the legend.
  children?: ComponentChildren;
}

export function CurveChart({ lines, metric, scale, height, kept, children }: Props) {
  const values = lines.flatMap(({ curve }) => curve.values.map(numberOf));
  const finite = values.filter(Number.isFinite);
  const range = rangeOf(finite, scale, [kept]);
  const style = { metric, log: range.log, showsPoints: lines.length > 1 && values.length <= MOST_HOVER_POINTS };
  const draw = (): EChartsOption => ({
    tooltip:
      lines.length === 1
        ? { trigger: "axis", axisPointer: { axis: "x", lineStyle: { color: theme.color("quiet") } } }
        : { trigger: "item" },
    xAxis: xAxisOf({ name: "step", whole: true }),
    // The marks of values that are not finite lie along the top, on an axis of their own.
    yAxis: [yAxisOf({ name: metric, ...range }), { type: "value", show: false, min: 0, max: 1 }],
    series: lines.flatMap((line) => seriesOf(line, style)),
  });
  const looks = JSON.stringify(lines.map(({ state, reason, look, prediction }) => [state, reason, look, prediction]));
  return (
    <>
      <Chart
        key={`${metric} ${scale}`}
        label={`${metric} over the steps`}
        height={height}
        draw={draw}
        inputs={[looks, range.log, ...lines.map(({ curve }) => curve)]}
        zooms
      />
      <Legend hidden={range.hidden}>
        {children}
        {finite.length < values.length && (
          <Key shape="cross" color="var(--muted)">
            NaN or infinite
          </Key>
        )}
      </Legend>
    </>
  );
}
