import { competes, isInfeasible } from "../api/results";
import type { Trial } from "../api/types";
import { Curves, EndKeys, TrialKey, type Look } from "../charts/Curves";
import { InfeasibleKey, Key, RampKey } from "../charts/Legend";
import { colorAt, meritAmong, SCALES } from "../charts/options";
import { columnsOf } from "../components/columns";
import { Segments, Select } from "../components/controls";
import { ActiveFilters, AddFilter } from "../components/Filters";
import { Card, Empty, Pending } from "../components/layout";
import { NoResults } from "../components/waiting";
import { formatCount } from "../format";
import { useChoice, useRoute } from "../state/route";
import { totalOf, useSweep, useTrials } from "../state/sweep";
import { useTheme } from "../state/theme";

const COUNTS = ["50", "10", "20", "100", "200"] as const;
const WHICH = ["best", "latest"] as const;
const MOST_RUNNING = 32;

export function Learning() {
  const sweep = useSweep();
  const theme = useTheme();
  const { status, overview } = sweep;
  const filters = useRoute().query.getAll("filter");
  const filter = ["step>0", ...filters];
  const columns = columnsOf(sweep);
  const metrics = overview.metrics;
  const [metric, setMetric] = useChoice("metric", metrics);
  const [scale, setScale] = useChoice("scale", SCALES);
  const [which, setWhich] = useChoice("which", WHICH);
  const [count, setCount] = useChoice("count", COUNTS);
  const chosen = useTrials({ filter, sort: which === "best" ? "rank" : "-id", limit: count });
  const running = useTrials({ filter, state: "running", limit: MOST_RUNNING }).data?.trials ?? [];
  const defaults = useTrials({ filter: [...filter, "source=defaults"], limit: 1 }).data?.trials[0];

  const [objective] = status.objective;
  const onTop = [...running.filter(({ id }) => id !== defaults?.id), ...(defaults ? [defaults] : [])];
  const others = chosen.data?.trials.filter(({ id }) => !onTop.some((trial) => trial.id === id)) ?? [];
  const values = others.filter(competes).map(({ value }) => value);
  const meritAt = meritAmong(values, objective);
  const meritOf = (trial: Trial) => (trial.id === status.best?.id ? 1 : competes(trial) ? meritAt(trial.value) : NaN);
  const trials = [...others.sort((left, right) => (meritOf(left) || 0) - (meritOf(right) || 0)), ...onTop];
  const lookOf = (trial: Trial): Look => {
    if (trial.id === defaults?.id) return { color: theme.color("text"), width: 2, dashed: true };
    if (trial.state === "running") return { color: theme.color("bad"), width: 1.8, dashed: true };
    if (isInfeasible(trial)) return { color: theme.color("bad"), width: 1 };
    return { color: colorAt(meritOf(trial)), width: trial.id === status.best?.id ? 3 : 1.3 };
  };

  const actions = (
    <>
      <Select label="Metric" choices={metrics} value={metric} onChange={setMetric} />
      <Select
        label="Trials"
        choices={[...COUNTS].sort((left, right) => Number(left) - Number(right))}
        value={count}
        onChange={setCount}
      />
      <Segments label="Which trials" choices={WHICH} value={which} onChange={setWhich} />
      <Segments label="Scale" choices={SCALES} value={scale} onChange={setScale} />
      <AddFilter columns={columns} />
    </>
  );
  const chart = () => {
    if (!chosen.data) return <Pending what="the trials" of={chosen} />;
    if (trials.length === 0 && filters.length > 0)
      return <Empty title="No trial matches" text="Remove a filter to see more." />;
    if (trials.length === 0) return <NoResults needed="the first report" />;
    return (
      <Curves trials={trials} metric={metric} scale={scale} height={480} lookOf={lookOf}>
        <RampKey objective={objective} values={values} />
        {running.length > 0 && (
          <Key shape="dashed" color="var(--bad)">
            running
          </Key>
        )}
        <InfeasibleKey shape="line" trials={others} />
        {defaults && <TrialKey id={defaults.id} look={lookOf(defaults)} note="the defaults" />}
        <EndKeys trials={trials} metric={metric} />
      </Curves>
    );
  };
  const note =
    trials.length > 0 &&
    `${formatCount(trials.length)} of ${formatCount(totalOf(status.counts))} trials. Click a curve to open its trial.`;
  return (
    <Card title="Learning curves" note={note} actions={actions}>
      <ActiveFilters columns={columns} />
      {chart()}
    </Card>
  );
}
