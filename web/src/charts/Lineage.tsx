// A population's family tree, and the schedule of parameters that led to one member.
import type { EChartsOption } from "echarts";

import { isInfeasible } from "../api/results";
import type { Member, Objective } from "../api/types";
import { Select } from "../components/controls";
import { Card, Empty, Pending } from "../components/layout";
import { brief, formatCount, formatPairs } from "../format";
import { useLoad } from "../state/load";
import { useChoice } from "../state/route";
import { totalOf, useSweep } from "../state/sweep";
import { theme } from "../state/theme";
import { Chart } from "./Chart";
import { dimensionsOf, planOf, type Dimension } from "./dimensions";
import { InfeasibleKey, Key, Legend, RampKey } from "./Legend";
import { colorAt, meritAmong, xAxisOf, yAxisOf, type Datum } from "./options";

interface Family {
  members: Member[];
  // What the members' `from_step` and `to_step` count.
  unit: "step" | "generation";
  // The chosen member and its ancestors, each with the step at which the next took over.
  line: Map<number, number>;
}

function lineOf(members: Member[], id: number): Family["line"] {
  const byId = new Map(members.map((member) => [member.id, member]));
  const line = new Map<number, number>();
  let until: number | undefined;
  for (let member = byId.get(id); member; member = byId.get(member.parent ?? -1)) {
    line.set(member.id, until ?? member.to_step);
    until = member.from_step;
  }
  return line;
}

// A clone takes the row of the member that it replaced.
function seatsOf(members: Member[]): Map<number, number> {
  const seats = new Map<number, number>();
  let count = 0;
  for (const { id, replaces } of members) seats.set(id, seats.get(replaces ?? -1) ?? count++);
  return seats;
}

function datumOf(member: Member, value: number[], { metric }: Objective, unit: Family["unit"]): Datum {
  const origin =
    member.parent === null ? "" : `, ${unit === "step" ? "a clone of" : "which continues"} ${member.parent}`;
  const rows: [string, string][] = [
    unit === "step" ? ["steps", `${member.from_step} to ${member.to_step}`] : [unit, String(member.generation)],
    [metric, brief(member.value)],
  ];
  return {
    value,
    trial: member.id,
    tip: () => ({ title: `Trial ${member.id}${origin}`, rows: [...rows, ...formatPairs(member.params)] }),
  };
}

const asPoint = (member: Member) => ({ ...member, values: [member.value] });

function Tree({ members, unit, line, chosen }: Family & { chosen: string }) {
  const objective = useSweep().status.objective[0];
  const seats = seatsOf(members);
  const rows = Math.max(...seats.values()) + 1;
  const values = members.filter(({ feasible }) => feasible).map(({ value }) => value);
  const draw = (): EChartsOption => {
    const meritOf = meritAmong(values, objective);
    return {
      xAxis: xAxisOf({ name: unit, min: 0, whole: true }),
      yAxis: { type: "value", show: false, inverse: true, min: -0.7, max: rows - 0.5 },
      series: {
        type: "custom",
        clip: true,
        encode: { x: [0, 1], y: 2 },
        data: members.map((member) =>
          datumOf(member, [member.from_step, member.to_step, seats.get(member.id) ?? 0], objective, unit),
        ),
        renderItem: ({ dataIndex }, api) => {
          const member = members[dataIndex];
          if (!member) return;
          const at = (step: number, id: number) => api.coord([step, seats.get(id) ?? 0]) as [number, number];
          const [[x, y], [endX]] = [at(member.from_step, member.id), at(member.to_step, member.id)];
          const until = line.get(member.id);
          const start = member.parent === null ? x : Math.min(x + 16, (x + endX) / 2);
          const parentY = member.parent !== null && seats.has(member.parent) ? at(0, member.parent)[1] : y;
          const branch = `M${x} ${parentY}C${x + 12} ${parentY} ${start - 12} ${y} ${start} ${y}`;
          const stroke = (pathData: string, color: string, lineWidth: number, z2: number) => ({
            type: "path" as const,
            z2,
            shape: { pathData },
            style: { fill: "none", stroke: color, lineWidth, lineCap: "round" as const },
          });
          const bar = (to: number) => `M${start} ${y}L${Math.max(start + 1, to)} ${y}`;
          const isOnWay = until !== undefined;
          return {
            type: "group",
            children: [
              stroke(branch, theme.color(isOnWay ? "text" : "quiet"), isOnWay ? 2.5 : 1, 0),
              stroke(bar(isOnWay ? at(until, member.id)[0] : endX), theme.color("text"), isOnWay ? 13 : 0, 1),
              stroke(bar(endX), isInfeasible(member) ? theme.color("bad") : colorAt(meritOf(member.value)), 8, 2),
              {
                type: "text",
                style: {
                  x: start + 2,
                  y: y - 20,
                  text: endX - start > 22 && rows <= 24 ? `#${member.id}` : "",
                  fill: theme.color("muted"),
                  fontSize: 11,
                  fontFamily: theme.color("font"),
                },
              },
            ],
          };
        },
      },
    };
  };
  return (
    <>
      <Chart
        label="Which trial was cloned from which"
        height={90 + rows * (rows > 24 ? 14 : 38)}
        draw={draw}
        inputs={[members, chosen]}
        zooms
      />
      <Legend>
        <Key shape="line" color="var(--text)">
          the way to trial {chosen}
        </Key>
        <RampKey objective={objective} values={values} />
        <InfeasibleKey shape="line" trials={members.map(asPoint)} />
      </Legend>
    </>
  );
}

function Schedule({ members, unit, line, dimension, chosen }: Family & { dimension: Dimension; chosen: string }) {
  const objective = useSweep().status.objective[0];
  const stretch = (member: Member, until: number) =>
    [member.from_step, until].map((step) => datumOf(member, [step, dimension.of(asPoint(member))], objective, unit));
  const draw = (): EChartsOption => ({
    xAxis: xAxisOf({ name: unit, min: 0, whole: true }),
    yAxis: yAxisOf(planOf(dimension)),
    series: [
      {
        type: "line",
        silent: true,
        showSymbol: false,
        lineStyle: { color: theme.color("quiet"), width: 1 },
        data: members.flatMap((member) => [...stretch(member, member.to_step), { value: [member.to_step, NaN] }]),
      },
      {
        type: "line",
        symbol: "circle",
        symbolSize: 5,
        color: theme.color("accent"),
        lineStyle: { width: 2.5 },
        data: members.flatMap((member) => (line.has(member.id) ? stretch(member, line.get(member.id) ?? 0) : [])),
      },
    ],
  });
  return <Chart label={`The schedule of ${dimension.name}`} height={230} draw={draw} inputs={[members, chosen]} />;
}

function Population({ members, unit }: Omit<Family, "line">) {
  const { status, config } = useSweep();
  const best = status.best?.id;
  const ids = members
    .map(({ id }) => id)
    .sort((left, right) => Number(right === best) - Number(left === best) || right - left);
  const choices = ids.map(String);
  const [chosen, choose] = useChoice("trial", choices);
  const family = { members, unit, chosen, line: lineOf(members, Number(chosen)) };
  const total = totalOf(status.counts);
  const cut =
    members.length < total
      ? ` The latest trials and the best one's ancestors are drawn: ${formatCount(members.length)} of ${formatCount(total)}.`
      : "";
  const actions = (
    <Select
      label="Trial"
      choices={choices}
      value={chosen}
      onChange={choose}
      wordOf={(id) => `#${id}${id === String(best) ? " (best)" : ""}`}
    />
  );
  return (
    <>
      <Card
        title="Lineage"
        note={`${unit === "step" ? "A clone starts from its parent's checkpoint" : "A trial continues its parent"}, in the row of the trial that it replaces.${cut}`}
        actions={actions}
      >
        <Tree {...family} />
      </Card>
      <Card
        title="Schedules"
        note={`The parameters under which trial ${chosen}'s weights were trained. The other trials' are grey.`}
      >
        <div class="multiples">
          {dimensionsOf(config, members.map(asPoint)).map((dimension) => (
            <Schedule key={dimension.key} {...family} dimension={dimension} />
          ))}
        </div>
      </Card>
    </>
  );
}

function LoadedPopulation() {
  const { feed, overview } = useSweep();
  // A searcher's stages are trials of their own, whose steps may each start at 0.
  const unit = overview.clones > 0 ? "step" : "generation";
  const load = async () => {
    const members = await feed.get<Member[]>("/population");
    return unit === "step"
      ? members
      : members.map((one) => ({ ...one, from_step: one.generation, to_step: one.generation + 1 }));
  };
  const loaded = useLoad(load, unit, feed.version, 3000);
  return loaded.data ? <Population members={loaded.data} unit={unit} /> : <Pending what="the population" of={loaded} />;
}

export function Lineage() {
  const { overview, status, config } = useSweep();
  if (overview.descendants > 0) return <LoadedPopulation />;
  const clones = ["pbt", "pb2"].includes(status.scheduler);
  return (
    <Card title="Lineage">
      {clones ? (
        <Empty
          title="Waiting for the first clone"
          text="The scheduler makes one when a weak trial gives way to a strong one's checkpoint."
        />
      ) : ["generations", "brackets"].includes(config.search.name) ? (
        <Empty
          title="Waiting for the second generation"
          text="The searcher starts it once the trials of the first have ended."
        />
      ) : (
        <Empty
          title="No trial descends from another"
          text="With the scheduler pbt or pb2, or the searcher generations, this shows the family tree and the schedules that it found."
        />
      )}
    </Card>
  );
}
