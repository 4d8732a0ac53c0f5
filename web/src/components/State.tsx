import { Icon, type IconName } from "./Icon";

type Tone = "good" | "active" | "cut" | "bad" | "held" | "quiet";

// The states of trials, attempts, runs and steps. Each has a shape and a word, so that colour never stands alone.
const LOOKS: Record<string, [Tone, IconName] | undefined> = {
  succeeded: ["good", "check"],
  finished: ["good", "check"],
  reused: ["good", "again"],
  running: ["active", "play"],
  stopped: ["cut", "diamond"],
  failed: ["bad", "cross"],
  unreadable: ["bad", "warning"],
  lost: ["bad", "warning"],
  timed_out: ["bad", "clock"],
  paused: ["held", "pause"],
  interrupted: ["held", "pause"],
  preempted: ["held", "pause"],
  uncollected: ["held", "ring"],
  ended: ["held", "square"],
  unknown: ["held", "warning"],
  blocked: ["held", "barred"],
  canceled: ["quiet", "barred"],
  skipped: ["quiet", "barred"],
};

export const toneOf = (state: string): Tone => LOOKS[state]?.[0] ?? "quiet";
export const wordFor = (state: string) => state.replace("_", " ");

// While no controller runs, the trials that count as running may have ended.
export const countedAs = (state: string, runState: string) =>
  state === "running" && runState !== "running" ? "uncollected" : state;

export function StateIcon({ state }: { state: string }) {
  return (
    <span class={`mark tone-${toneOf(state)}`}>
      <Icon name={LOOKS[state]?.[1] ?? "ring"} />
    </span>
  );
}

export function State({ state }: { state: string }) {
  return (
    <span class={`state tone-${toneOf(state)}`}>
      <StateIcon state={state} />
      {wordFor(state)}
    </span>
  );
}

export function StateBar({ counts, total }: { counts: [string, number][]; total: number }) {
  const present = counts.filter(([, count]) => count > 0);
  return (
    <div class="bar" role="img" aria-label={present.map(([state, count]) => `${count} ${wordFor(state)}`).join(", ")}>
      {present.map(([state, count]) => (
        <span
          key={state}
          class={`tone-${toneOf(state)}`}
          title={`${count} ${wordFor(state)}`}
          style={{ width: `${(100 * count) / total}%` }}
        />
      ))}
    </div>
  );
}
