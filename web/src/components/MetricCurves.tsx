import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import { isLive } from "../api/query";
import type { Trial } from "../api/types";
import { Curves, EndKeys } from "../charts/Curves";
import { Legend } from "../charts/Legend";
import { lookOf, SCALES } from "../charts/options";
import { numberOf } from "../format";
import { useChoice } from "../state/route";
import { useSweep } from "../state/sweep";
import { Button, Segments } from "./controls";
import { Card, Empty } from "./layout";

const SHOWN_AT_FIRST = 6;

// A chart for each metric that one of these trials has reported.
export function MetricCurves({ trials, keys }: { trials: Trial[]; keys?: ComponentChildren }) {
  const { status, overview } = useSweep();
  const [scale, setScale] = useChoice("scale", SCALES);
  const [showsAll, setShowsAll] = useState(false);
  const reported = trials.flatMap(({ metrics }) =>
    Object.keys(metrics).filter((name) => metrics[name] === "NaN" || !Number.isNaN(numberOf(metrics[name]))),
  );
  const metrics = [...new Set([...overview.metrics.filter((name) => reported.includes(name)), ...reported])];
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
          <div key={metric}>
            <Curves
              trials={trials}
              metric={metric}
              scale={scale}
              height={260}
              lookOf={(_, index) => ({ ...lookOf(index), width: 2 })}
            />
          </div>
        ))}
      </div>
      <Legend>
        {keys}
        <EndKeys trials={metrics.length > 0 ? trials : []} metric={status.objective[0].metric} />
      </Legend>
    </Card>
  );
}
