import { shownRunOf } from "../api/results";
import type { Trial } from "../api/types";
import { Card, Pending } from "../components/layout";
import { NoResults } from "../components/waiting";
import { useSweep, useTrials } from "../state/sweep";
import { useTheme } from "../state/theme";
import { Curves, RunCurves, TrialKey, type ChosenRun } from "./Curves";
import { lookOf } from "./options";

const MOST_DRAWN = 8;

const isRepeated = ({ runs }: Trial) => runs.length > 1;

// The objective's curves of the runs that are under way, against the best trial's.
export function Running() {
  const { status, overview } = useSweep();
  const theme = useTheme();
  const { best, counts, objective, race } = status;
  // The trials in a race count as succeeded, so only their hosts tell that they run.
  const onHosts = [...new Set(overview.hosts.flatMap(({ trials }) => trials))].sort((left, right) => left - right);
  const isRacing = race !== null && onHosts.length > 0;
  const loaded = useTrials(
    isRacing ? { ids: onHosts.slice(0, MOST_DRAWN).join() } : { state: "running", limit: MOST_DRAWN },
  );
  const running = (loaded.data?.trials ?? []).flatMap((trial) =>
    trial.runs.flatMap(({ state }, run) => (state === "running" ? { trial, run } : [])),
  );
  const rival = best && { trial: best, run: shownRunOf(best), look: { color: theme.color("quiet"), width: 3 } };
  const others = running.filter(({ trial, run }) => trial.id !== best?.id || run !== rival?.run).slice(0, MOST_DRAWN);
  const runs: ChosenRun[] = [
    ...(rival ? [rival] : []),
    ...others.map((one, index) => ({ ...one, look: { ...lookOf(index), width: 2 } })),
  ];
  const trials = runs.map(({ trial }) => trial);
  const isCut = running.length > MOST_DRAWN || Math.max(counts.running, onHosts.length) > MOST_DRAWN;

  const keys = runs.map((one) => (
    <TrialKey
      key={`${one.trial.id} ${one.run}`}
      id={one.trial.id}
      look={one.look}
      note={one === rival ? "the best" : isRepeated(one.trial) ? `run ${one.run}` : ""}
    />
  ));
  const plot = { metric: objective[0].metric, height: 300, children: keys };
  const chart = () => {
    if (!loaded.data) return <Pending what="the trials" of={loaded} />;
    if (runs.length === 0) return <NoResults needed="a trial to start" />;
    if (trials.some(isRepeated)) return <RunCurves {...plot} runs={runs} />;
    return <Curves {...plot} trials={trials} lookOf={(_, index) => runs[index]?.look ?? lookOf(index)} />;
  };
  return (
    <Card title="Running now" note={isCut && `More are running than these ${MOST_DRAWN}, which are the oldest.`}>
      {chart()}
    </Card>
  );
}
