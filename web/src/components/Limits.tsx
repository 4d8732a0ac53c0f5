import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { source } from "../api";
import type { Status, SteeringResult } from "../api/types";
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
  { key: "retries", name: "Retries", unset: "0" },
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
  const wordsFor = (limit: number | null) =>
    limit === null ? unset : isTime ? formatDuration(limit) : formatCount(limit);
  const shown = wordsFor(value);
  const edit = () => setDraft(value === null ? "" : isTime ? asSetting(value) : String(value));
  // The message gives the limit that holds now, and not the text that was typed.
  const describe = async ({ running }: SteeringResult) => {
    const now = (await source.get(feed.target, "").catch(() => null)) as Status | null;
    return `Set limits.${key}${now ? ` to ${wordsFor(now.limits[key])}` : ""}.${whenItApplies(running)}`;
  };
  const save = async () => {
    if (await steer(feed, ["PATCH", "/settings", { [`limits.${key}`]: draft?.trim() || null }], describe))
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
            placeholder={isTime ? "such as 2h" : key === "concurrency" && value !== null ? "such as 4" : unset}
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
  if (useSweep().status.study) return null;
  return (
    <Card title="Limits">
      <Facts rows={LIMITS.map((limit) => [limit.name, <Limit key={limit.key} limit={limit} />])} />
    </Card>
  );
}
