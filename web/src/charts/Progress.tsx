import type { EChartsOption } from "echarts";

import type { History, TimedResult } from "../api/types";
import { Segments } from "../components/controls";
import { Card, Pending } from "../components/layout";
import { NoResults } from "../components/waiting";
import { brief, formatCount, formatDuration, formatTime, numberOf, plotted } from "../format";
import { useChoice } from "../state/route";
import { useAnswer, useSweep } from "../state/sweep";
import { theme } from "../state/theme";
import { Chart } from "./Chart";
import { Key, Legend } from "./Legend";
import { rangeOf, timeUnit, xAxisOf, yAxisOf, type Datum } from "./options";

const OVER = ["trials", "time"] as const;
const STOPPED = ["shown", "hidden"] as const;

function ProgressChart({ history, over }: { history: History; over: (typeof OVER)[number] }) {
  const { metric } = useSweep().status.objective[0];
  // Stopped trials end far below the rest, and so flatten the line.
  const [stopped, setStopped] = useChoice("stopped", STOPPED);
  const results = history.results.filter(({ state }) => state !== "stopped" || stopped === "shown");
  const records = over === "time" ? history.best_by_time : history.best_by_trial;
  const unit = timeUnit(Math.max(...history.results.map(({ elapsed }) => elapsed)));
  const valuesOf = (outcomes: TimedResult[]) => outcomes.map(({ value }) => numberOf(value));
  const range = rangeOf(valuesOf([...results, ...records]), "auto", valuesOf(records.slice(-1)));

  const draw = (): EChartsOption => {
    const xOf = ({ trial, elapsed }: TimedResult) => (over === "time" ? elapsed / unit : trial);
    const datum = (outcome: TimedResult): Datum => ({
      value: [xOf(outcome), plotted(outcome.value)],
      trial: outcome.trial,
      tip: () => ({
        title: `Trial ${outcome.trial}, ${outcome.state}`,
        rows: [
          [metric, brief(outcome.value)],
          ["ended", formatTime(outcome.time)],
        ],
      }),
    });
    const dots = (state: string, symbol: string, color: string) => ({
      type: "scatter" as const,
      symbol,
      symbolSize: (results.length > 300 ? 4 : 7) + (symbol === "diamond" ? 1.5 : 0),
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
        inputs={[history]}
        zooms
      />
      <Legend hidden={range.hidden}>
        <Key shape="line" color="var(--accent)">
          best so far
        </Key>
        <Key shape="dot" color="var(--good)">
          succeeded
        </Key>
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
