// Answers from what `trimtab report` put into the page.
import { matching, ownOf, sorted } from "./query";
import { searchOf, type Source, type Target } from "./source";
import type { Checkpoint, Curve, FullTrial, LogPiece, News, Pipeline, Status } from "./types";

interface RecordedSweep {
  answers: Record<string, unknown>;
  trials: FullTrial[];
  curves: Record<string, Curve[]>;
  importance: Record<string, unknown>;
  checkpoints: Checkpoint[];
  logs: Record<string, LogPiece | null>;
}

export interface Recorded {
  id: string;
  time: number;
  pipeline?: Pipeline;
  sweeps: Record<string, RecordedSweep>;
}

function sweepAnswer(sweep: RecordedSweep, path: string, query: URLSearchParams): unknown {
  const metric = query.get("metric") ?? "";
  if (path === "/importance") return ownOf(sweep.importance, metric);
  if (path === "/curves") {
    const ids = query.get("ids")?.split(",") ?? [];
    return ownOf(sweep.curves, metric)?.filter((curve) => ids.includes(String(curve.trial))) ?? [];
  }
  if (path === "/trials") {
    const trials = matching(sweep.trials, query);
    const offset = Number(query.get("offset"));
    const end = offset + Number(query.get("limit") ?? trials.length);
    return { total: trials.length, trials: sorted(trials, query.get("sort") ?? "id").slice(offset, end) };
  }
  const [, id, rest] = /^\/trials\/(\d+)(.*)$/.exec(path) ?? [];
  if (id === undefined) return sweep.answers[path];
  if (rest === "/log") return sweep.logs[id];
  if (rest === "/checkpoints") return sweep.checkpoints.filter((checkpoint) => checkpoint.trial === Number(id));
  return sweep.trials.find((trial) => trial.id === Number(id));
}

export function reportSource(recorded: Recorded): Source {
  const sweepOf = (target: Target) => ownOf(recorded.sweeps, target.step ?? "");
  const newsOf = (target: Target): News => {
    const status = sweepOf(target)?.answers[""] as Status | undefined;
    if (status) return { kind: "reset", id: "", data: { revision: 0, time: recorded.time, status } };
    if (recorded.pipeline && target.step === null) return { kind: "pipeline", data: recorded.pipeline };
    return { kind: "absent", data: { reason: "it had no trials when this report was made" } };
  };
  const answer = (target: Target | null, path: string, query: URLSearchParams) => {
    if (!target) return path === "" ? { read_only: true } : [{ id: recorded.id }];
    const sweep = sweepOf(target);
    return sweep && sweepAnswer(sweep, path, query);
  };
  return {
    recordedAt: recorded.time,
    get(target, path, query = {}) {
      const found = answer(target, path, searchOf(query));
      return found ? Promise.resolve(found) : Promise.reject(new Error("this report does not hold that"));
    },
    send: () => Promise.reject(new Error("a report cannot change the experiment")),
    watch(target, listener) {
      listener(newsOf(target));
      return () => undefined;
    },
    heldOf: (target) => sweepOf(target)?.trials.length ?? 0,
    link: () => null,
  };
}
