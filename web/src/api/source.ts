import type { StreamEvent } from "./types";

// An experiment, or one step of a pipeline.
export interface Target {
  id: string;
  step: string | null;
}

export type Query = Record<string, string | number | string[] | null | undefined>;

// Where the page gets its answers: a server, or what a report recorded of one.
export interface Source {
  // When a report was made; null for a server.
  readonly recordedAt: number | null;
  // `path` follows the target's own, or without a target that of the API. Rejects with a message for the user.
  get(target: Target | null, path: string, query?: Query): Promise<unknown>;
  send(target: Target, method: "POST" | "PATCH", path: string, body?: unknown): Promise<unknown>;
  // Passes each event to the listener. Returns a function that stops the watching.
  watch(target: Target, listener: (event: StreamEvent) => void): () => void;
  // How many of the target's trials this source holds. A report may hold only a sample.
  trialsHeld(target: Target): number;
  // The address of a download. Null in a report.
  link(target: Target, path: string, query: Query): string | null;
}

export function searchOf(query: Query): URLSearchParams {
  const search = new URLSearchParams();
  for (const [name, given] of Object.entries(query)) {
    for (const value of [given ?? []].flat()) search.append(name, String(value));
  }
  return search;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

// The request did not reach trimtab, or its answer did not arrive, so asking again may help.
export class NoAnswerError extends Error {}
