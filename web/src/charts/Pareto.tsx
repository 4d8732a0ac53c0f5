import type { EChartsOption } from "echarts";

import { isConcluded } from "../api/query";
import type { Point, Trial } from "../api/types";
import { columnsOf } from "../components/columns";
import { Select } from "../components/controls";
import { Card, Empty, Pending } from "../components/layout";
import { TrialTable } from "../components/TrialTable";
import { NoResults } from "../components/waiting";
import { countOf, numberOf, plotted } from "../format";
import { useChoice } from "../state/route";
import { useAnswer, usePoints, useSweep } from "../state/sweep";
import { theme } from "../state/theme";
import { Chart } from "./Chart";
import { Key, Legend } from "./Legend";
import { rangeOf, tipOf, xAxisOf, yAxisOf, type Datum } from "./options";

const MOST_ON_FRONT = 500;
const MOST_LISTED = 100;

function FrontChart({ trials, front, axes: [x, y] }: { trials: Point[]; front: Trial[]; axes: [number, number] }) {
  const objectives = useSweep().status.objective;
  const onFront = new Set(front.map(({ id }) => id));
  const others = trials.filter((trial) => isConcluded(trial) && !onFront.has(trial.id));
  const planOf = (index: number) => {
    const valuesOf = (some: Point[]) => some.map(({ values }) => numberOf(values[index]));
    const { metric = "", goal = "" } = objectives[index] ?? {};
    return { name: `${metric} (${goal})`, ...rangeOf(valuesOf([...others, ...front]), "auto", valuesOf(front)) };
  };
  const [across, up] = [planOf(x), planOf(y)];
  const datum = (trial: Point): Datum => ({
    value: [plotted(trial.values[x]), plotted(trial.values[y])],
    trial: trial.id,
    tip: () => tipOf(trial, objectives),
  });
  const draw = (): EChartsOption => ({
    xAxis: xAxisOf(across),
    yAxis: yAxisOf(up),
    series: [
      {
        type: "scatter",
        symbolSize: 7,
        color: theme.color("quiet"),
        data: others.filter(({ feasible }) => feasible).map(datum),
      },
      {
        type: "scatter",
        symbol: "diamond",
        symbolSize: 8,
        color: theme.color("bad"),
        data: others.filter(({ feasible }) => !feasible).map(datum),
      },
      {
        type: "line",
        z: 4,
        step: objectives[x]?.goal === "minimize" ? "end" : "start",
        symbol: "circle",
        symbolSize: 10,
        color: theme.color("accent"),
        // With more objectives, the front is no line in any two of them.
        lineStyle: { width: objectives.length === 2 ? 1.5 : 0 },
        data: [...front].sort((left, right) => numberOf(left.values[x]) - numberOf(right.values[x])).map(datum),
      },
    ],
  });
  return (
    <>
      <Chart
        key={`${x} ${y}`}
        label={`${up.name} against ${across.name}`}
        height={400}
        draw={draw}
        inputs={[trials, front]}
        zooms
      />
      <Legend hidden={across.hidden + up.hidden}>
        <Key shape="dot" color="var(--accent)">
          on the front
        </Key>
        <Key shape="dot" color="var(--quiet)">
          dominated
        </Key>
        {others.some(({ feasible }) => !feasible) && (
          <Key shape="diamond" color="var(--bad)">
            breaks a constraint
          </Key>
        )}
      </Legend>
    </>
  );
}

function Front() {
  const sweep = useSweep();
  const metrics = sweep.status.objective.map(({ metric }) => metric);
  const [x, setX] = useChoice("x", metrics);
  const others = metrics.filter((metric) => metric !== x);
  const [y, setY] = useChoice("y", others);
  const points = usePoints();
  const front = useAnswer<Trial[]>("/pareto", { limit: MOST_ON_FRONT }, 2000);
  const actions = (
    <>
      <Select label="Across" choices={metrics} value={x} onChange={setX} />
      <Select label="Up" choices={others} value={y} onChange={setY} />
    </>
  );
  const chart = () => {
    if (!points.data || !front.data) return <Pending what="the front" of={points.data ? front : points} />;
    if (front.data.length === 0) return <NoResults needed="a trial to end with every objective" />;
    return (
      <FrontChart trials={points.data.trials} front={front.data} axes={[metrics.indexOf(x), metrics.indexOf(y)]} />
    );
  };
  const listed = front.data?.slice(0, MOST_LISTED) ?? [];
  return (
    <>
      <Card title="Pareto front" note="The trials that no other beats in every objective." actions={actions}>
        {chart()}
      </Card>
      {listed.length > 0 && (
        <Card
          title={`${listed.length < MOST_LISTED ? "" : "The first "}${countOf(listed.length, "trial")} on the front`}
          flush
        >
          <TrialTable
            label="Trials on the front"
            trials={listed}
            columns={columnsOf(sweep).filter(({ isUsual }) => isUsual)}
          />
        </Card>
      )}
    </>
  );
}

export function Pareto() {
  if (useSweep().status.objective.length > 1) return <Front />;
  return (
    <Card title="Pareto front">
      <Empty
        title="This sweep has one objective"
        text="With a list of objectives, this shows the trade-offs between them."
      />
    </Card>
  );
}
