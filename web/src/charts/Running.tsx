import type { Trial } from "../api/types";
import { Card, Pending } from "../components/layout";
import { NoResults } from "../components/waiting";
import { useSweep, useTrials } from "../state/sweep";
import { useTheme } from "../state/theme";
import { Curves, TrialKey, type Look } from "./Curves";
import { lookOf } from "./options";

const MOST_DRAWN = 8;

// The objective's curves of the trials that run now, against the best trial's.
export function Running() {
  const { status } = useSweep();
  const theme = useTheme();
  const loaded = useTrials({ state: "running", limit: MOST_DRAWN });
  const { best, counts, objective } = status;
  const running = loaded.data?.trials.filter(({ id }) => id !== best?.id) ?? [];
  const trials = best ? [best, ...running] : running;
  const lookFor = (trial: Trial): Look =>
    trial === best ? { color: theme.color("quiet"), width: 3 } : { ...lookOf(running.indexOf(trial)), width: 2 };
  return (
    <Card title="Running now" note={counts.running > MOST_DRAWN && `The oldest ${MOST_DRAWN} of ${counts.running}.`}>
      {!loaded.data ? (
        <Pending what="the trials" of={loaded} />
      ) : trials.length === 0 ? (
        <NoResults needed="a trial to start" />
      ) : (
        <Curves trials={trials} metric={objective[0].metric} height={300} lookOf={lookFor}>
          {trials.map((trial) => (
            <TrialKey key={trial.id} id={trial.id} look={lookFor(trial)} note={trial === best ? "the best" : ""} />
          ))}
        </Curves>
      )}
    </Card>
  );
}
