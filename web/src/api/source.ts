import type { News } from "./types";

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
  // Returns the function that ends it.
  watch(target: Target, listener: (news: News) => void): () => void;
  // How many of the target's trials it can tell of.
  heldOf(target: Target): number;
  // For a download; null where there is none.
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
export class Unanswered extends Error {}
