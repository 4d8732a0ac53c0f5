import type { EChartsOption } from "echarts";

import { shownState } from "../api/query";
import type { Span } from "../api/types";
import { toneOf, wordFor } from "../components/State";
import { formatCount, formatDuration } from "../format";
import { theme } from "../state/theme";
import { Chart } from "./Chart";
import { Legend, StateKeys } from "./Legend";
import { timeUnit, xAxisOf, yAxisOf } from "./options";

// A bar for each trial: all its attempts together, in the colour of the trial's state.
export function Durations({ spans }: { spans: Span[] }) {
  const totals = new Map(
    spans.map((span) => [
      span.trial,
      { seconds: span.trial_duration, state: shownState({ state: span.trial_state, attempts: [span] }) },
    ]),
  );
  const draw = (): EChartsOption => {
    const unit = timeUnit(Math.max(...[...totals.values()].map(({ seconds }) => seconds)));
    const ids = [...totals.keys()];
    return {
      xAxis: xAxisOf({
        name: "trial",
        whole: true,
        min: Math.min(...ids) - 0.7,
        max: Math.max(...ids) + 0.7,
        format: formatCount,
      }),
      yAxis: yAxisOf({ min: 0, format: (value) => formatDuration(value * unit) }),
      series: {
        type: "bar",
        barMaxWidth: 28,
        data: [...totals].map(([trial, { seconds, state }]) => ({
          value: [trial, seconds / unit],
          itemStyle: { color: theme.color(toneOf(state)), opacity: state === "stopped" ? 0.35 : 1 },
          trial,
          tip: () => ({ title: `Trial ${trial}, ${wordFor(state)}`, rows: [["took", formatDuration(seconds)]] }),
        })),
      },
    };
  };
  return (
    <>
      <Chart label="How long each trial ran" height={240} draw={draw} inputs={[spans]} zooms />
      <Legend>
        <StateKeys states={[...totals.values()].map(({ state }) => state)} />
      </Legend>
    </>
  );
}
