import type { ComponentChildren } from "preact";

import type { Pipeline, Step } from "../api/types";
import { Card, Facts, Prose, Scroller } from "../components/layout";
import { State, toneOf } from "../components/State";
import { StopRun } from "../components/steering";
import { Title } from "../components/Title";
import { Verdict } from "../components/Verdict";
import { brief, formatDuration, formatPairs } from "../format";
import type { Feed } from "../state/feed";
import { hrefOf } from "../state/route";

const NODE = { width: 232, height: 104 };
const GAP = { x: 56, y: 24 };

interface Place {
  x: number;
  y: number;
}

// Each step stands to the right of all that it needs, and as level with them as there is room for. An edge that skips
// a column keeps a row there for itself, so that it passes behind no step.
function layOut(steps: Step[]): { places: Map<string, Place>; edges: { key: string; via: Place[] }[] } {
  const cells = new Map<string, { column: number; row: number }>();
  const taken = new Set<string>();
  const take = (column: number, wanted: number) => {
    let row = wanted;
    while (taken.has(`${column} ${row}`)) row += 1;
    taken.add(`${column} ${row}`);
    return { column, row };
  };
  const placeOf = ({ column, row }: { column: number; row: number }) => ({
    x: column * (NODE.width + GAP.x),
    y: row * (NODE.height + GAP.y),
  });
  const needsOf = (step: Step) => step.needs.flatMap((name) => cells.get(name) ?? []);
  for (const step of steps) {
    const needs = needsOf(step);
    const column = Math.max(-1, ...needs.map((need) => need.column)) + 1;
    cells.set(step.step, take(column, needs.length > 0 ? Math.min(...needs.map(({ row }) => row)) : 0));
  }
  const lanes = new Map<string, Place>();
  const edges = steps.flatMap((step) =>
    needsOf(step).map((from) => {
      const to = cells.get(step.step) ?? from;
      const between = Array.from({ length: Math.max(0, to.column - from.column - 1) }, (_, index) => {
        const key = `${from.column} ${from.row} ${index}`;
        const lane = lanes.get(key) ?? placeOf(take(from.column + 1 + index, from.row));
        lanes.set(key, lane);
        return lane;
      });
      return { key: `${from.column} ${from.row} ${step.step}`, via: [placeOf(from), ...between, placeOf(to)] };
    }),
  );
  return { places: new Map([...cells].map(([name, cell]) => [name, placeOf(cell)])), edges };
}

function pathOf(via: Place[]): string {
  const middle = ({ y }: Place) => y + NODE.height / 2;
  const bends = via.slice(1).map((to, index) => {
    const from = via[index] ?? to;
    const [start, turn] = [from.x + NODE.width, to.x - GAP.x / 2];
    return `${index === 0 ? "M" : "L"}${start} ${middle(from)}C${turn} ${middle(from)} ${turn} ${middle(to)} ${to.x - 8} ${middle(to)}h6`;
  });
  return bends.join("");
}

function Graph({ steps, linkOf }: { steps: Step[]; linkOf: (step: Step) => string | undefined }) {
  const { places, edges } = layOut(steps);
  const all = [...places.values()];
  const width = Math.max(...all.map(({ x }) => x)) + NODE.width;
  const height = Math.max(
    ...all.map(({ y }) => y + NODE.height),
    ...edges.flatMap(({ via }) => via.map(({ y }) => y + NODE.height / 2 + 4)),
  );
  return (
    <Scroller label="The steps' graph">
      <div class="graph" style={{ width, height }}>
        <svg aria-hidden="true">
          <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="6" markerHeight="6" orient="auto">
            <path d="M1 1l6 3-6 3z" />
          </marker>
          {edges.map(({ key, via }) => (
            <path key={key} class="edge" d={pathOf(via)} marker-end="url(#arrow)" />
          ))}
        </svg>
        {steps.map((step) => (
          <a
            key={step.step}
            class={`node tone-${toneOf(step.state)}`}
            href={linkOf(step)}
            style={{ left: places.get(step.step)?.x, top: places.get(step.step)?.y, ...NODE }}
          >
            <span class="node-head">
              <strong title={step.step}>{step.step}</strong>
              <State state={step.state} />
            </span>
            <span class="node-reason" title={step.reason}>
              {step.reason}
            </span>
            <small>
              {[step.kind === "sweep" && "sweep", step.duration !== null && formatDuration(step.duration)]
                .filter(Boolean)
                .join(" · ")}
            </small>
          </a>
        ))}
      </div>
    </Scroller>
  );
}

function factsOf(step: Step): [string, ComponentChildren][] {
  const pairs = (map = {}) =>
    formatPairs(map)
      .map((pair) => pair.join("="))
      .join("  ");
  const reasons = step.reasons.map((reason) => (
    <div key={reason}>
      <Prose text={reason} />
    </div>
  ));
  const rows: [string, ComponentChildren][] = [
    [
      step.state === "reused" ? "Why it was reused" : step.state === "running" ? "Why it runs" : "Why it ran",
      reasons.length > 0 && reasons,
    ],
    ["Outcome", !step.reasons.includes(step.reason) && <Prose text={step.reason} />],
    ["Needs", step.needs.join(", ")],
    ["Best", step.kind === "sweep" && step.best && `${brief(step.best.value)}, with ${pairs(step.best.params)}`],
    ["Reported", step.kind === "command" && pairs(step.best?.metrics)],
    ...Object.entries(step.outputs).map(([name, path]): [string, ComponentChildren] => [
      `Output ${name}`,
      <code>{path}</code>,
    ]),
    ["Fingerprint", step.fingerprint && <code>{step.fingerprint}</code>],
  ];
  return rows.filter(([, value]) => value);
}

export function PipelinePage({ feed, pipeline, canSteer }: { feed: Feed; pipeline: Pipeline; canSteer: boolean }) {
  const linkOf = ({ step, dir }: Step) => (dir === null ? undefined : hrefOf({ id: feed.target.id, step }));
  return (
    <>
      <Title name={pipeline.name} state={pipeline.state} reason={pipeline.reason}>
        {canSteer && pipeline.state === "running" && <StopRun feed={feed} />}
      </Title>
      <Verdict findings={pipeline.verdict} isFinal={pipeline.state === "finished"} />
      <Card title="Steps">
        <Graph steps={pipeline.steps} linkOf={linkOf} />
      </Card>
      {pipeline.steps.map((step) => (
        <Card
          key={step.step}
          title={step.step}
          actions={
            <>
              <State state={step.state} />
              {step.dir !== null && (
                <a class="button" href={linkOf(step)}>
                  {step.kind === "sweep" ? "Open the sweep" : "Open its log"}
                </a>
              )}
            </>
          }
        >
          <div class="step">
            <Facts rows={factsOf(step)} />
          </div>
        </Card>
      ))}
    </>
  );
}
