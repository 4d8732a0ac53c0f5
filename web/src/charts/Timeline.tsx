import type { EChartsOption } from "echarts";

import type { Span, Timeline as Attempts } from "../api/types";
import { Card, Pending } from "../components/layout";
import { toneOf, wordFor } from "../components/State";
import { NoResults } from "../components/waiting";
import { formatCount, formatDuration, formatTime, shortened } from "../format";
import { labelsOf } from "../labels";
import { useTicks } from "../state/load";
import { useAnswer, useSweep } from "../state/sweep";
import { theme } from "../state/theme";
import { Chart } from "./Chart";
import { Durations } from "./Durations";
import { Legend, StateKeys } from "./Legend";
import { timeUnit, xAxisOf, type Datum } from "./options";

const MOST_NAMED_HOSTS = 40;
const LEAST_PAUSE_SECONDS = 10;
const placeOf = ({ host, gpus }: Span) =>
  gpus.length > 0 ? `${host} · GPU ${gpus.map((gpu) => shortened(gpu, 12)).join()}` : host;

// A row for each host and set of GPUs, and as many more as it ran attempts at once. Jobs and pods, which are a host
// for one attempt each, share rows once there are too many to name.
function rowsOf(spans: Span[]): { names: string[]; rowOf: Map<Span, number> } {
  const areMany = new Set(spans.map(({ host }) => host)).size > MOST_NAMED_HOSTS;
  const places = new Map<string, Span[][]>();
  for (const span of [...spans].sort((left, right) => left.started - right.started)) {
    const place = areMany ? "all hosts" : placeOf(span);
    const rows = places.get(place) ?? [];
    const free = rows.find((row) => (row.at(-1)?.ended ?? Infinity) <= span.started);
    if (free) free.push(span);
    else places.set(place, [...rows, [span]]);
  }
  const rows = [...places]
    .sort(([left], [right]) => left.localeCompare(right, "en", { numeric: true }))
    .flatMap(([place, own]) => own.map((row, index) => ({ name: index === 0 ? place : "", row })));
  return {
    names: rows.map(({ name }) => name),
    rowOf: new Map(rows.flatMap(({ row }, index) => row.map((span) => [span, index]))),
  };
}

// Stretches in which nothing ran for longer than a quarter of all the rest, as between two runs.
function pausesOf(spans: Span[], now: number): { from: number; seconds: number }[] {
  const ordered = [...spans].sort((left, right) => left.started - right.started);
  const gaps = [];
  let [reached, busy] = [ordered[0]?.started ?? 0, 0];
  for (const { started, ended } of ordered) {
    if (started > reached) gaps.push({ from: reached, seconds: started - reached });
    const end = Math.max(reached, ended ?? now);
    busy += Math.max(0, end - Math.max(reached, started));
    reached = end;
  }
  return gaps.filter(({ seconds }) => seconds > Math.max(LEAST_PAUSE_SECONDS, busy / 4));
}

function TimelineChart({ timeline }: { timeline: Attempts }) {
  const { feed } = useSweep();
  const spans = timeline.attempts;
  const ticks = useTicks(
    2000,
    spans.some(({ ended }) => ended === null),
  );
  const { names, rowOf } = rowsOf(spans);
  const labels = labelsOf(names, 28);
  const began = Math.min(...spans.map(({ started }) => started));
  const pauses = pausesOf(spans, feed.now);
  const clock = (time: number) =>
    pauses.reduce((sum, { from, seconds }) => sum - (time > from ? seconds : 0), time - began);

  const draw = (): EChartsOption => {
    const endOf = (span: Span) => span.ended ?? Math.max(span.started, feed.now);
    const unit = timeUnit(clock(Math.max(...spans.map(endOf))));
    const data = spans.map((span): Datum => ({
      value: [clock(span.started) / unit, clock(endOf(span)) / unit, rowOf.get(span) ?? 0],
      trial: span.trial,
      tip: () => ({
        title: `Trial ${span.trial}, ${span.run > 0 ? `run ${span.run}, ` : ""}attempt ${span.attempt}${span.rank > 0 ? `, worker ${span.rank}` : ""}`,
        rows: [
          ["state", wordFor(span.state)],
          ["on", placeOf(span)],
          ["started", formatTime(span.started)],
          ["took", formatDuration(endOf(span) - span.started)],
        ],
      }),
    }));
    return {
      xAxis: xAxisOf({
        name: `time since ${formatTime(began)}${pauses.length > 0 ? ", without the pauses" : ""}`,
        min: 0,
        format: (value) => formatDuration(value * unit),
      }),
      yAxis: {
        type: "category",
        inverse: true,
        data: names.map((_, index) => index),
        axisLine: { show: false },
        axisTick: { show: false },
        axisLabel: {
          color: theme.color("text"),
          interval: 0,
          formatter: (row: string) => labels[Number(row)] ?? "",
        },
      },
      series: {
        type: "custom",
        markLine: {
          silent: true,
          symbol: "none",
          lineStyle: { color: theme.color("text") },
          label: { position: "start", color: theme.color("muted"), fontSize: 11, formatter: "{b}" },
          data: pauses.map(({ from, seconds }) => ({
            xAxis: clock(from) / unit,
            name: `${formatDuration(seconds)} idle`,
          })),
        },
        clip: true,
        encode: { x: [0, 1], y: 2 },
        data,
        renderItem: ({ dataIndex }, api) => {
          const [x = 0, y = 0] = api.coord([api.value(0), api.value(2)]);
          const width = Math.max(1, (api.coord([api.value(1), api.value(2)])[0] ?? 0) - x - 1);
          const height = Math.min(24, 0.75 * ((api.size?.([0, 1]) as number[])[1] ?? 0));
          const { trial = 0, state = "" } = spans[dataIndex] ?? {};
          const tone = toneOf(state);
          const text = `${{ bad: "× ", cut: "◆ " }[tone as string] ?? ""}${trial}`;
          return {
            type: "rect",
            shape: { x, y: y - height / 2, width, height, r: width > 6 ? 3 : 0 },
            // A stopped attempt is pale, so that it differs from a success in more than its hue.
            style: { fill: theme.color(tone), fillOpacity: tone === "cut" ? 0.35 : 1 },
            textConfig: { position: "inside" },
            textContent: {
              type: "text",
              style: {
                text: width > 7 * text.length + 4 && height > 11 ? text : "",
                fill: theme.color(tone === "cut" ? "text" : "surface"),
                fontFamily: theme.color("font"),
                fontSize: 11,
                fontWeight: 600,
              },
            },
          };
        },
      },
    };
  };
  const height = 80 + names.length * (names.length > 24 ? 16 : 34);
  return (
    <>
      <Chart label="Attempts over time, by host" height={height} draw={draw} inputs={[timeline, ticks]} zooms />
      <Legend>
        <StateKeys states={spans.map(({ state }) => state)} />
        {timeline.shown < timeline.total && (
          <span>
            The latest {formatCount(timeline.shown)} of {formatCount(timeline.total)} attempts
          </span>
        )}
      </Legend>
    </>
  );
}

export function Timeline() {
  const loaded = useAnswer<Attempts>("/timeline");
  return (
    <>
      <Card
        title="Timeline"
        note="Each bar is an attempt, on the host and GPUs that ran it. A gap is time that went unused."
      >
        {!loaded.data ? (
          <Pending what="the attempts" of={loaded} />
        ) : loaded.data.total === 0 ? (
          <NoResults needed="a trial to start" />
        ) : (
          <TimelineChart timeline={loaded.data} />
        )}
      </Card>
      {loaded.data && loaded.data.total > 0 && (
        <Card title="Durations" note={loaded.data.shown < loaded.data.total && "Of the trials in the timeline above."}>
          <Durations spans={loaded.data.attempts} />
        </Card>
      )}
    </>
  );
}
