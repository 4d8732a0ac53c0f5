import type { EChartsOption, LineSeriesOption, ScatterSeriesOption } from "echarts";
import type { ComponentChildren } from "preact";

import { isLive } from "../api/query";
import type { Curve, Trial } from "../api/types";
import { Empty, Pending } from "../components/layout";
import { brief, numberOf, plotted } from "../format";
import { useLoad } from "../state/load";
import { trialHref, useSweep, type Sweep } from "../state/sweep";
import { theme } from "../state/theme";
import { Chart, seriesId } from "./Chart";
import { Key, Legend } from "./Legend";
import { rangeOf, xAxisOf, yAxisOf, type Datum, type Scale } from "./options";

const MOST_HOVER_POINTS = 6000;

type Series = LineSeriesOption | ScatterSeriesOption;

export interface Look {
  color: string;
  dashed?: boolean;
  width?: number;
}

interface Props {
  // Later trials are drawn on top.
  trials: Trial[];
  metric: string;
  scale?: Scale;
  height: number;
  lookOf: (trial: Trial, index: number) => Look;
  // Entries for the legend.
  children?: ComponentChildren;
}

// The line, its last point if it was stopped or goes on, and where the scheduler expected it to end.
function seriesOf(
  trial: Trial,
  curve: Curve,
  metric: string,
  look: Look,
  { log, showsPoints }: { log?: boolean; showsPoints: boolean },
  prediction: number[] | null,
): Series[] {
  const points = curve.steps.map((step, index): Datum => {
    const rows: [string, string][] = [
      ["step", String(step)],
      [metric, brief(curve.values[index])],
    ];
    return {
      value: [step, plotted(curve.values[index], log)],
      tip: () => ({ title: `Trial ${trial.id}, ${trial.state}`, rows }),
    };
  });
  const last = points.filter(({ value }) => !Number.isNaN(value[1])).at(-1);
  if (!last) return [];
  const { color, dashed, width = 1.6 } = look;
  const withReason = (datum: Datum, ...rows: [string, string][]): Datum => ({
    value: datum.value,
    trial: trial.id,
    tip: () => ({ title: `Trial ${trial.id}, ${trial.state}`, rows: [...rows, ["reason", trial.reason]] }),
  });
  const series: Series[] = [
    {
      id: seriesId(trial.id),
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
  ];
  if (trial.state === "stopped" || isLive(trial) || points.length === 1) {
    const isStopped = trial.state === "stopped";
    const data = [withReason(last, ["step", brief(last.value[0])], [metric, brief(last.value[1])])];
    const itemStyle = { opacity: 1, borderColor: theme.color("surface"), borderWidth: 1 };
    series.push({
      type: "scatter",
      z: 4,
      color,
      symbol: isStopped ? "diamond" : "circle",
      symbolSize: isStopped ? 11 : 8,
      itemStyle,
      data,
    });
  }
  if (prediction) {
    const data = [
      { value: last.value, symbol: "none" },
      withReason({ value: prediction }, ["predicted", brief(trial.predicted)]),
    ];
    const itemStyle = { color: theme.color("surface"), borderColor: color, borderWidth: 1.5 };
    series.push({
      type: "line",
      symbol: "circle",
      symbolSize: 6,
      itemStyle,
      lineStyle: { color, width: 1, type: "dotted" },
      data,
    });
  }
  return series;
}

function predictionOf({ status, overview }: Sweep, trial: Trial, metric: string): number[] | null {
  return metric === status.objective[0].metric && overview.full_step !== null && typeof trial.predicted === "number"
    ? [overview.full_step, trial.predicted]
    : null;
}

export function Curves({ trials, metric, scale = "auto", height, lookOf, children }: Props) {
  const sweep = useSweep();
  const { feed, status } = sweep;
  const ids = trials.map(({ id }) => id).sort((left, right) => left - right);
  const version = trials
    .map(({ id, step, state, metrics, attempts }) =>
      JSON.stringify([id, step, state, metrics[metric], attempts.length]),
    )
    .join();
  const load = async () => ({ metric, curves: await feed.loadCurves(trials, metric, trials.length > 8 ? 120 : 600) });
  const loaded = useLoad(load, metric, `${ids.join()} ${version} ${String(feed.outage)}`, trials.length > 8 ? 1000 : 0);
  if (loaded.data?.metric !== metric) return <Pending what={`the curves of ${metric}`} of={loaded} />;
  const { curves } = loaded.data;
  const values = trials.flatMap(({ id }) => curves.get(id)?.values.map(numberOf) ?? []);
  if (!values.some(Number.isFinite)) {
    if (values.length > 0) return <Empty title={`No report of ${metric} is a finite number`} />;
    return trials.some(isLive) ? (
      <Empty title={`Waiting for a report of ${metric}`} />
    ) : (
      <Empty title={`There is no curve of ${metric}`} />
    );
  }

  const range = rangeOf(values, scale, [numberOf(status.best?.metrics[metric])]);
  const style = { log: range.log, showsPoints: trials.length > 1 && values.length <= MOST_HOVER_POINTS };
  const draw = (): EChartsOption => ({
    tooltip:
      trials.length === 1
        ? { trigger: "axis", axisPointer: { lineStyle: { color: theme.color("quiet") } } }
        : { trigger: "item" },
    xAxis: xAxisOf({ name: "step", whole: true }),
    yAxis: yAxisOf({ name: metric, ...range }),
    series: trials.flatMap((trial, index) => {
      const curve = curves.get(trial.id);
      return curve
        ? seriesOf(trial, curve, metric, lookOf(trial, index), style, predictionOf(sweep, trial, metric))
        : [];
    }),
  });
  return (
    <>
      <Chart
        key={`${metric} ${scale}`}
        label={`${metric} over the steps`}
        height={height}
        draw={draw}
        inputs={[curves, range.log, ids.join(), sweep.overview.full_step]}
        zooms
      />
      <Legend hidden={range.hidden}>{children}</Legend>
    </>
  );
}

// For a legend: the marks at the ends of these trials' curves.
export function EndKeys({ trials, metric }: { trials: Trial[]; metric: string }) {
  const sweep = useSweep();
  return (
    <>
      {trials.some(({ state }) => state === "stopped") && (
        <Key shape="diamond" color="var(--muted)">
          stopped here
        </Key>
      )}
      {trials.some((trial) => predictionOf(sweep, trial, metric)) && (
        <Key shape="ring" color="var(--muted)">
          predicted end
        </Key>
      )}
    </>
  );
}

export function TrialKey({ id, look, note }: { id: number; look: Look; note?: string }) {
  return (
    <Key shape={look.dashed ? "dashed" : "line"} color={look.color}>
      <a href={trialHref(useSweep().feed, id)}>Trial {id}</a>
      {note}
    </Key>
  );
}
