import { cellOf, isSame } from "../api/query";
import type { Status, Trial } from "../api/types";
import { TrialKey } from "../charts/Curves";
import { lookOf } from "../charts/options";
import { columnsOf, type Column } from "../components/columns";
import { Segments } from "../components/controls";
import { Card, Empty, Pending, Scroller } from "../components/layout";
import { MetricCurves } from "../components/MetricCurves";
import { Title } from "../components/Title";
import { brief, countOf } from "../format";
import { idsIn, useChoice, useRoute } from "../state/route";
import { useSweep, useTrials } from "../state/sweep";
import { useTheme } from "../state/theme";

const MOST_COMPARED = 12;
const ROWS = ["all", "differences"] as const;

const GROUPS = ["Objectives", "Parameters", "Metrics", "Trial"];

const byGroup = (one: Column, other: Column) => {
  const place = ({ key, group }: Column) => (key === "state" ? -1 : GROUPS.indexOf(group));
  return place(one) - place(other);
};

// What these trials have beyond the table's columns, such as a parameter that has since left the space.
function furtherRows(trials: Trial[], columns: Column[], { objective }: Status): Column[] {
  const known = new Set([...columns.map(({ key }) => key), ...objective.map(({ metric }) => `metrics.${metric}`)]);
  const rowsOf = (field: "params" | "metrics", group: Column["group"], note = "") =>
    [...new Set(trials.flatMap((trial) => Object.keys(trial[field])))].map((name): Column => {
      const key = `${field}.${name}`;
      return { key, name: name + note, group, isUsual: true, render: (trial) => brief(cellOf(trial, key)) };
    });
  const rows = [...rowsOf("params", "Parameters", " (not in the space now)"), ...rowsOf("metrics", "Metrics")];
  return rows.filter(({ key }) => !known.has(key));
}

function Comparison({ trials }: { trials: Trial[] }) {
  const sweep = useSweep();
  useTheme();
  const [shown, show] = useChoice("rows", ROWS);
  const differs = (key: string) => trials.some((trial) => !isSame(cellOf(trial, key), cellOf(trials[0] ?? trial, key)));
  const columns = columnsOf(sweep);
  const rows = [...columns, ...furtherRows(trials, columns, sweep.status)]
    .sort(byGroup)
    .filter(({ key }) => key !== "id" && (shown === "all" || differs(key)));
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
