// Sweeps side by side, as `trimtab compare` prints them.
import type { ComponentChildren } from "preact";

import { source } from "../api";
import { findingOf, type ComparedSweep, type Comparison, type Contrast, type Region } from "../api/findings";
import { ownOf } from "../api/query";
import type { Target } from "../api/source";
import { TRIAL_STATES, type Json, type ListedExperiment, type Params } from "../api/types";
import { Card, Empty, Notice, Pending, Prose, Scroller } from "../components/layout";
import { State, wordFor } from "../components/State";
import { Title } from "../components/Title";
import { brief, formatCount, formatDuration, formatInterval, formatNumber } from "../format";
import { useLoad, useTicks } from "../state/load";
import { hrefOf, replaceAddress, sweepsHref, useRoute } from "../state/route";
import { totalOf } from "../state/sweep";

const MOST_SWEEPS = 8;
const DIFFERENCES = [
  ["results", "What trials run differs"],
  ["search", "The search differs"],
  ["unchecked", "Both read these, which are too large to have been compared"],
] as const;

type Row = [string, (sweep: ComparedSweep, index: number) => ComponentChildren];

const labelOf = ({ id, step }: Target) => (step === null ? id : `${id}/${step}`);
const isSameTarget = (one: Target, other: Target) => one.id === other.id && one.step === other.step;

function sweepsIn({ id, state, steps }: ListedExperiment): Target[] {
  if (!steps) return state === "unreadable" ? [] : [{ id, step: null }];
  return steps.filter(({ kind, dir }) => kind === "sweep" && dir !== null).map(({ step }) => ({ id, step }));
}

function Choice({ chosen }: { chosen: Target[] }) {
  const loaded = useLoad(() => source.get(null, "/experiments") as Promise<ListedExperiment[]>, "", useTicks(10_000));
  const listed = loaded.data?.flatMap(sweepsIn) ?? [];
  const all = [...listed, ...chosen.filter((target) => !listed.some((one) => isSameTarget(one, target)))];
  const checkbox = (target: Target) => {
    const others = chosen.filter((one) => !isSameTarget(one, target));
    const isChosen = others.length < chosen.length;
    return (
      <label key={labelOf(target)} class="key">
        <input
          type="checkbox"
          checked={isChosen}
          disabled={!isChosen && chosen.length >= MOST_SWEEPS}
          onChange={() => replaceAddress(sweepsHref(isChosen ? others : [...chosen, target]))}
        />
        {labelOf(target)}
      </label>
    );
  };
  return (
    <Card
      title="Sweeps"
      note={`Choose up to ${MOST_SWEEPS}. The others are held against the one that you chose first.`}
    >
      {loaded.data ? <div class="choices">{all.map(checkbox)}</div> : <Pending what="the experiments" of={loaded} />}
    </Card>
  );
}

// A share is the part of a map that its name's last word gives.
function valueIn(params: Params, name: string): Json | undefined {
  const dot = name.lastIndexOf(".");
  if (Object.hasOwn(params, name) || dot < 0) return ownOf(params, name);
  const whole = valueIn(params, name.slice(0, dot));
  return typeof whole === "object" && whole !== null ? ownOf(whole as Params, name.slice(dot + 1)) : undefined;
}

function describeRegion({ low, high, values }: Region): string {
  if (values) return values.length < 2 ? "" : `(${values.map(brief).join(", ")})`;
  const [from, to] = [low, high].map((end) => formatNumber(end ?? NaN, 3));
  return from === to ? "" : `(${from ?? ""} to ${to ?? ""})`;
}

// A cell is null where the sweep has no such figure.
function rowsOf({ parameters }: Comparison, targets: Target[]): Row[] {
  const ifAny = (figure: number | null | undefined, format: (figure: number) => string) =>
    figure ? format(figure) : null;
  const best: Row[1] = ({ best: trial }, index) => {
    const target = targets[index];
    if (!trial || !target) return "none";
    return (
      <>
        <strong>{trial.values.map(brief).join(", ")}</strong>{" "}
        <a href={hrefOf(target, `trials/${trial.id}`)}>Trial {trial.id}</a>
      </>
    );
  };
  const counted: Row[1] = ({ counts }) =>
    TRIAL_STATES.flatMap((state) => (counts[state] > 0 ? `${formatCount(counts[state])} ${wordFor(state)}` : [])).join(
      ", ",
    ) || "none";
  const parameterRow = ({ parameter, regions }: Comparison["parameters"][number]): Row => [
    parameter,
    (sweep, index) => (
      <>
        {brief(valueIn(sweep.best?.params ?? {}, parameter))}{" "}
        <span class="muted">{regions[index] && describeRegion(regions[index])}</span>
      </>
    ),
  ];
  return [
    ["State", ({ state }) => <State state={state} />],
    ["Objective", ({ objective }) => objective.map(({ goal, metric }) => `${goal} ${metric}`).join(", ")],
    ["Best", best],
    ["90% interval", (sweep) => (sweep.best?.interval ? formatInterval(sweep.best.interval) : null)],
    [
      "May be luck",
      ({ verdict }) => ifAny(findingOf(verdict, "noise")?.luck, (luck) => String(Number(luck.toPrecision(2)))),
    ],
    ["Trials", counted],
    ["Runs", ({ runs, counts }) => (runs > totalOf(counts) ? formatCount(runs) : null)],
    ["Compute", ({ verdict }) => ifAny(findingOf(verdict, "cost")?.spent, formatDuration)],
    ["GPU time", ({ verdict }) => ifAny(findingOf(verdict, "cost")?.gpu_spent, formatDuration)],
    ["Time", ({ elapsed }) => formatDuration(elapsed)],
    ...parameters.map(parameterRow),
  ];
}

function Table({ comparison, targets }: { comparison: Comparison; targets: Target[] }) {
  const rows = rowsOf(comparison, targets)
    .map(([name, cellOf]) => ({ name, cells: comparison.sweeps.map(cellOf) }))
    .filter(({ cells }) => cells.some((cell) => cell !== null));
  return (
    <Card
      title="Side by side"
      note="Each parameter has its best value, and in brackets those of the leading trials."
      flush
    >
      <Scroller label="Side by side">
        <table class="comparison">
          <thead>
            <tr>
              <td />
              {targets.map((target) => (
                <th key={labelOf(target)} scope="col">
                  <a href={hrefOf(target)}>{labelOf(target)}</a>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(({ name, cells }, row) => (
              <tr key={row}>
                <th scope="row">{name}</th>
                {cells.map((cell, index) => (
                  <td key={index}>{cell ?? "–"}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
    </Card>
  );
}

function Against({ comparison, contrast }: { comparison: Comparison; contrast: Contrast }) {
  const { sweep, gap, differences } = contrast;
  const moves = comparison.parameters.flatMap((one) => one.moves).filter((move) => move.sweep === sweep);
  return (
    <Card title={`${sweep} against ${comparison.sweeps[0]?.label ?? ""}`}>
      <p>
        <strong>
          <Prose text={gap.text} />
        </strong>
      </p>
      {moves.map(({ text }) => (
        <p key={text}>{text}</p>
      ))}
      {moves.length === 0 && <p>The results do not show that the best region has moved.</p>}
      {DIFFERENCES.filter(([key]) => differences[key].length > 0).map(([key, title]) => (
        <div key={key}>
          <p class="muted">{title}:</p>
          <pre>{differences[key].join("\n")}</pre>
        </div>
      ))}
      {differences.results.length + differences.search.length === 0 && <p>No difference in their set-up was found.</p>}
    </Card>
  );
}

function Compared({ targets }: { targets: Target[] }) {
  const query = { experiment: targets.map(({ id }) => id), step: targets.map(({ step }) => step ?? "") };
  const loaded = useLoad(() => source.get(null, "/comparison", query) as Promise<Comparison>, "", useTicks(10_000));
  const comparison = loaded.data;
  if (!comparison) return <Pending what="the comparison" of={loaded} />;
  return (
    <>
      {loaded.error && <Notice tone="bad">This comparison is not up to date: {loaded.error}.</Notice>}
      <Table comparison={comparison} targets={targets} />
      {comparison.contrasts.map((contrast) => (
        <Against key={contrast.sweep} comparison={comparison} contrast={contrast} />
      ))}
    </>
  );
}

export function SweepsPage() {
  const { query } = useRoute();
  const steps = query.getAll("in");
  const chosen = query.getAll("sweep").map((id, index): Target => ({ id, step: steps[index] || null }));
  return (
    <>
      <Title name="Sweeps side by side" />
      <Choice chosen={chosen} />
      {chosen.length < 2 ? (
        <Empty title="Choose two sweeps or more" />
      ) : (
        <Compared key={JSON.stringify(chosen)} targets={chosen} />
      )}
    </>
  );
}
