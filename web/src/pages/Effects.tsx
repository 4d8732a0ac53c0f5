import { Fragment } from "preact";
import { useMemo } from "preact/hooks";

import { isConcluded } from "../api/query";
import { Contour } from "../charts/Contour";
import { dimensionsOf } from "../charts/dimensions";
import { Distribution } from "../charts/Distribution";
import { Slices } from "../charts/Slices";
import { Select } from "../components/controls";
import { Card, Pending } from "../components/layout";
import { NoResults } from "../components/waiting";
import { formatCount, numberOf } from "../format";
import type { Loaded } from "../state/load";
import { useChoice } from "../state/route";
import { useAnswer, usePoints, useSweep } from "../state/sweep";

const MOST_SLICES = 24;

type Shares = { name: string; share: number | null; note: string | null }[];

function Importance({ loaded }: { loaded: Loaded<Shares> }) {
  if (!loaded.data) return <Pending what="the importances" of={loaded} />;
  const largest = loaded.data[0]?.share;
  if (largest === undefined) return <NoResults needed="8 results that are not all equal" />;
  return (
    <dl class="shares">
      {loaded.data.map(({ name, share, note }) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>
            {share !== null && (
              <>
                <i style={{ width: `calc((100% - 3.2em) * ${largest ? share / largest : 0})` }} />
                {Math.round(100 * share)}%
              </>
            )}
            {note && <span>{note}</span>}
          </dd>
        </Fragment>
      ))}
    </dl>
  );
}

export function Effects() {
  const { config } = useSweep();
  const metrics = config.objective.map(({ metric }) => metric);
  const [metric, setMetric] = useChoice("metric", metrics);
  const index = metrics.indexOf(metric);
  const points = usePoints();
  const importance = useAnswer<Shares>("/importance", { metric }, 10_000);
  const { data: page } = points;
  const trials = useMemo(
    () => page?.trials.filter((trial) => isConcluded(trial) && Number.isFinite(numberOf(trial.values[index]))) ?? [],
    [page, index],
  );
  const inOrder = useMemo(() => dimensionsOf(config, trials), [config, trials]);

  if (trials.length === 0) {
    return (
      <Card title="Importance, contour and slices">
        {page ? <NoResults /> : <Pending what="the trials" of={points} />}
      </Card>
    );
  }
  const shareOf = (name: string) => importance.data?.find((one) => one.name === name)?.share ?? 0;
  const dimensions = [...inOrder].sort((left, right) => shareOf(right.name) - shareOf(left.name));
  const sampled =
    page && page.trials.length < page.total
      ? ` From a sample of ${formatCount(page.trials.length)} trials, with the best among them.`
      : "";
  return (
    <>
      <div class="row reversed">
        <div class="stack">
          <Card
            title="Importance"
            note={`Each parameter's share of the variation in ${metric}.`}
            actions={
              metrics.length > 1 && <Select label="Objective" choices={metrics} value={metric} onChange={setMetric} />
            }
          >
            <Importance loaded={importance} />
          </Card>
          <Card title="Distribution" note={sampled && "Of a sample that favours the best."}>
            <Distribution trials={trials} index={index} />
          </Card>
        </div>
        <Contour trials={trials} index={index} dimensions={dimensions} />
      </div>
      <Card
        title="Slices"
        note={`${metric} against ${dimensions.length > MOST_SLICES ? `the ${MOST_SLICES} most important parameters` : "each parameter"}.${sampled}`}
      >
        <Slices trials={trials} index={index} dimensions={dimensions.slice(0, MOST_SLICES)} />
      </Card>
    </>
  );
}
