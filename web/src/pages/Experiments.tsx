import { useLayoutEffect } from "preact/hooks";

import { isReport, source } from "../api";
import { TRIAL_STATES, type ListedExperiment } from "../api/types";
import { Icon } from "../components/Icon";
import { Empty, Notice, Pending, PlainTable, Prose } from "../components/layout";
import { countedAs, State, StateBar } from "../components/State";
import { Title } from "../components/Title";
import { brief, countOf, formatDuration } from "../format";
import { useLoad, useTicks } from "../state/load";
import { changeQuery, hrefOf, replaceAddress, sweepsHref, useRoute } from "../state/route";
import { totalOf } from "../state/sweep";

function rowOf({
  id,
  state,
  reason,
  warnings = [],
  counts,
  best,
  objective,
  elapsed,
  limits,
  steps,
  set_aside,
}: ListedExperiment) {
  const total = totalOf(counts);
  return [
    <a class="trial-link" href={hrefOf({ id, step: null })}>
      {id}
    </a>,
    <State state={state} />,
    <div class="tally">
      <StateBar
        counts={steps ? Object.entries(counts) : TRIAL_STATES.map((one) => [countedAs(one, state), counts[one] ?? 0])}
        total={state === "finished" ? total : Math.max(total, limits?.trials ?? 0)}
      />
      {countOf(total, steps ? "step" : "trial")}
    </div>,
    <>
      <strong>{brief(best?.value)}</strong> <span class="muted">{best && objective?.[0]?.metric}</span>
    </>,
    elapsed === undefined ? "–" : formatDuration(elapsed),
    <div class="wraps muted">
      <Prose text={set_aside ? `set aside for a new start; ${reason}` : reason} />
      {warnings[0] && (
        <p class="warning">
          <Icon name="warning" />
          <span>
            <Prose text={warnings[0]} />
          </span>
        </p>
      )}
    </div>,
  ];
}

export function ExperimentsPage() {
  const words = useRoute().query.get("search") ?? "";
  const loaded = useLoad(
    () => source.get(null, "/experiments") as Promise<ListedExperiment[]>,
    "",
    useTicks(3000, !isReport),
  );
  // The printed link leads straight to the only experiment.
  const current = loaded.data?.filter((entry, index) => index === 0 || !entry.set_aside);
  const only = current?.length === 1 && (location.hash === "" || isReport) ? current[0]?.id : undefined;
  useLayoutEffect(() => {
    if (only !== undefined) replaceAddress(hrefOf({ id: only, step: null }));
  }, [only]);

  if (!loaded.data || only !== undefined) return <Pending what="the experiments" of={loaded} />;
  const wanted = words.toLowerCase().split(" ");
  const shown = loaded.data.filter(({ id, state }) =>
    wanted.every((word) => `${id} ${state}`.toLowerCase().includes(word)),
  );
  return (
    <>
      <Title name="Experiments">
        <a class="button" href={sweepsHref([])}>
          Compare sweeps
        </a>
        <input
          type="search"
          class="search"
          aria-label="Search the experiments"
          placeholder="Search names and states"
          value={words}
          onInput={(event) => changeQuery({ search: event.currentTarget.value })}
        />
      </Title>
      {loaded.error && <Notice tone="bad">This list is not up to date: {loaded.error}. Trying again…</Notice>}
      <section class="card whole">
        {loaded.data.length === 0 ? (
          <Empty
            title="Waiting for the first experiment"
            text="`trimtab init` writes a starter config, and `trimtab run` starts it. It will appear here."
          />
        ) : shown.length === 0 ? (
          <Empty title="No experiment matches" />
        ) : (
          <PlainTable
            label="Experiments"
            head={["Name", "State", "Progress", "Best", "Time", "Reason"]}
            rows={shown.map(rowOf)}
          />
        )}
      </section>
    </>
  );
}
