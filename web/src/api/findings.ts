// The shapes of the verdict, of the priors and of a comparison of sweeps, as docs/openapi.yaml has them.
import type { FullTrial, Json, Objective, Real, TrialState } from "./types";

export type Finding = { text: string } & (
  | { kind: "gain"; real: boolean; defaults: Real | null; trial: number }
  | { kind: "noise"; luck: number | null; tied: number[] }
  | { kind: "edge"; parameter: string; entry: string }
  | { kind: "plateau"; reached: boolean }
  | { kind: "no_effect"; basis: string }
  | { kind: "cost"; spent: number; gpu_spent: number | null }
);

export function findingOf<Kind extends Finding["kind"]>(verdict: Finding[], kind: Kind) {
  return verdict.find((finding): finding is Finding & { kind: Kind } => finding.kind === kind);
}

export interface Prior {
  name: string;
  kind: "source" | "defaults";
  trust: number;
  trials: number | null;
  objective: string | null;
  notes: string[];
}

export interface ComparedSweep {
  label: string;
  state: string;
  objective: Objective[];
  counts: Record<TrialState, number>;
  runs: number;
  elapsed: number;
  best: FullTrial | null;
  verdict: Finding[];
}

// The values of a parameter in a sweep's leading trials: a range of numbers, or a list of options.
export interface Region {
  low: number | null;
  high: number | null;
  values: Json[] | null;
}

export interface Contrast {
  sweep: string;
  gap: { text: string };
  differences: { results: string[]; search: string[]; unchecked: string[] };
}

export interface Comparison {
  sweeps: ComparedSweep[];
  contrasts: Contrast[];
  parameters: { parameter: string; regions: (Region | null)[]; moves: { sweep: string; text: string }[] }[];
}
