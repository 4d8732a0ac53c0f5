import { cellOf, isSame } from "../api/query";
import type { Trial } from "../api/types";
import { TrialKey } from "../charts/Curves";
import { lookOf } from "../charts/options";
import { columnsOf } from "../components/columns";
import { Segments } from "../components/controls";
import { Card, Empty, Pending, Scroller } from "../components/layout";
import { MetricCurves } from "../components/MetricCurves";
import { Title } from "../components/Title";
import { countOf } from "../format";
import { idsIn, useChoice, useRoute } from "../state/route";
import { useSweep, useTrials } from "../state/sweep";
import { useTheme } from "../state/theme";

const MOST_COMPARED = 12;
const ROWS = ["all", "differences"] as const;

function Comparison({ trials }: { trials: Trial[] }) {
  const sweep = useSweep();
  useTheme();
  const [shown, show] = useChoice("rows", ROWS);
  const differs = (key: string) => trials.some((trial) => !isSame(cellOf(trial, key), cellOf(trials[0] ?? trial, key)));
  const rows = columnsOf(sweep).filter(({ key }) => key !== "id" && (shown === "all" || differs(key)));
  const keys = trials.map(({ id }, index) => <TrialKey key={id} id={id} look={lookOf(index)} />);
  return (
    <>
      <MetricCurves trials={trials} keys={keys} />
      <Card title="Side by side" actions={<Segments label="Rows" choices={ROWS} value={shown} onChange={show} />} flush>
        <Scroller label="Side by side">
          <table class="comparison">
            <thead>
              <tr>
                <td />
                {keys.map((key, index) => (
                  <th key={index} scope="col">
                    {key}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.map(({ key, name, group, render }) => (
                <tr key={key} class={group !== "Trial" && differs(key) ? "differs" : ""}>
                  <th scope="row">{name}</th>
                  {trials.map((trial) => (
                    <td key={trial.id}>{render(trial)}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </Scroller>
      </Card>
    </>
  );
}

function Loader({ ids }: { ids: number[] }) {
  const loaded = useTrials({ ids: ids.join() });
  return loaded.data ? <Comparison trials={loaded.data.trials} /> : <Pending what="the trials" of={loaded} />;
}

export function ComparePage() {
  const all = idsIn(useRoute().query);
  const ids = all.slice(0, MOST_COMPARED);
  if (ids.length === 0) return <Empty title="Nothing to compare" text="Select trials in the table first." />;
  return (
    <>
      <Title
        name={`Comparing ${countOf(ids.length, "trial")}`}
        reason={all.length > ids.length ? `The first of the ${all.length} that were selected.` : ""}
      />
      <Loader ids={ids} />
    </>
  );
}
