// Filters and sorts the trials that are in the page already: those of a plot, or of a report. It only compares cells.
// Their contents, ranks and durations included, come from src/views.
import { numberOf, textOf } from "../format";
import { searchTest } from "./search";
import type { Json, Objective, Point, Trial } from "./types";

export interface Filter {
  column: string;
  sign: string;
  text: string;
}

export const SIGNS = ["<=", ">=", "!=", "<", ">", "="];

// A column whose name holds a sign is written as a JSON string.
export function spellFilter({ column, sign, text }: Filter): string {
  return (/[<>!=]|\s$/.test(column) ? JSON.stringify(column) : column) + sign + text;
}

export function parseFilter(filter: string): Filter {
  const [, quoted, plain = "", sign = "=", text = ""] =
    /^(?:("(?:[^"\\]|\\.)*")\s*|([^<>!=]*))(<=|>=|!=|<|>|=)(.*)$/s.exec(filter) ?? [];
  return { column: quoted ? textOf(wantedBy(quoted).at(-1)) : plain.trim(), sign, text: text.trim() };
}

export function cellOf(trial: Point, column: string): Json {
  const key = column.slice(column.indexOf(".") + 1);
  if (column.startsWith("params.")) return ownOf(trial.params, key) ?? null;
  if (column.startsWith("metrics.")) return ownOf(trial.metrics ?? {}, key) ?? null;
  if (column.startsWith("values.")) return trial.values[Number(key)] ?? null;
  if (column === "started") return (trial.runs?.[0] ?? trial).attempts?.[0]?.started ?? null;
  if (column === "host") return trial.attempts?.at(-1)?.host ?? null;
  return ownOf(trial as unknown as Record<string, Json>, column) ?? null;
}

// A parameter may be called "constructor".
export function ownOf<T>(map: Record<string, T>, key: string): T | undefined {
  return Object.hasOwn(map, key) ? map[key] : undefined;
}

export function isSame(one: Json | undefined, other: Json | undefined): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

// What `=` accepts: the text, the JSON that it spells, or any item of that.
export function wantedBy(text: string): Json[] {
  try {
    const parsed = JSON.parse(text) as Json;
    return [text, parsed, ...(Array.isArray(parsed) ? parsed : [])];
  } catch {
    return [text];
  }
}

export function testOf({ column, sign, text }: Filter): (trial: Point) => boolean {
  const wanted = wantedBy(text);
  const bound = Number(text);
  return (trial) => {
    const cell = cellOf(trial, column);
    if (sign === "=" || sign === "!=") return wanted.some((one) => isSame(one, cell)) === (sign === "=");
    const number = numberOf(cell);
    return (sign.endsWith("=") && number === bound) || (sign.startsWith("<") ? number < bound : number > bound);
  };
}

export function matching<T extends Point>(trials: T[], query: URLSearchParams): T[] {
  const tests = query.getAll("filter").map((filter) => testOf(parseFilter(filter)));
  const [states, ids] = [query.get("state")?.split(","), query.get("ids")?.split(",")];
  const words = query.get("search");
  if (states) tests.push((trial) => states.includes(trial.state));
  if (ids) tests.push((trial) => ids.includes(String(trial.id)));
  if (words) tests.push(searchTest(words));
  return trials.filter((trial) => tests.every((test) => test(trial)));
}

export function lossOf(value: Json | undefined, objective: Objective): number {
  return numberOf(value) * (objective.goal === "maximize" ? -1 : 1);
}

export function isConcluded(trial: Pick<Point, "state">): boolean {
  return trial.state === "succeeded" || trial.state === "stopped";
}

// Without a controller a trial stays "running" until it is collected, and its attempt tells how it really stands.
export function shownState({ state, attempts }: { state: string; attempts?: { state: string }[] }): string {
  const last = attempts?.at(-1)?.state;
  return state === "running" && (last === "ended" || last === "unknown") ? last : state;
}

export function isLive(trial: Pick<Point, "state">): boolean {
  return trial.state === "queued" || trial.state === "running" || trial.state === "paused";
}

// A trial that has succeeded keeps that state while a race gives it further runs.
export function hasLiveRun(trial: Trial): boolean {
  return isLive(trial) || trial.runs.some(isLive);
}

export function sorted<T extends Point & { can_win?: boolean }>(trials: T[], order: string): T[] {
  const direction = order.startsWith("-") ? -1 : 1;
  const column = order.replace(/^-/, "");
  // Numbers come first, then text, then NaN, then empty cells, in either direction of sorting.
  const keyOf = (trial: T): [number, number | string] => {
    const cell = cellOf(trial, column);
    if (cell === null || cell === "NaN") return [cell === null ? 3 : 2, 0];
    return Number.isNaN(numberOf(cell)) ? [1, textOf(cell)] : [0, numberOf(cell)];
  };
  // In an objective's column, the trials that cannot be the best follow all that can.
  const trails = (trial: T) => Number(/^value($|s\.)/.test(column) && trial.can_win === false);
  const compare = (left: number | string, right: number | string) => Number(left > right) - Number(left < right);
  return trials
    .map((trial) => ({ trial, key: keyOf(trial) }))
    .sort(
      (a, b) =>
        trails(a.trial) - trails(b.trial) ||
        a.key[0] - b.key[0] ||
        direction * compare(a.key[1], b.key[1]) ||
        a.trial.id - b.trial.id,
    )
    .map(({ trial }) => trial);
}
