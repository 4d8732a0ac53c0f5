// What the fields of a trial say of its result.
import type { Point, Trial } from "./types";

// A trial that failed or still runs has a value too, but that is no result.
export function hasResult({ state, value }: Pick<Point, "state" | "value">): boolean {
  return state === "succeeded" || state === "stopped" || (state === "timed_out" && value !== null);
}

// `feasible` is also false until a constrained metric is reported, so it means something only with a result.
export function isInfeasible(trial: Pick<Point, "state" | "value" | "feasible">): boolean {
  return hasResult(trial) && !trial.feasible;
}

// Whether the trial's value may be ranked against others.
export function competes(trial: Pick<Point, "state" | "value" | "feasible">): boolean {
  return hasResult(trial) && trial.feasible;
}

// The number of the run whose attempts, log and files stand for the trial.
export function shownRunOf({ runs, attempts }: Trial): number {
  const own = JSON.stringify(attempts);
  return Math.max(
    0,
    runs.findIndex((run) => JSON.stringify(run.attempts) === own),
  );
}

// Null where nothing is known of the noise, and where there is none.
export function intervalOf({ interval }: { interval?: [number, number] | null }): [number, number] | null {
  return interval && interval[0] < interval[1] ? interval : null;
}
