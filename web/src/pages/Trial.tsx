import { hasLiveRun, shownState } from "../api/query";
import { intervalOf, isInfeasible } from "../api/results";
import type { Attempt, Checkpoint, FullTrial, Trial } from "../api/types";
import { AddTrial } from "../components/AddTrial";
import { TrialCommand } from "../components/commands";
import { Files } from "../components/Files";
import { Card, Facts, Notice, Pending, PlainTable, Prose } from "../components/layout";
import { Log } from "../components/Log";
import { MetricCurves } from "../components/MetricCurves";
import { Output } from "../components/Output";
import { Runs, useRun } from "../components/Runs";
import { State } from "../components/State";
import { TrialActions } from "../components/steering";
import { Title } from "../components/Title";
import { brief, formatBytes, formatDuration, formatInterval, formatPairs, formatTime, textOf } from "../format";
import { useLoad, useTicks } from "../state/load";
import { hrefOf } from "../state/route";
import { isPlainStep, totalOf, trialHref, useSweep } from "../state/sweep";

// The bytes of an attempt's stderr that are kept, give or take a character that the cut went through.
const STDERR_TAIL_BYTES = 4093;
const SOURCES: Record<string, string | undefined> = {
  search: "suggested by the searcher",
  start_with: "from start_with",
  manual: "added by hand",
  defaults: "the defaults",
};

function placesOf(attempt: Attempt): string[] {
  return (attempt.workers?.length ? attempt.workers : [attempt]).map(
    ({ host, node, gpus }) =>
      host + (node && node !== host ? ` (${node})` : "") + (gpus.length > 0 ? ` · GPU ${gpus.join(", ")}` : ""),
  );
}

function Attempts({ trial }: { trial: Trial }) {
  const { feed } = useSweep();
  if (trial.attempts.length === 0) return null;
  const rows = trial.attempts.map((attempt) => [
    attempt.attempt,
    <State state={attempt.state} />,
    placesOf(attempt).map((place, rank) => <div key={rank}>{place}</div>),
    formatTime(attempt.started),
    formatDuration((attempt.ended ?? feed.now) - attempt.started),
    attempt.from_step,
    <div class="wraps muted">
      <Prose text={attempt.reason} />
    </div>,
  ]);
  return (
    <Card title="Attempts" flush>
      <PlainTable
        label="Attempts"
        head={["Attempt", "State", "Where", "Started", "Took", "From step", "Reason"]}
        rows={rows}
      />
    </Card>
  );
}

function Checkpoints({ trial, run }: { trial: Trial; run: number }) {
  const { feed, status } = useSweep();
  const version = `${trial.checkpoint ?? ""} ${trial.state} ${trial.checkpoint ? feed.milestone : ""}`;
  const { data = [] } = useLoad(() => feed.get<Checkpoint[]>(`/trials/${trial.id}/checkpoints`), "", version, 2000);
  const own = data.filter((checkpoint) => checkpoint.run === run);
  if (own.length === 0) return null;
  const rows = own.map(({ step, value, size, path, holders }) => [
    step,
    brief(value),
    formatBytes(size),
    <div class="wraps">
      <code>{path}</code>
    </div>,
    <div class="wraps muted">{holders.join("; ") || "nothing: the checkpoint is about to be deleted"}</div>,
  ]);
  return (
    <Card title="Checkpoints" flush>
      <PlainTable
        label="Checkpoints"
        head={["Step", status.objective[0].metric, "Size", "Path", "Held because"]}
        rows={rows}
      />
    </Card>
  );
}

function Origin({ trial: { id, parent, source } }: { trial: Trial }) {
  const { feed, status } = useSweep();
  if (isPlainStep(status)) return <>a step of the pipeline</>;
  if (parent === null) return <>{SOURCES[source] ?? source}</>;
  return (
    <>
      {source === "clone" ? "a clone of" : "continues"} <a href={trialHref(feed, parent)}>trial {parent}</a> ·{" "}
      <a href={hrefOf(feed.target, "analysis/lineage", { trial: id })}>lineage</a>
    </>
  );
}

function Results({ trial }: { trial: Trial }) {
  const { status } = useSweep();
  const results = status.objective.flatMap(({ metric, take }, index): [string, string][] =>
    metric === "" ? [] : [[take === "best" ? `${metric} (best)` : metric, brief(trial.values[index])]],
  );
  const metrics = formatPairs(trial.metrics).filter(([name]) => !results.some(([shown]) => shown === name));
  const predicted: [string, string][] =
    trial.predicted === null ? [] : [["predicted at the end", brief(trial.predicted)]];
  const interval = intervalOf(trial);
  if (interval) results.splice(1, 0, ["90% interval", formatInterval(interval)]);
  const note = isInfeasible(trial)
    ? "It breaks a constraint or a rule, so it cannot be the best."
    : status.best?.id === trial.id && results.length > 0 && "This is the best trial.";
  return (
    <Card title="Results" note={note}>
      <Facts rows={[...results, ...predicted, ...metrics, ["at step", String(trial.step)]]} code />
    </Card>
  );
}

function About({ trial }: { trial: Trial }) {
  const { feed } = useSweep();
  const command = useLoad(() => feed.get<FullTrial>(`/trials/${trial.id}`), "", trial.attempts.length).data?.command;
  return (
    <Card title="About">
      <Facts
        rows={[
          ["Origin", <Origin trial={trial} />],
          ["Duration", formatDuration(feed.durationOf(trial))],
          ["Folder", trial.dir ? <code>{trial.dir}</code> : "none yet"],
        ]}
      />
      {command && <TrialCommand command={command} />}
    </Card>
  );
}

function Details({ trial }: { trial: Trial }) {
  const { status } = useSweep();
  useTicks(1000, hasLiveRun(trial));
  const isStep = isPlainStep(status);
  const number = useRun(trial);
  const run = trial.runs[number];
  const isRepeated = trial.runs.length > 1;
  const shown = run && isRepeated ? { ...trial, ...run } : trial;
  const stderr = (["failed", "timed_out"].includes(shown.state) && shown.attempts.at(-1)?.stderr) || "";
  return (
    <>
      <Title name={isStep ? status.name : `Trial ${trial.id}`} state={shownState(trial)} reason={trial.reason}>
        <TrialActions trials={[trial]} />
        <AddTrial from={trial.params} />
      </Title>
      {stderr.trim() && (
        <Notice tone="bad">
          The end of {isRepeated ? `run ${number}'s` : "its"} stderr:
          <Output
            key={number}
            label="The end of stderr"
            text={stderr}
            isCut={new Blob([stderr]).size >= STDERR_TAIL_BYTES}
          />
        </Notice>
      )}
      {trial.warnings.map((warning, index) => (
        <Notice key={index}>
          <Prose text={warning} />
        </Notice>
      ))}
      {isStep ? (
        <About trial={trial} />
      ) : (
        <div class="row thirds">
          <Results trial={trial} />
          <Card title="Parameters">
            <Facts rows={Object.entries(trial.params).map(([name, value]) => [name, textOf(value)])} code />
          </Card>
          <About trial={trial} />
        </div>
      )}
      {isStep && Object.keys(trial.metrics).length > 0 && <Results trial={trial} />}
      <Runs trial={trial} />
      {(!isStep || trial.step > 1) && <MetricCurves trials={[trial]} run={isRepeated ? number : undefined} />}
      {!status.study && <Log trial={shown} run={number} />}
      <Attempts trial={shown} />
      <Checkpoints trial={shown} run={number} />
      {run?.dir && <Files key={`${number} ${run.dir}`} trial={trial.id} number={number} run={run} />}
    </>
  );
}

export function TrialPage({ id }: { id: string }) {
  const { feed, status } = useSweep();
  const load = async () => {
    const [trial] = /^\d+$/.test(id) && Number(id) < totalOf(status.counts) ? await feed.loadTrials([Number(id)]) : [];
    if (!trial) throw new Error(`there is no trial ${id} here`);
    return trial;
  };
  const loaded = useLoad(load, id, feed.version);
  const trial = loaded.data && (feed.trial(loaded.data.id) ?? loaded.data);
  return trial ? <Details trial={trial} /> : <Pending what={`trial ${id}`} of={loaded} />;
}
