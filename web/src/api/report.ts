// Answers the page's requests from the data that `trimtab report` put into it (src/views/report_data.cpp).
import { matching, ownOf, sorted } from "./query";
import { shownRunOf } from "./results";
import { searchOf, type Source, type Target } from "./source";
import type { Checkpoint, Curve, FullTrial, LogPiece, StreamEvent, Pipeline, Status, TrialFiles } from "./types";

interface RecordedSweep {
  answers: Record<string, unknown>;
  trials: (FullTrial & { rank: number })[];
  curves: Record<string, Curve[]>;
  importance: Record<string, unknown>;
  checkpoints: Checkpoint[];
  runs: { trial: number; run: number; log: LogPiece | null; files: TrialFiles }[];
}

export interface Recorded {
  id: string;
  time: number;
  pipeline: Pipeline | null;
  sweeps: Record<string, RecordedSweep>;
}

function curvesIn(sweep: RecordedSweep, query: URLSearchParams): Curve[] {
  const numbersIn = (name: string) => query.get(name)?.split(",").map(Number);
  const ids = numbersIn("ids") ?? [];
  const curves = ownOf(sweep.curves, query.get("metric") ?? "") ?? [];
  return sweep.trials
    .filter(({ id }) => ids.includes(id))
    .flatMap((trial) => {
      const runs = numbersIn("runs") ?? [shownRunOf(trial)];
      return curves.filter((curve) => curve.trial === trial.id && runs.includes(curve.run));
    });
}

function sweepAnswer(sweep: RecordedSweep, time: number, path: string, query: URLSearchParams): unknown {
  if (path === "/importance") return ownOf(sweep.importance, query.get("metric") ?? "");
  if (path === "/curves") return curvesIn(sweep, query);
  if (path === "/trials") {
    const trials = matching(sweep.trials, query);
    const offset = Number(query.get("offset"));
    const end = offset + Number(query.get("limit") ?? trials.length);
    return { total: trials.length, time, trials: sorted(trials, query.get("sort") ?? "id").slice(offset, end) };
  }
  const [, id, rest] = /^\/trials\/(\d+)(.*)$/.exec(path) ?? [];
  if (id === undefined) return sweep.answers[path];
  const run = sweep.runs.find((one) => one.trial === Number(id) && one.run === Number(query.get("run")));
  if (rest === "/log") return run?.log;
  if (rest === "/files") return run?.files;
  if (rest === "/checkpoints") return sweep.checkpoints.filter((checkpoint) => checkpoint.trial === Number(id));
  return sweep.trials.find((trial) => trial.id === Number(id));
}

export function reportSource(recorded: Recorded): Source {
  const sweepOf = (target: Target) => ownOf(recorded.sweeps, target.step ?? "");
  const eventOf = (target: Target): StreamEvent => {
    const status = sweepOf(target)?.answers[""] as Status | undefined;
    if (status) return { kind: "reset", id: "", data: { revision: 0, time: recorded.time, status } };
    if (recorded.pipeline && target.step === null) return { kind: "pipeline", data: recorded.pipeline };
    return { kind: "absent", data: { reason: "the sweep had no trials when this report was made" } };
  };
  const answer = (target: Target | null, path: string, query: URLSearchParams) => {
    if (!target) return path === "" ? { read_only: true } : [{ id: recorded.id }];
    const sweep = sweepOf(target);
    return sweep && sweepAnswer(sweep, recorded.time, path, query);
  };
  return {
    recordedAt: recorded.time,
    get(target, path, query = {}) {
      const found = answer(target, path, searchOf(query));
      return found ? Promise.resolve(found) : Promise.reject(new Error("this report does not hold that"));
    },
    send: () => Promise.reject(new Error("a report cannot change the experiment")),
    watch(target, listener) {
      listener(eventOf(target));
      return () => undefined;
    },
    trialsHeld: (target) => sweepOf(target)?.trials.length ?? 0,
    link: () => null,
  };
}
