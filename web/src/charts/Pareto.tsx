import type { EChartsOption } from "echarts";
import { useMemo } from "preact/hooks";

import { isReport } from "../api";
import { lossOf } from "../api/query";
import { hasResult } from "../api/results";
import type { Objective, Page, Point } from "../api/types";
import { columnsOf } from "../components/columns";
import { Select } from "../components/controls";
import { Card, Empty, Pending } from "../components/layout";
import { PAGE_SIZE, Pager } from "../components/TrialBrowser";
import { TrialTable } from "../components/TrialTable";
import { NoResults } from "../components/waiting";
import { countOf, formatCount, numberOf, plotted } from "../format";
import { useChoice, useRoute } from "../state/route";
import { POINT_FIELDS, useAnswer, usePoints, useSweep, useTrials } from "../state/sweep";
import { theme } from "../state/theme";
import { Chart } from "./Chart";
import { InfeasibleKey, Key, Legend } from "./Legend";
import { rangeOf, tipOf, xAxisOf, yAxisOf, type Datum } from "./options";

// A trial may be off the front without being dominated: it was cut short or imported, or it lost a race.
function splitByDominance(trials: Point[], front: Point[], objectives: Objective[]): [Point[], Point[]] {
  const lossesOf = ({ values }: Point) => objectives.map((objective, index) => lossOf(values[index], objective));
  const rivals = front.map(lossesOf);
  const split: [Point[], Point[]] = [[], []];
  for (const trial of trials) {
    const own = lossesOf(trial);
    const beats = (rival: number[]) =>
      rival.every((loss, at) => loss <= (own[at] ?? NaN)) && rival.some((loss, at) => loss !== own[at]);
    if (!own.some(Number.isNaN)) split[rivals.some(beats) ? 0 : 1].push(trial);
  }
  return split;
}

function FrontChart({
  page: { trials, total },
  front,
  axes: [x, y],
}: {
  page: Page<Point>;
  front: Point[];
  axes: [number, number];
}) {
  const objectives = useSweep().config.objective;
  const [others, dominated, unranked] = useMemo(() => {
    const onFront = new Set(front.map(({ id }) => id));
    const off = trials.filter((trial) => hasResult(trial) && !onFront.has(trial.id));
    return [
      off,
      ...splitByDominance(
        off.filter(({ feasible }) => feasible),
        front,
        objectives,
      ),
    ];
  }, [trials, front, objectives]);
  const planOf = (index: number) => {
    const valuesOf = (some: Point[]) => some.map(({ values }) => numberOf(values[index]));
    const { metric = "", goal = "" } = objectives[index] ?? {};
    return { name: `${metric} (${goal})`, ...rangeOf(valuesOf(others.concat(front)), "auto", valuesOf(front)) };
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
        data: dominated.map(datum),
      },
      {
        type: "scatter",
        symbolSize: 7,
        symbol: "emptyCircle",
        color: theme.color("muted"),
        data: unranked.map(datum),
      },
      {
        type: "scatter",
        symbol: "triangle",
        symbolSize: 8,
        color: theme.color("bad"),
        data: others.filter(({ feasible }) => !feasible).map(datum),
      },
      {
        type: "line",
        z: 4,
        step: objectives[x]?.goal === "minimize" ? "end" : "start",
        symbol: "circle",
        symbolSize: front.length > 200 ? 4 : 10,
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
        {dominated.length > 0 && (
          <Key shape="dot" color="var(--quiet)">
            dominated
          </Key>
        )}
        {unranked.length > 0 && (
          <Key shape="ring" color="var(--muted)">
            cut short, imported or beaten in a race
          </Key>
        )}
        <InfeasibleKey shape="triangle" trials={others} />
        {trials.length < total && (
          <span>The front is whole. The others are from a sample of {formatCount(trials.length)} trials</span>
        )}
      </Legend>
    </>
  );
}

function FrontTable({ front }: { front: Point[] }) {
  const sweep = useSweep();
  const asked = Math.floor(Number(useRoute().query.get("page"))) || 1;
  const page = Math.max(1, Math.min(asked, Math.ceil(front.length / PAGE_SIZE)));
  const ids = front.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(({ id }) => id);
  const loaded = useTrials({ ids: ids.join(), sort: "rank", limit: PAGE_SIZE });
  const isCut = isReport && loaded.data && loaded.data.total < ids.length;
  return (
    <Card
      title={`${countOf(front.length, "trial")} on the front`}
      note={isCut && "This report leaves out some rows of this page."}
      flush
    >
      {loaded.data ? (
        <TrialTable
          label="Trials on the front"
          trials={loaded.data.trials}
          columns={columnsOf(sweep).filter(({ isUsual }) => isUsual)}
        />
      ) : (
        <Pending what="the trials" of={loaded} />
      )}
      {front.length > PAGE_SIZE && <Pager page={page} total={front.length} firstId={loaded.data?.trials[0]?.id} />}
    </Card>
  );
}

function Front() {
  const metrics = useSweep().status.objective.map(({ metric }) => metric);
  const [x, setX] = useChoice("x", metrics);
  const others = metrics.filter((metric) => metric !== x);
  const [y, setY] = useChoice("y", others);
  const points = usePoints();
  const front = useAnswer<Point[]>("/pareto", { fields: POINT_FIELDS }, 2000);
  const actions = (
    <>
      <Select label="Across" choices={metrics} value={x} onChange={setX} />
      <Select label="Up" choices={others} value={y} onChange={setY} />
    </>
  );
  const chart = () => {
    if (!points.data || !front.data) return <Pending what="the front" of={points.data ? front : points} />;
    if (front.data.length === 0) return <NoResults needed="a trial to end with every objective" />;
    return <FrontChart page={points.data} front={front.data} axes={[metrics.indexOf(x), metrics.indexOf(y)]} />;
  };
  return (
    <>
      <Card title="Pareto front" note="The trials that no other beats in every objective." actions={actions}>
        {chart()}
      </Card>
      {front.data && front.data.length > 0 && <FrontTable front={front.data} />}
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
