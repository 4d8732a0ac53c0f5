import { isLive } from "../api/query";
import type { Trial } from "../api/types";
import { labelsOf } from "../labels";
import { useTicks } from "../state/load";
import type { Column } from "./columns";
import { Icon } from "./Icon";
import { Scroller } from "./layout";

interface Props {
  label: string;
  trials: Trial[];
  columns: Column[];
  // Whether reasons are shown in full.
  wraps?: boolean;
  sorting?: { column: string; descends: boolean; onSort: (column: Column) => void };
  selection?: { ids: number[]; onChange: (ids: number[]) => void };
}

const classOf = ({ key, group, isNumber }: Column) =>
  [isNumber && "number", group === "Objectives" && "objective", key === "reason" && "rest"].filter(Boolean).join(" ");

export function TrialTable({ label, trials, columns, wraps, sorting, selection }: Props) {
  useTicks(1000, trials.some(isLive));
  const checkbox = (name: string, ids: number[]) => {
    if (!selection) return null;
    const isChecked = ids.every((id) => selection.ids.includes(id));
    const others = selection.ids.filter((id) => !ids.includes(id));
    const toggle = () => selection.onChange(isChecked ? others : [...others, ...ids]);
    return <input type="checkbox" aria-label={name} checked={isChecked} onChange={toggle} />;
  };
  const names = labelsOf(
    columns.map(({ name }) => name),
    22,
  );
  const heading = (column: Column, index: number) => {
    const name = names[index];
    const order = sorting?.column !== column.key ? undefined : sorting.descends ? "descending" : "ascending";
    return (
      <th
        key={column.key}
        scope="col"
        class={classOf(column)}
        aria-sort={order}
        title={name === column.name ? undefined : column.name}
      >
        {sorting ? (
          <button type="button" onClick={() => sorting.onSort(column)}>
            {name}
            {order && <Icon name={sorting.descends ? "down" : "up"} />}
          </button>
        ) : (
          name
        )}
      </th>
    );
  };
  return (
    <Scroller label={label}>
      <table class={wraps ? "trials wrapping" : "trials"} aria-label={label}>
        <thead>
          <tr>
            {selection && (
              <th class="tick">
                {checkbox(
                  "Select all on this page",
                  trials.map(({ id }) => id),
                )}
              </th>
            )}
            {columns.map(heading)}
          </tr>
        </thead>
        <tbody>
          {trials.map((trial) => (
            <tr key={trial.id} class={selection?.ids.includes(trial.id) ? "selected" : ""}>
              {selection && <td class="tick">{checkbox(`Select trial ${trial.id}`, [trial.id])}</td>}
              {columns.map((column) => (
                <td key={column.key} class={classOf(column)}>
                  {(column.renderShort ?? column.render)(trial)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}
