import type { EChartsOption, LineSeriesOption } from "echarts";

import { intervalOf } from "../api/results";
import type { History, TimedResult } from "../api/types";
import { Segments } from "../components/controls";
import { Card, Pending } from "../components/layout";
import { NoResults } from "../components/waiting";
import { brief, formatCount, formatDuration, formatInterval, formatTime, numberOf, plotted } from "../format";
import { useChoice } from "../state/route";
import { useAnswer, useSweep } from "../state/sweep";
import { theme } from "../state/theme";
import { Chart } from "./Chart";
import { BaselineKey, baselineSeries, useBaseline } from "./defaults";
import { Key, Legend } from "./Legend";
import { rangeOf, timeUnit, xAxisOf, yAxisOf, type Datum } from "./options";

const OVER = ["trials", "time"] as const;
const STOPPED = ["shown", "hidden"] as const;

const MANY_RESULTS = 300;

// One series of upright strokes, with a gap after each.
function intervalSeries(results: TimedResult[], xOf: (result: TimedResult) => number, log = false): LineSeriesOption {
  const data = results.flatMap((result) => {
    const [low = NaN, high = NaN] = intervalOf(result) ?? [];
    // A logarithmic axis has no place for an end at or below 0.
    return [log && low <= 0 ? plotted(result.value) : low, high, NaN].map((y) => [xOf(result), y]);
  });
  const lineStyle = { color: theme.color("good"), width: 1.5, opacity: 0.5 };
  return { type: "line", silent: true, showSymbol: false, lineStyle, data };
}

function ProgressChart({ history, over }: { history: History; over: (typeof OVER)[number] }) {
  const { metric } = useSweep().status.objective[0];
  // Stopped trials end far below the rest, and so flatten the line.
  const [stopped, setStopped] = useChoice("stopped", STOPPED);
  const results = history.results.filter(({ state }) => state !== "stopped" || stopped === "shown");
  const records = over === "time" ? history.best_by_time : history.best_by_trial;
  const unit = timeUnit(Math.max(...history.results.map(({ elapsed }) => elapsed)));
  const valuesOf = (outcomes: TimedResult[]) => outcomes.map(({ value }) => numberOf(value));
  const baseline = useBaseline();
  const extra = baseline ? [baseline.value] : [];
  const range = rangeOf([...valuesOf([...results, ...records]), ...extra], "auto", [
    ...valuesOf(records.slice(-1)),
    ...extra,
  ]);
  // Many intervals would hide the results, so then only the records have theirs.
  const measured = (results.length > MANY_RESULTS ? records : results).filter(intervalOf);

  const draw = (): EChartsOption => {
    const xOf = ({ trial, elapsed }: TimedResult) => (over === "time" ? elapsed / unit : trial);
    const datum = (outcome: TimedResult): Datum => ({
      value: [xOf(outcome), plotted(outcome.value)],
      trial: outcome.trial,
      tip: () => ({
        title: `Trial ${outcome.trial}, ${outcome.state}`,
        rows: [
          [metric, brief(outcome.value)],
          ...(outcome.interval ? [["90% interval", formatInterval(outcome.interval)] as [string, string]] : []),
          ["ended", formatTime(outcome.time)],
        ],
      }),
    });
    const dots = (state: string, symbol: string, color: string) => ({
      type: "scatter" as const,
      symbol,
      // Many dots are drawn as one shape, which is several times as fast.
      large: true,
      largeThreshold: MANY_RESULTS,
      symbolSize: (results.length > MANY_RESULTS ? 4 : 7) + (symbol === "diamond" ? 1.5 : 0),
      itemStyle: { color: theme.color(color), opacity: 0.6 },
      data: results.filter((outcome) => outcome.state === state).map(datum),
    });
    const end = {
      value: [Math.max(...[...history.results, ...records].map(xOf)), plotted(records.at(-1)?.value)],
      symbol: "none",
    };
    return {
      xAxis: xAxisOf(
        over === "time"
          ? { name: "running time", min: 0, format: (value) => formatDuration(value * unit) }
          : { name: "trial", min: 0, whole: true, format: formatCount },
      ),
      yAxis: yAxisOf({ name: metric, ...range }),
      series: [
        ...baselineSeries(baseline, 0, end.value[0] ?? 0),
        intervalSeries(measured, xOf, range.log),
        dots("stopped", "diamond", "cut"),
        dots("succeeded", "circle", "good"),
        {
          type: "line",
          step: "end",
          z: 5,
          symbol: "circle",
          symbolSize: 7,
          lineStyle: { width: 2 },
          color: theme.color("accent"),
          data: [...records.map(datum), end],
        },
      ],
    };
  };
  return (
    <>
      <Chart
        key={`${over} ${stopped}`}
        label={`The best ${metric} so far, over ${over}`}
        height={300}
        draw={draw}
        inputs={[history, baseline?.value]}
        zooms
      />
      <Legend hidden={range.hidden}>
        <Key shape="line" color="var(--accent)">
          best so far
        </Key>
        <Key shape="dot" color="var(--good)">
          succeeded
        </Key>
        {measured.length > 0 && (
          <Key shape="stroke" color="var(--good)">
            90% interval
          </Key>
        )}
        <BaselineKey baseline={baseline} />
        {history.results.some(({ state }) => state === "stopped") && (
          <label class="key">
            <Key shape="diamond" color="var(--cut)">
              stopped early
            </Key>
            <input
              type="checkbox"
              checked={stopped === "shown"}
              onChange={() => setStopped(stopped === "shown" ? "hidden" : "shown")}
            />
          </label>
        )}
        {history.results.length < history.total && (
          <span>
            {formatCount(results.length)} of {formatCount(history.total)} results are drawn
          </span>
        )}
      </Legend>
    </>
  );
}

export function Progress() {
  const [over, setOver] = useChoice("over", OVER);
  const loaded = useAnswer<History>("/history");
  const actions = (
    <Segments label="Horizontal axis" choices={OVER} value={over} onChange={setOver} wordOf={(one) => `Over ${one}`} />
  );
  return (
    <Card title="Best so far" actions={actions}>
      {!loaded.data ? (
        <Pending what="the results" of={loaded} />
      ) : loaded.data.total === 0 ? (
        <NoResults />
      ) : (
        <ProgressChart history={loaded.data} over={over} />
      )}
    </Card>
  );
}
