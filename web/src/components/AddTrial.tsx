import { useState } from "preact/hooks";

import { source } from "../api";
import { isSame, ownOf } from "../api/query";
import { messageOf } from "../api/source";
import { type Space, withSharesApart } from "../api/space";
import type { Json, Parameter, Params, Trial } from "../api/types";
import { describeParameter, textOf } from "../format";
import { isPlainStep, useSweep, whenItApplies } from "../state/sweep";
import { toasts } from "../state/toasts";
import { Button, Dialog, Form } from "./controls";
import { Notice } from "./layout";

// For a choice, the index of its value; for a number, what the user typed. Empty to have it drawn.
type Entries = Map<string, string>;

function entriesOf(space: Space, params: Params): Entries {
  const entryOf = ({ values }: Parameter, value: Json | undefined) => {
    if (value === undefined) return "";
    const index = values?.findIndex((one) => isSame(one, value));
    return index === undefined ? textOf(value) : index < 0 ? "" : String(index);
  };
  const shares = Object.entries(space).flatMap(([name, { names = [] }]) =>
    names.map((one): [string, Json | undefined] => [
      `${name}.${one}`,
      ownOf((ownOf(params, name) ?? {}) as Params, one),
    ]),
  );
  const flat = new Map([...shares, ...Object.entries(params)]);
  const parameters = Object.entries(withSharesApart(space));
  return new Map(parameters.map(([name, parameter]) => [name, entryOf(parameter, flat.get(name))]));
}

// A parent that is left to chance is drawn so that it keeps its children active. Only the server reads expressions.
function mayBeActive(space: Space, entries: Entries, name: string): boolean {
  const when = space[name]?.when ?? {};
  if (typeof when === "string") return true;
  return Object.entries(when).every(([parent, any]) => {
    const entry = entries.get(parent) ?? "";
    const value = space[parent]?.values ? space[parent].values[Number(entry)] : Number(entry);
    return mayBeActive(space, entries, parent) && (entry === "" || any.some((one) => isSame(one, value)));
  });
}

// How a copy of these parameters must differ from them, since the space has changed.
function forcedChanges(space: Space, entries: Entries, from: Params): string[] {
  const flat = withSharesApart(space);
  const gone = Object.keys(from).filter((name) => !Object.hasOwn(flat, name) && !Object.hasOwn(space, name));
  const changed = Object.entries(flat).flatMap(([name, { type, value, values, when }]) => {
    const was = ownOf(from, name);
    if (!mayBeActive(flat, entries, name)) return was === undefined ? [] : `${name} is not used with these values`;
    if (was === undefined && (typeof when === "string" || entries.get(name))) return [];
    if (was === undefined)
      return `${name} is new, and ${type === "constant" ? `will be ${textOf(value)}` : "drawn at random unless you give it"}`;
    if (type === "constant" && !isSame(was, value)) return `${name} was ${textOf(was)}, and will be ${textOf(value)}`;
    return values && !values.some((one) => isSame(one, was))
      ? `${name} was ${textOf(was)}, which is no choice any more`
      : [];
  });
  return [...changed, ...gone.map((name) => `${name} was ${textOf(from[name])}, and is no longer passed`)];
}

function AddTrialDialog({ from, onClose }: { from?: Params; onClose: () => void }) {
  const { feed, status, config } = useSweep();
  const [entries, setEntries] = useState(() => entriesOf(config.space, from ?? {}));
  const changes = from ? forcedChanges(config.space, entriesOf(config.space, from), from) : [];
  const [error, setError] = useState("");
  const [isSending, setSending] = useState(false);
  const space = withSharesApart(config.space);
  const active = Object.entries(space).filter(
    ([name, parameter]) => parameter.type !== "constant" && mayBeActive(space, entries, name),
  );

  const submit = async () => {
    const given = active.flatMap(([name, { values }]) => {
      const entry = entries.get(name)?.trim();
      return entry ? [{ name, values, entry }] : [];
    });
    // Numbers travel as text, so that they mean what they would on the command line.
    const body = {
      params: Object.fromEntries(
        given.flatMap(({ name, values, entry }) => (values ? [[name, values[Number(entry)]]] : [])),
      ),
      assignments: given.flatMap(({ name, values, entry }) => (values ? [] : `${name}=${entry}`)),
    };
    setSending(true);
    try {
      const trial = (await source.send(feed.target, "POST", "/trials", body)) as Trial;
      toasts.show(`Added trial ${trial.id}.${whenItApplies(status.state === "running")}`);
      onClose();
    } catch (failure) {
      setError(messageOf(failure));
      setSending(false);
    }
  };

  const field = ([name, parameter]: [string, Parameter]) => {
    const shared = {
      "aria-label": name,
      value: entries.get(name) ?? "",
      onInput: ({ currentTarget: { value } }: { currentTarget: { value: string } }) =>
        setEntries((before) => new Map(before).set(name, value)),
    };
    return (
      <label key={name} class="entry">
        <span>{name}</span>
        {parameter.values ? (
          <select {...shared}>
            <option value="">at random</option>
            {parameter.values.map((value, index) => (
              <option key={index} value={index}>
                {textOf(value)}
              </option>
            ))}
          </select>
        ) : (
          <input {...shared} placeholder="at random" autocomplete="off" />
        )}
        {!parameter.values && <small>{describeParameter(parameter)}</small>}
      </label>
    );
  };

  return (
    <Dialog title="Add a trial" onClose={onClose}>
      <Form onSubmit={submit}>
        <p class="muted">It takes the next free place. Parameters that you leave empty are drawn at random.</p>
        {changes.length > 0 && (
          <Notice>
            The copy follows today's space:
            {changes.map((change) => (
              <div key={change}>{change}</div>
            ))}
          </Notice>
        )}
        {active.map(field)}
        {error && <Notice tone="bad">{error}</Notice>}
        <div class="actions">
          <Button onClick={onClose}>Close</Button>
          <Button look="primary" submits disabled={isSending || ![...entries.values()].some(Boolean)}>
            Add
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}

// With `from`, the form starts as a copy of those parameters.
export function AddTrial({ from }: { from?: Params }) {
  const { canSteer, status } = useSweep();
  const [isOpen, setOpen] = useState(false);
  if (!canSteer || isPlainStep(status)) return null;
  return (
    <>
      <Button icon={from ? "copy" : "plus"} look={from ? undefined : "primary"} onClick={() => setOpen(true)}>
        {from ? "Copy, edit and add" : "Add a trial"}
      </Button>
      {isOpen && <AddTrialDialog from={from} onClose={() => setOpen(false)} />}
    </>
  );
}
