// Loads the learning curves of trials, or of one trial's runs, and says which are missing.
import type { ComponentChildren } from "preact";

import { isReport } from "../api";
import { hasLiveRun, isLive } from "../api/query";
import { shownRunOf } from "../api/results";
import type { Curve, Trial } from "../api/types";
import { Empty, Pending } from "../components/layout";
import { countOf, formatCount, numberOf } from "../format";
import { useLoad } from "../state/load";
import { trialHref, useSweep, type Sweep } from "../state/sweep";
import { CurveChart, type Line, type Look } from "./CurveChart";
import { Key } from "./Legend";
import type { Scale } from "./options";

export type { Look };

interface Plot {
  metric: string;
  scale?: Scale;
  height: number;
  // Entries for the legend.
  children?: ComponentChildren;
}

function predictionOf({ status, overview }: Sweep, trial: Trial, metric: string): Line["prediction"] {
  return metric === status.objective[0].metric && overview.full_step !== null && typeof trial.predicted === "number"
    ? [overview.full_step, trial.predicted]
    : null;
}

// The state is the run's own: a trial that skips the rest of its runs is stopped, though its curve ran to its end.
function lineOf(sweep: Sweep, trial: Trial, curve: Curve, metric: string, look: Look): Line {
  const run = trial.runs.length > 1 ? trial.runs[curve.run] : undefined;
  const { state, reason } = run ?? trial.runs[0] ?? trial;
  const title = `Trial ${trial.id}, ${run ? `run ${curve.run}, ` : ""}${state}`;
  return { curve, title, state, reason, look, prediction: curve.run === 0 ? predictionOf(sweep, trial, metric) : null };
}

// `wanted` is how many curves were asked for, each of one `noun`. Only a report gives fewer.
function Drawn(props: Plot & { lines: Line[]; wanted: number; noun: string }) {
  const { lines, wanted, noun, metric, scale = "auto", height, children } = props;
  const { best } = useSweep().status;
  const leftOut = isReport ? wanted - lines.length : 0;
  const drawn = lines.filter(({ curve }) => curve.steps.length > 0);
  const silent = lines.length - drawn.length;
  if (leftOut > 0 && drawn.length === 0) {
    return (
      <Empty
        title={`This report leaves out ${wanted === 1 ? "the curve" : "these curves"} of ${metric}`}
        text="`trimtab ui` shows every curve."
      />
    );
  }
  if (drawn.length === 0) {
    const waits = lines.some(isLive) || lines.length < wanted;
    return <Empty title={waits ? `Waiting for a report of ${metric}` : `There is no curve of ${metric}`} />;
  }
  if (!drawn.some(({ curve }) => curve.values.map(numberOf).some(Number.isFinite)))
    return <Empty title={`No report of ${metric} is a finite number`} />;
  return (
    <CurveChart lines={drawn} metric={metric} scale={scale} height={height} kept={numberOf(best?.metrics[metric])}>
      {children}
      {leftOut > 0 && (
        <strong>
          This report leaves out {formatCount(leftOut)} of these {countOf(wanted, "curve")}
        </strong>
      )}
      {silent > 0 && (
        <span>
          {countOf(silent, noun)} {silent === 1 ? "has" : "have"} no report of {metric}
        </span>
      )}
    </CurveChart>
  );
}

// A line for each trial. Later trials are drawn on top.
export function Curves({
  trials,
  lookOf,
  ...plot
}: Plot & { trials: Trial[]; lookOf: (trial: Trial, index: number) => Look }) {
  const sweep = useSweep();
  const { feed } = sweep;
  const { metric } = plot;
  const version = trials
    .map(({ id, step, state, metrics, attempts }) =>
      JSON.stringify([id, step, state, metrics[metric], attempts.length]),
    )
    .sort()
    .join();
  const load = async () => ({ metric, curves: await feed.loadCurves(trials, metric, trials.length > 8 ? 120 : 600) });
  const loaded = useLoad(load, metric, `${version} ${String(feed.outage)}`, trials.length > 8 && !isReport ? 1000 : 0);
  if (loaded.data?.metric !== metric) return <Pending what={`the curves of ${metric}`} of={loaded} />;
  const { curves } = loaded.data;
  const lines = trials.flatMap((trial, index) => {
    const curve = curves.get(trial.id);
    return curve ? lineOf(sweep, trial, curve, metric, lookOf(trial, index)) : [];
  });
  return (
    <Drawn {...plot} lines={lines} wanted={trials.length} noun="trial">
      {plot.children}
      {trials.some(({ runs }) => runs.length > 1) && <span>A repeated trial&apos;s curve is of one of its runs</span>}
    </Drawn>
  );
}

export interface ChosenRun {
  trial: Trial;
  run: number;
  look: Look;
}

// A line for each of these runs, in the same way.
export function RunCurves({ runs, ...plot }: Plot & { runs: ChosenRun[] }) {
  const sweep = useSweep();
  const { feed } = sweep;
  const { metric } = plot;
  const trials = [...new Map(runs.map(({ trial }) => [trial.id, trial])).values()];
  const queries = trials.map(({ id }) => {
    const numbers = runs.filter(({ trial }) => trial.id === id).map(({ run }) => run);
    return { ids: id, runs: numbers.join(), metric, points: 300 };
  });
  const load = async () => (await Promise.all(queries.map((query) => feed.get<Curve[]>("/curves", query)))).flat();
  const states = trials.map((trial) => trial.runs.map(({ state }) => state));
  // A run's further reports do not show in the trial, so every event counts while it is live.
  const version = JSON.stringify([trials.some(hasLiveRun) && feed.version, states, feed.outage]);
  const loaded = useLoad(load, JSON.stringify(queries), version, 1000);
  const curves = loaded.data;
  if (!curves) return <Pending what={`the curves of ${metric}`} of={loaded} />;
  const lines = runs.flatMap(({ trial, run, look }) => {
    const curve = curves.find((one) => one.trial === trial.id && one.run === run);
    return curve ? lineOf(sweep, trial, curve, metric, look) : [];
  });
  return <Drawn {...plot} lines={lines} wanted={runs.length} noun="run" />;
}

// For a legend: the marks at the ends of these trials' curves.
export function EndKeys({ trials, metric }: { trials: Trial[]; metric: string }) {
  const sweep = useSweep();
  return (
    <>
      {trials.some((trial) => (trial.runs[shownRunOf(trial)] ?? trial).state === "stopped") && (
        <Key shape="diamond" color="var(--muted)">
          stopped here
        </Key>
      )}
      {trials.some((trial) => predictionOf(sweep, trial, metric)) && (
        <Key shape="ring" color="var(--muted)">
          predicted end
        </Key>
      )}
    </>
  );
}

export function TrialKey({ id, look, note }: { id: number; look: Look; note?: string }) {
  return (
    <Key shape={look.dashed ? "dashed" : "line"} color={look.color}>
      <a href={trialHref(useSweep().feed, id)}>Trial {id}</a>
      {note}
    </Key>
  );
}
