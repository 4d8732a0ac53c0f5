// The controls that narrow a list of trials. They keep their state in the address, under the API's own names.
import { useLayoutEffect, useState } from "preact/hooks";

import { parseFilter, SIGNS, spellFilter, wantedBy } from "../api/query";
import type { Query } from "../api/source";
import { TRIAL_STATES } from "../api/types";
import { brief, formatCount } from "../format";
import { changeQuery, useRoute } from "../state/route";
import { useSweep } from "../state/sweep";
import type { Column } from "./columns";
import { Button, Form, Menu, Select } from "./controls";
import { Icon } from "./Icon";
import { countedAs, StateIcon, wordFor } from "./State";

const TYPING_PAUSE_MS = 200;

export function filtersIn(query: URLSearchParams): Query {
  return { state: query.get("state"), search: query.get("search"), filter: query.getAll("filter") };
}

// The selection ends too, since an action must not reach trials that the table no longer shows.
export function narrow(changes: Query): void {
  changeQuery({ ...changes, page: null, ids: null });
}

export function StateFilter() {
  const { counts, state: runState } = useSweep().status;
  const chosen = useRoute().query.get("state")?.split(",") ?? [];
  const toggle = (state: string) =>
    narrow({ state: (chosen.includes(state) ? chosen.filter((one) => one !== state) : [...chosen, state]).join() });
  return (
    <div class="chips" role="group" aria-label="Only these states">
      {TRIAL_STATES.filter((state) => counts[state] > 0 || chosen.includes(state)).map((state) => (
        <button
          key={state}
          type="button"
          class="chip"
          aria-pressed={chosen.includes(state)}
          onClick={() => toggle(state)}
        >
          <StateIcon state={countedAs(state, runState)} />
          {wordFor(countedAs(state, runState))} <span class="muted">{formatCount(counts[state])}</span>
        </button>
      ))}
    </div>
  );
}

export function Search() {
  const words = useRoute().query.get("search") ?? "";
  const [draft, setDraft] = useState<string | null>(null);
  useLayoutEffect(() => {
    if (draft === null) return;
    const timer = setTimeout(() => {
      narrow({ search: draft });
      setDraft(null);
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [draft]);
  return (
    <input
      type="search"
      class="search"
      aria-label="Search the trials"
      placeholder="Search: #56, failed, name=value"
      value={draft ?? words}
      onInput={(event) => setDraft(event.currentTarget.value)}
    />
  );
}

export function AddFilter({ columns }: { columns: Column[] }) {
  const filters = useRoute().query.getAll("filter");
  const [column, setColumn] = useState(columns[2]?.key ?? "id");
  const [sign, setSign] = useState(">=");
  const [text, setText] = useState("");
  const needsNumber = sign !== "=" && sign !== "!=";
  const nameOf = (key: string) => columns.find((one) => one.key === key)?.name ?? key;
  return (
    <Menu label="Filter" icon="filter">
      <Form
        onSubmit={() =>
          narrow({ filter: [...new Set([...filters, spellFilter({ column, sign, text: text.trim() })])] })
        }
      >
        <Select
          label="Column"
          choices={columns.map(({ key }) => key)}
          value={column}
          onChange={setColumn}
          wordOf={nameOf}
        />
        <Select label="Is" choices={SIGNS} value={sign} onChange={setSign} />
        <label class="field">
          <span>Value</span>
          <input
            required
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
            {...(needsNumber && { type: "number", step: "any" })}
          />
        </label>
        <Button look="primary" submits>
          Add the filter
        </Button>
      </Form>
    </Menu>
  );
}

export function ActiveFilters({ columns }: { columns: Column[] }) {
  const filters = useRoute().query.getAll("filter");
  const describe = (filter: string) => {
    const { column, sign, text } = parseFilter(filter);
    const wanted = wantedBy(text);
    const value = wanted.length > 2 ? wanted.slice(2).map(brief).join(" or ") : brief(wanted.at(-1));
    const symbol = { "<=": "≤", ">=": "≥", "!=": "≠" }[sign] ?? sign;
    return `${columns.find(({ key }) => key === column)?.name ?? column} ${symbol} ${value}`;
  };
  if (filters.length === 0) return null;
  return (
    <div class="toolbar chips" role="group" aria-label="Filters">
      {filters.map((filter) => (
        <button
          key={filter}
          type="button"
          class="chip chosen"
          aria-label={`Remove the filter ${describe(filter)}`}
          onClick={() => narrow({ filter: filters.filter((other) => other !== filter) })}
        >
          {describe(filter)}
          <Icon name="cross" />
        </button>
      ))}
      <Button look="bare" onClick={() => narrow({ filter: null })}>
        Clear all
      </Button>
    </div>
  );
}

// A menu of checkboxes for a key of the address that is repeated.
export function Picker({
  label,
  name,
  all,
  shown,
}: {
  label: string;
  name: string;
  all: Pick<Column, "key" | "name" | "group">[];
  shown: string[];
}) {
  const toggle = (key: string) =>
    changeQuery({ [name]: shown.includes(key) ? shown.filter((one) => one !== key) : [...shown, key] });
  return (
    <Menu label={label} icon="columns">
      {[...new Set(all.map(({ group }) => group))].map((group) => (
        <fieldset key={group}>
          <legend>{group}</legend>
          {all
            .filter((one) => one.group === group)
            .map((one) => (
              <label key={one.key} class="option">
                <input type="checkbox" checked={shown.includes(one.key)} onChange={() => toggle(one.key)} />
                {one.name}
              </label>
            ))}
        </fieldset>
      ))}
    </Menu>
  );
}
