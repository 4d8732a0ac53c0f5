import { useMemo } from "preact/hooks";

import { matching, parseFilter } from "../api/query";
import { competes, hasResult } from "../api/results";
import type { Point } from "../api/types";
import { TrialKey } from "../charts/Curves";
import { dimensionsOf, extentOf, type Dimension } from "../charts/dimensions";
import { InfeasibleKey, Key, Legend, RampKey } from "../charts/Legend";
import { colorAt, meritAmong, rangeOf } from "../charts/options";
import { Parallel } from "../charts/Parallel";
import { narrow, Picker } from "../components/Filters";
import { Card, Pending } from "../components/layout";
import { TrialBrowser } from "../components/TrialBrowser";
import { NoResults } from "../components/waiting";
import { formatCount, numberOf } from "../format";
import { useRoute } from "../state/route";
import { usePoints, useSweep } from "../state/sweep";
import { useTheme } from "../state/theme";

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
  const { config, status } = useSweep();
  const { query } = useRoute();
  useTheme();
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
  const best = status.best?.id;
  const values = useMemo(() => trials.filter(competes).map(({ value }) => value), [trials]);
  const lit = useMemo(() => {
    const meritOf = meritAmong(values, config.objective[0]);
    // The winner of a race is the best, whatever values the trials that it beat show.
    const merited = matching(trials, new URLSearchParams(narrowed)).map((trial): [Point, number] => [
      trial,
      trial.id === best ? 1 : competes(trial) ? meritOf(trial.value) : NaN,
    ]);
    const layerOf = ([trial, merit]: [Point, number]) => (trial.id === best ? 3 : merit + 1 || 0);
    return merited.sort((left, right) => layerOf(left) - layerOf(right));
  }, [config, trials, values, best, narrowed]);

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
        <RampKey objective={config.objective[0]} values={values} />
        {best !== undefined && lit.at(-1)?.[0].id === best && (
          <TrialKey id={best} look={{ color: colorAt(1) }} note="the best, in bold" />
        )}
        <InfeasibleKey shape="dashed" trials={trials} />
        {!trials.every(hasResult) && (
          <Key shape="line" color="var(--quiet)">
            no result
          </Key>
        )}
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
