import { useLayoutEffect, useRef } from "preact/hooks";

import { formatCount } from "../format";
import { changeQuery, hrefOf, idsIn, useRoute } from "../state/route";
import { totalOf, useSweep, useTrials } from "../state/sweep";
import { columnsOf, type Column } from "./columns";
import { Button } from "./controls";
import { ActiveFilters, AddFilter, filtersIn, Picker, Search, StateFilter } from "./Filters";
import { Empty, Notice, Pending } from "./layout";
import { TrialActions } from "./steering";
import { TrialTable } from "./TrialTable";
import { NoTrials } from "./waiting";

export const PAGE_SIZE = 50;
const MOST_NAMED = 10;

// The buttons stay under the pointer when a page of another height arrives. `firstId` tells that it has.
export function Pager({ page, total, firstId }: { page: number; total: number; firstId?: number }) {
  const pager = useRef<HTMLElement>(null);
  const clickedAt = useRef<number | undefined>(undefined);
  useLayoutEffect(() => {
    const top = pager.current?.getBoundingClientRect().top;
    if (top !== undefined && clickedAt.current !== undefined) scrollBy(0, top - clickedAt.current);
    clickedAt.current = undefined;
  }, [firstId]);
  const last = Math.max(1, Math.ceil(total / PAGE_SIZE));
  const go = (to: number) => () => {
    clickedAt.current = pager.current?.getBoundingClientRect().top;
    changeQuery({ page: to === 1 ? null : to });
  };
  const first = Math.min(total, (page - 1) * PAGE_SIZE + 1);
  return (
    <nav class="toolbar pager" aria-label="Pages" ref={pager}>
      <span class="muted">
        {formatCount(first)}–{formatCount(Math.min(total, page * PAGE_SIZE))} of {formatCount(total)}
      </span>
      <Button icon="left" label="Previous page" repeats disabled={page <= 1} onClick={go(Math.min(last, page - 1))} />
      <Button icon="right" label="Next page" repeats disabled={page >= last} onClick={go(page + 1)} />
    </nav>
  );
}

const clearSelection = () => changeQuery({ ids: null });

// A selected trial may leave the filters by itself, as a running one does when it fails. It then no longer counts.
function Selected({ ids }: { ids: number[] }) {
  const { feed } = useSweep();
  const loaded = useTrials({ ...filtersIn(useRoute().query), ids: ids.join(), limit: ids.length });
  const trials = loaded.data?.trials.filter(({ id }) => ids.includes(id)) ?? [];
  const named = trials.slice(0, MOST_NAMED).map(({ id }) => `#${id}`);
  if (trials.length === 0) return null;
  return (
    <div class="toolbar selection" role="group" aria-label="Selection">
      <strong>{trials.length} selected</strong>
      <span class="muted">{[...named, ...(trials.length > MOST_NAMED ? ["…"] : [])].join(", ")}</span>
      <a class="button primary" href={hrefOf(feed.target, "compare", { ids: trials.map(({ id }) => id).join() })}>
        Compare
      </a>
      <TrialActions trials={trials} onDone={clearSelection} />
      <Button look="bare" onClick={clearSelection}>
        Clear the selection
      </Button>
    </div>
  );
}

// The table of trials, with its filters, columns, pages and selection.
export function TrialBrowser({ usualOrder }: { usualOrder: string }) {
  const sweep = useSweep();
  const { query } = useRoute();
  const all = columnsOf(sweep);
  const picked = query.getAll("column");
  const columns = all.filter(
    ({ key, isUsual }) => key === "id" || (picked.length > 0 ? picked.includes(key) : isUsual),
  );
  const order = query.get("sort") ?? usualOrder;
  const page = Math.max(1, Math.floor(Number(query.get("page"))) || 1);
  const selected = idsIn(query);
  const loaded = useTrials({ ...filtersIn(query), sort: order, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE });

  const maximizes = (key: string) => sweep.status.objective[Number(key.replace("values.", ""))]?.goal === "maximize";
  const [column, descends] =
    order === "rank" ? ["values.0", maximizes("values.0")] : [order.replace(/^-/, ""), order.startsWith("-")];
  // A first click on an objective puts the best on top.
  const onSort = ({ key }: Column) =>
    changeQuery({ sort: ((key === column ? !descends : maximizes(key)) ? "-" : "") + key, page: null });

  const table = () => {
    if (totalOf(sweep.status.counts) === 0) return <NoTrials />;
    if (!loaded.data) return <Pending what="the trials" of={loaded} />;
    if (loaded.data.total === 0) return <Empty title="No trial matches" text="Remove a filter to see more." />;
    return (
      <>
        <TrialTable
          label="Trials"
          trials={loaded.data.trials}
          columns={columns}
          sorting={{ column, descends, onSort }}
          selection={{ ids: selected, onChange: (ids) => changeQuery({ ids: ids.join() }) }}
        />
        <Pager page={page} total={loaded.data.total} firstId={loaded.data.trials[0]?.id} />
      </>
    );
  };
  return (
    <section class="card browser" aria-label="Table of trials">
      <div class="toolbar">
        <Search />
        <StateFilter />
        <div class="actions">
          <AddFilter columns={all} />
          <Picker label="Columns" name="column" all={all.slice(1)} shown={columns.map(({ key }) => key)} />
        </div>
      </div>
      <ActiveFilters columns={all} />
      {loaded.data && loaded.error && !sweep.feed.outage && <Notice tone="bad">{loaded.error}</Notice>}
      {table()}
      {selected.length > 0 && <Selected ids={selected} />}
    </section>
  );
}
