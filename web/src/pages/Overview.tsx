import { isReport, source } from "../api";
import { cellOf, lossOf } from "../api/query";
import { intervalOf } from "../api/results";
import { TRIAL_STATES, type Component } from "../api/types";
import { Progress } from "../charts/Progress";
import { Running } from "../charts/Running";
import { AddTrial } from "../components/AddTrial";
import { columnsOf, type Column } from "../components/columns";
import { TrialCommand } from "../components/commands";
import { Menu } from "../components/controls";
import { Card, Empty, Facts, Notice, Pending, Prose, Tile } from "../components/layout";
import { Limits } from "../components/Limits";
import { Priors } from "../components/Priors";
import { countedAs, StateBar, StateIcon, wordFor } from "../components/State";
import { Retry, StopRun } from "../components/steering";
import { Title } from "../components/Title";
import { TrialTable } from "../components/TrialTable";
import { Verdict } from "../components/Verdict";
import { NoResults } from "../components/waiting";
import {
  brief,
  countOf,
  describeParameter,
  formatBytes,
  formatCount,
  formatDuration,
  formatInterval,
  formatPairs,
  formatTime,
  sentence,
} from "../format";
import { useTicks } from "../state/load";
import { hrefOf, sweepsHref } from "../state/route";
import { totalOf, trialHref, useSweep, useTrials } from "../state/sweep";

const MOST_LISTED = 8;
const LISTS = [
  { title: "Leading trials", states: ["succeeded", "stopped"], sort: "rank" },
  { title: "Under way", states: ["running", "queued", "paused"], sort: "-state" },
  { title: "Latest failures", states: ["failed", "timed_out"], sort: "-id" },
] as const;

function Warnings() {
  const { feed, status } = useSweep();
  const changes = status.accepted_changes.map(({ time, changes }) => ({
    text: `Changes were accepted on ${formatTime(time)}: ${changes.join("; ")}`,
    trial: null,
  }));
  return [...status.warning_details, ...changes].map(({ text, trial }) => (
    <Notice key={text}>
      <Prose text={text} /> {trial !== null && <a href={trialHref(feed, trial)}>See trial {trial}</a>}
    </Notice>
  ));
}

function TimeTile() {
  const { feed, status, overview } = useSweep();
  useTicks(1000, status.state === "running");
  const { time, trials } = status.limits;
  const outlook = () => {
    if (status.state !== "running") return "not counting any pauses";
    const left = overview.time_left;
    const isForeseen = status.best !== null || overview.clones > 0;
    if (left !== null)
      return `${isForeseen || time === null ? "about" : "at most"} ${formatDuration(Math.max(1, Math.round(left)))} left`;
    if (status.study) return "its program decides when it ends";
    return trials === null ? "no limit ends this run" : "too early to say how long is left";
  };
  return (
    <Tile
      label="Time"
      value={
        <>
          {formatDuration(feed.elapsed)}
          {time !== null && <small> of {formatDuration(time)}</small>}
        </>
      }
    >
      <p>{sentence(outlook())}</p>
    </Tile>
  );
}

function ComputeTile() {
  const { status, overview } = useSweep();
  const { spent, saved, stopped_early: stopped, skipped_runs: skipped } = overview.compute;
  const cuts = [
    stopped > 0 && `${countOf(stopped, status.runs > totalOf(status.counts) ? "run" : "trial")} stopped`,
    skipped > 0 && `${countOf(skipped, "run")} skipped`,
  ]
    .filter(Boolean)
    .join(", ");
  if (cuts && saved !== null) {
    const value = (
      <>
        {Math.round((100 * saved) / (spent + saved || 1))}%<small> about {formatDuration(saved)}</small>
      </>
    );
    return (
      <Tile label="Saved by early stopping" value={value}>
        <p>
          {cuts}, {formatDuration(spent)} of compute spent
        </p>
      </Tile>
    );
  }
  const note = () => {
    if (cuts) return `${cuts}; the saving shows once one has succeeded`;
    if (overview.clones > 0) return `${countOf(overview.clones, "clone")} took over from weaker trials`;
    return status.scheduler === "none" ? "No scheduler stops weak trials early" : "No trial was stopped early";
  };
  return (
    <Tile label="Compute spent" value={formatDuration(spent)}>
      <p>{note()}</p>
    </Tile>
  );
}

function Tiles() {
  const { feed, status, overview } = useSweep();
  const {
    best,
    counts,
    limits,
    objective: [objective],
  } = status;
  const interval = best && intervalOf(best);
  const planned = overview.trials_planned;
  const toCome = Math.max(0, (planned ?? 0) - overview.trials_used);
  return (
    <div class="tiles">
      <Tile label={`Best ${objective.metric}`} value={brief(best?.value)}>
        <p>
          {best ? (
            <>
              <a href={trialHref(feed, best.id)}>Trial {best.id}</a> · its {objective.take} value, {objective.goal}d
            </>
          ) : (
            sentence(overview.no_best_reason ?? "")
          )}
        </p>
        {interval && <p>90% interval: {formatInterval(interval)}</p>}
        {best?.notes?.map((note) => (
          <p key={note}>{sentence(note)}</p>
        ))}
      </Tile>
      <Tile
        label="Trials"
        value={
          <>
            {formatCount(overview.trials_used)}
            {planned !== null && <small> of {formatCount(planned)}</small>}
            {overview.clones > 0 && <small> and {countOf(overview.clones, "clone")}</small>}
          </>
        }
      >
        <StateBar
          counts={TRIAL_STATES.map((state) => [countedAs(state, status.state), counts[state]])}
          total={totalOf(counts) + toCome}
        />
        <p class="counts">
          {TRIAL_STATES.filter((state) => counts[state] > 0).map((state) => (
            <a key={state} href={hrefOf(feed.target, "trials", { state })}>
              <StateIcon state={countedAs(state, status.state)} />
              {formatCount(counts[state])} {wordFor(countedAs(state, status.state))}
            </a>
          ))}
        </p>
        {(limits.runs !== null || status.runs > overview.trials_used) && (
          <p>
            {limits.runs === null
              ? countOf(status.runs, "run")
              : `${formatCount(status.runs)} of ${countOf(limits.runs, "run")}`}
          </p>
        )}
        {status.race !== null && status.state !== "finished" && <p>Race: {status.race}</p>}
      </Tile>
      <TimeTile />
      <ComputeTile />
    </div>
  );
}

function BestTrial() {
  const {
    feed,
    status: { best, objective },
  } = useSweep();
  if (!best)
    return (
      <Card title="Best trial">
        <NoResults />
      </Card>
    );
  const note = objective.length > 1 && (
    <>
      By {objective[0].metric}. <a href={hrefOf(feed.target, "analysis/pareto")}>See the trade-offs</a>
    </>
  );
  return (
    <Card
      title="Best trial"
      note={note}
      actions={
        <a class="button" href={trialHref(feed, best.id)}>
          Open trial {best.id}
        </a>
      }
    >
      <Facts rows={formatPairs(best.params)} code />
      {best.command !== null && <TrialCommand command={best.command} />}
    </Card>
  );
}

function SomeTrials({ title, states, sort }: (typeof LISTS)[number]) {
  const query = { state: states.join(), sort };
  const sweep = useSweep();
  const loaded = useTrials({ ...query, limit: MOST_LISTED });
  const total = loaded.data?.total ?? 0;
  // The leading trials show their parameters, and the other lists show what is going on.
  const columns = columnsOf(sweep).filter(({ key, group, isUsual }) =>
    sort === "rank"
      ? isUsual && key !== "reason" && key !== "duration"
      : (isUsual && (sort === "-state" || group !== "Parameters")) || key === "host",
  );
  const trials = loaded.data?.trials ?? [];
  const isFilled = ({ key, group }: Column) =>
    group !== "Parameters" || trials.some((trial) => (cellOf(trial, key) ?? null) !== null);
  const actions = total > MOST_LISTED && (
    <a href={hrefOf(sweep.feed.target, "trials", query)}>All {formatCount(total)}</a>
  );
  // The winner of a race leads, though the trials that it beat may show better values.
  const [first, second] = trials;
  const [objective] = sweep.status.objective;
  const isOutscored =
    first && second?.state === "succeeded" && lossOf(second.value, objective) < lossOf(first.value, objective);
  const note = sort === "rank" && sweep.status.race !== null && isOutscored && `Trial ${first.id}: ${first.reason}.`;
  return (
    <Card title={title} note={note} actions={actions} flush>
      {!loaded.data ? (
        <Pending what="the trials" of={loaded} />
      ) : total === 0 ? (
        <NoResults />
      ) : (
        <TrialTable label={title} trials={trials} columns={columns.filter(isFilled)} wraps />
      )}
    </Card>
  );
}

function Hosts() {
  const { hosts } = useSweep().overview;
  const gpus = hosts.reduce((sum, host) => sum + host.gpus.length, 0);
  const busy = hosts.filter(({ trials }) => trials.length > 0).length;
  const rows = hosts.map(({ host, node, trials, gpus: cards, trouble }): [string, string] => [
    node && node !== host ? `${host} (${node})` : host,
    [trials.length > 0 && countOf(trials.length, "trial"), cards.length > 0 && `GPU ${cards.join(", ")}`, trouble]
      .filter(Boolean)
      .join(" · "),
  ]);
  return (
    <Card
      title="Hosts and GPUs"
      actions={
        busy > 0 && (
          <span class="muted">
            {countOf(busy, "host")}
            {gpus > 0 && `, ${countOf(gpus, "GPU")}`} in use
          </span>
        )
      }
    >
      {rows.length > 0 ? <Facts rows={rows} /> : <p class="muted">No trial is known to be running.</p>}
    </Card>
  );
}

function Setup() {
  const { status, config } = useSweep();
  const objectives = status.objective.map(({ goal, metric, take }) => `${goal} ${metric} (its ${take} value)`);
  const optionsOf = ({ options }: Component) => formatPairs(options).map((pair) => pair.join(" "));
  const resources = Object.entries(config.resources).flatMap(([name, amount]) => {
    if (amount === 0 || (name === "workers" && amount === 1)) return [];
    return `${name} ${name === "memory" && typeof amount === "number" ? formatBytes(amount) : brief(amount)}`;
  });
  return (
    <div class="row halves">
      <Card title="Search space">
        {Object.keys(config.space).length === 0 ? (
          <Empty title="It has no parameters" />
        ) : (
          <Facts rows={Object.entries(config.space).map(([name, parameter]) => [name, describeParameter(parameter)])} />
        )}
      </Card>
      <Card title="Setup">
        <Facts
          rows={[
            ["Objective", [...objectives, ...config.constraints.map((text) => `with ${text}`)].join(", ")],
            ...(config.rules ? [["Rules", config.rules.join(" · ")] as [string, string]] : []),
            ["Search", [status.search, ...optionsOf(config.search), `seed ${status.seed}`].join(" · ")],
            ["Scheduler", [status.scheduler, ...optionsOf(config.scheduler)].join(" · ")],
            ...Object.entries(config.repeat ?? {}).map(([name, values]): [string, string] => [
              "Repeat",
              `${name}: ${[values].flat().map(brief).join(", ")}`,
            ]),
            ["Resources", resources.join(" · ") || "none are asked for"],
            ["Executor", config.executor.map(({ name }) => name).join(", ")],
            ["Command", <code>{[config.command].flat().join(" ")}</code>],
            ["Folder", <code>{status.dir}</code>],
          ]}
        />
      </Card>
    </div>
  );
}

function Actions() {
  const { feed, status, canSteer } = useSweep();
  const failed = status.counts.failed + status.counts.timed_out;
  const downloads = ["csv", "json"].flatMap((format) => {
    const link = source.link(feed.target, "/export", { format });
    return link ? (
      <a key={format} class="option" href={link} download>
        All trials as {format.toUpperCase()}
      </a>
    ) : (
      []
    );
  });
  return (
    <>
      {!isReport && (
        <a class="button" href={sweepsHref([feed.target])}>
          Compare sweeps
        </a>
      )}
      {downloads.length > 0 && (
        <Menu label="Export" icon="download">
          {downloads}
        </Menu>
      )}
      {canSteer && failed > 0 && <Retry label={`Retry ${formatCount(failed)} failed`} />}
      {canSteer && status.state === "running" && <StopRun feed={feed} />}
      <AddTrial />
    </>
  );
}

export function OverviewPage() {
  const { status } = useSweep();
  const [first, ...rest] = LISTS.filter(({ states }) => states.some((state) => status.counts[state] > 0));
  const isRunning = status.state === "running";
  // A parameter that is proven to have no effect is among the warnings.
  const findings = status.verdict.filter((finding) => finding.kind !== "no_effect" || finding.basis === "model");
  return (
    <>
      <Title name={status.name} state={status.state} reason={status.reason}>
        <Actions />
      </Title>
      <Verdict findings={findings} isFinal={status.state === "finished"} />
      <Warnings />
      <Tiles />
      <div class="row">
        {isRunning && !status.best ? <Running /> : <Progress />}
        <BestTrial />
      </div>
      <div class="row">
        {first ? (
          <SomeTrials key={first.title} {...first} />
        ) : (
          <Card title="Under way">
            <NoResults />
          </Card>
        )}
        <div class="stack">
          <Limits />
          <Hosts />
        </div>
      </div>
      {isRunning && status.best && status.best.step > 1 && <Running />}
      {rest.map((list) => (
        <SomeTrials key={list.title} {...list} />
      ))}
      <Priors />
      <Setup />
    </>
  );
}
