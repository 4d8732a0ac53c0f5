import { useLayoutEffect, useRef } from "preact/hooks";

import { isSame, ownOf, shownState } from "../api/query";
import { shownRunOf } from "../api/results";
import type { Trial } from "../api/types";
import { brief, countOf } from "../format";
import { changeQuery, useRoute } from "../state/route";
import { useSweep } from "../state/sweep";
import { Card, PlainTable, Prose } from "./layout";
import { State } from "./State";

// The number of the run whose attempts, log and files the trial's page shows.
export function useRun(trial: Trial): number {
  const given = useRoute().query.get("run") ?? "";
  return /^\d+$/.test(given) && Number(given) < trial.runs.length ? Number(given) : shownRunOf(trial);
}

// The runs of a repeated trial, of which the reader chooses one.
export function Runs({ trial }: { trial: Trial }) {
  const { metric } = useSweep().status.objective[0];
  const chosen = useRun(trial);
  const { runs } = trial;
  const box = useRef<HTMLDivElement>(null);
  // The list opens with the chosen run in sight.
  useLayoutEffect(() => {
    const row = box.current?.querySelector(":checked")?.closest("tr");
    const list = box.current?.firstElementChild;
    if (row && list) list.scrollTop = row.offsetTop + 2 * row.offsetHeight - list.clientHeight;
  }, []);
  if (runs.length < 2) return null;
  const own = [...new Set(runs.flatMap(({ params }) => Object.keys(params)))].filter((name) =>
    runs.some(({ params }) => !isSame(ownOf(params, name), ownOf(runs[0]?.params ?? {}, name))),
  );
  const rows = runs.map((run, number) => [
    <label class="key">
      <input
        type="radio"
        name="run"
        checked={number === chosen}
        onChange={() => changeQuery({ run: number, attempt: null, rank: null })}
      />
      Run {number}
    </label>,
    <State state={shownState(run)} />,
    <strong>{brief(run.value)}</strong>,
    ...own.map((name) => brief(ownOf(run.params, name))),
    run.purpose,
    <div class="wraps muted">
      <Prose text={run.reason} />
    </div>,
  ]);
  return (
    <Card
      title="Runs"
      note={`Choose one of the ${countOf(runs.length, "run")} to see its curves, log and files below.`}
      flush
    >
      <div class="long" ref={box}>
        <PlainTable label="Runs" head={["Run", "State", metric, ...own, "Purpose", "Reason"]} rows={rows} />
      </div>
    </Card>
  );
}
