import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import { isLive } from "../api/query";
import type { Trial } from "../api/types";
import { Curves, EndKeys, RunCurves } from "../charts/Curves";
import { Key, Legend } from "../charts/Legend";
import { lookOf, SCALES } from "../charts/options";
import { numberOf } from "../format";
import { useChoice } from "../state/route";
import { useSweep } from "../state/sweep";
import { useTheme } from "../state/theme";
import { Button, Segments } from "./controls";
import { Card, Empty } from "./layout";

const SHOWN_AT_FIRST = 6;
const MOST_RUNS = 20;

interface Props {
  trials: Trial[];
  // With one repeated trial: each of its runs is a line, and this one stands out.
  run?: number;
  keys?: ComponentChildren;
}

// A chart for each metric that one of these trials has reported.
export function MetricCurves({ trials, run, keys }: Props) {
  const theme = useTheme();
  const { status, overview } = useSweep();
  const [scale, setScale] = useChoice("scale", SCALES);
  const [showsAll, setShowsAll] = useState(false);
  const reported = trials.flatMap(({ metrics }) =>
    Object.keys(metrics).filter((name) => metrics[name] === "NaN" || !Number.isNaN(numberOf(metrics[name]))),
  );
  const metrics = [...new Set([...overview.metrics.filter((name) => reported.includes(name)), ...reported])];
  const [first] = trials;
  const others = [...(first?.runs.keys() ?? [])].filter((number) => number !== run).slice(1 - MOST_RUNS);
  const chart = (metric: string) => {
    const plot = { metric, scale, height: 260 };
    if (!first || run === undefined)
      return <Curves {...plot} trials={trials} lookOf={(_, index) => ({ ...lookOf(index), width: 2 })} />;
    const lookOfRun = (number: number) =>
      number === run ? { ...lookOf(0), width: 2.5 } : { color: theme.color("quiet"), width: 1.2 };
    const runs = [...others, run].map((number) => ({ trial: first, run: number, look: lookOfRun(number) }));
    return <RunCurves {...plot} runs={runs} />;
  };
  const actions = metrics.length > 0 && (
    <>
      {!showsAll && metrics.length > SHOWN_AT_FIRST && (
        <Button onClick={() => setShowsAll(true)}>Show all {metrics.length} metrics</Button>
      )}
      <Segments label="Scale" choices={SCALES} value={scale} onChange={setScale} />
    </>
  );
  return (
    <Card title="Curves" actions={actions}>
      {metrics.length === 0 && (
        <Empty title={trials.some(isLive) ? "Waiting for the first report" : "No number was reported"} />
      )}
      <div class={metrics.length === 4 ? "multiples pairs" : "multiples wide"}>
        {metrics.slice(0, showsAll ? undefined : SHOWN_AT_FIRST).map((metric) => (
          <div key={metric}>{chart(metric)}</div>
        ))}
      </div>
      <Legend>
        {keys}
        {run !== undefined && (
          <>
            <Key shape="line" color="var(--accent)">
              run {run}
            </Key>
            <Key shape="line" color="var(--quiet)">
              {first?.runs.length === others.length + 1 ? "the other runs" : `the latest ${others.length} others`}
            </Key>
          </>
        )}
        <EndKeys trials={metrics.length > 0 ? trials : []} metric={status.objective[0].metric} />
      </Legend>
    </Card>
  );
}
