import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { formatCount, formatDuration } from "../format";
import { steer, useSweep, whenItApplies } from "../state/sweep";
import { Button, Form } from "./controls";
import { Icon } from "./Icon";
import { Card, Facts } from "./layout";

const LIMITS = [
  { key: "trials", name: "Trials", unset: "no limit" },
  { key: "runs", name: "Runs", unset: "no limit" },
  { key: "concurrency", name: "At once", unset: "as many as fit" },
  { key: "time", name: "Time", unset: "no limit" },
  { key: "trial_time", name: "Time per trial", unset: "no limit" },
  { key: "retries", name: "Retries", unset: "none" },
] as const;

// Spells a duration exactly, in the largest unit that divides it.
function asSetting(seconds: number): string {
  const units: [string, number][] = [
    ["d", 86400],
    ["h", 3600],
    ["m", 60],
  ];
  const [unit, size] = units.find(([, one]) => seconds % one === 0) ?? ["s", 1];
  return `${seconds / size}${unit}`;
}

function Limit({ limit: { key, name, unset } }: { limit: (typeof LIMITS)[number] }) {
  const { feed, status, canSteer } = useSweep();
  const [draft, setDraft] = useState<string | null>(null);
  const holder = useRef<HTMLDivElement>(null);
  const wasEdited = useRef(false);
  const isEditing = draft !== null;
  useLayoutEffect(() => {
    wasEdited.current ||= isEditing;
    if (wasEdited.current) holder.current?.querySelector<HTMLElement>("input, button")?.focus();
    holder.current?.querySelector("input")?.select();
  }, [isEditing]);

  const value = status.limits[key];
  const isTime = key.endsWith("time");
  const shown = value === null ? unset : isTime ? formatDuration(value) : formatCount(value);
  const edit = () => setDraft(value === null ? "" : isTime ? asSetting(value) : String(value));
  const save = async () => {
    const text = draft?.trim() || null;
    const told = `Set limits.${key} to ${text ?? unset}.`;
    const request = { [`limits.${key}`]: text };
    if (await steer(feed, ["PATCH", "/settings", request], ({ running }) => told + whenItApplies(running)))
      setDraft(null);
  };
  if (!canSteer) return <>{shown}</>;
  return (
    <div class="limit" ref={holder}>
      {isEditing ? (
        <Form onSubmit={save}>
          <input
            aria-label={`Limit: ${name}`}
            value={draft}
            placeholder={isTime ? "such as 2h" : unset}
            onInput={(event) => setDraft(event.currentTarget.value)}
            onKeyDown={(event) => event.key === "Escape" && setDraft(null)}
          />
          <Button icon="check" look="primary" label="Save" submits />
          <Button icon="cross" label="Leave it" onClick={() => setDraft(null)} />
        </Form>
      ) : (
        <button type="button" class="editable" aria-label={`Change the limit: ${name}, now ${shown}`} onClick={edit}>
          {shown}
          <Icon name="pencil" />
        </button>
      )}
    </div>
  );
}

export function Limits() {
  return (
    <Card title="Limits">
      <Facts rows={LIMITS.map((limit) => [limit.name, <Limit key={limit.key} limit={limit} />])} />
    </Card>
  );
}
