import { useMemo } from "preact/hooks";

import { matching, parseFilter } from "../api/query";
import type { Point } from "../api/types";
import { dimensionsOf, extentOf, type Dimension } from "../charts/dimensions";
import { Legend, RampKey } from "../charts/Legend";
import { meritAmong, rangeOf } from "../charts/options";
import { Parallel } from "../charts/Parallel";
import { narrow, Picker } from "../components/Filters";
import { Card, Pending } from "../components/layout";
import { TrialBrowser } from "../components/TrialBrowser";
import { NoResults } from "../components/waiting";
import { formatCount, numberOf } from "../format";
import { useRoute } from "../state/route";
import { usePoints, useSweep } from "../state/sweep";

const USUAL_AXES = 10;
const TITLE = "Parallel coordinates";

function objectiveAxis(metric: string, index: number, trials: Point[]): Dimension {
  const of = (trial: Point) => numberOf(trial.values[index]);
  const { log = false, min = -Infinity, max = Infinity } = rangeOf(trials.map(of), "auto");
  const near = trials.map(of).filter((value) => value >= min && value <= max);
  return { key: `values.${index}`, name: metric, log, whole: false, of, ...extentOf(near, log) };
}

// The plot has only its own columns, so the table's other filters do not dim its lines.
const isPlotted = ([name, value]: [string, string]) =>
  name === "state" || (name === "filter" && /^(params|values)\./.test(parseFilter(value).column));

function Coordinates({ trials, total }: { trials: Point[]; total: number }) {
  const { config } = useSweep();
  const { query } = useRoute();
  const picked = JSON.stringify(query.getAll("axis"));
  const narrowed = new URLSearchParams([...query].filter(isPlotted)).toString();

  const all = useMemo(
    () => [
      ...dimensionsOf(config, trials),
      ...config.objective.map(({ metric }, index) => objectiveAxis(metric, index, trials)),
    ],
    [config, trials],
  );
  const dimensions = useMemo(() => {
    const keys = JSON.parse(picked) as string[];
    return all.filter(({ key }, index) =>
      keys.length > 0 ? keys.includes(key) : index < USUAL_AXES || key.startsWith("values."),
    );
  }, [all, picked]);
  const lit = useMemo(() => {
    const meritOf = meritAmong(
      trials.map(({ value }) => value),
      config.objective[0],
    );
    const merited = matching(trials, new URLSearchParams(narrowed)).map((trial): [Point, number] => [
      trial,
      meritOf(trial.value),
    ]);
    return merited.sort(([, left], [, right]) => (left + 1 || 0) - (right + 1 || 0));
  }, [config, trials, narrowed]);

  const choices = all.map(({ key, name }) => ({
    key,
    name,
    group: key.startsWith("values.") ? ("Objectives" as const) : ("Parameters" as const),
  }));
  return (
    <Card
      title={TITLE}
      note="Drag along an axis to filter the table, and click it to let go. Click a line to open its trial."
      actions={<Picker label="Axes" name="axis" all={choices} shown={dimensions.map(({ key }) => key)} />}
    >
      <Parallel
        dimensions={dimensions}
        trials={trials}
        lit={lit}
        filters={query.getAll("filter")}
        onFilters={(filter) => narrow({ filter })}
      />
      <Legend>
        <RampKey objective={config.objective[0]} values={trials.map(({ value }) => value)} />
        {trials.length < total && (
          <span>
            A sample of {formatCount(trials.length)} of {formatCount(total)} trials, with the best among them
          </span>
        )}
      </Legend>
    </Card>
  );
}

export function Parameters() {
  const points = usePoints();
  return (
    <>
      {points.data?.total ? (
        <Coordinates {...points.data} />
      ) : (
        <Card title={TITLE}>{points.data ? <NoResults /> : <Pending what="the trials" of={points} />}</Card>
      )}
      <TrialBrowser usualOrder="rank" />
    </>
  );
}
