// The API's shapes, as docs/openapi.yaml has them.
import type { Finding, Prior } from "./findings";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
export type Params = Record<string, Json | undefined>;
export type Real = number | "NaN" | "Infinity" | "-Infinity";

export const TRIAL_STATES = [
  "succeeded",
  "stopped",
  "failed",
  "timed_out",
  "canceled",
  "running",
  "paused",
  "queued",
] as const;
export type TrialState = (typeof TRIAL_STATES)[number];

export interface Worker {
  rank: number;
  host: string;
  node: string | null;
  gpus: string[];
}

export interface Attempt extends Omit<Worker, "rank"> {
  attempt: number;
  state: string;
  reason: string;
  exit_code: number | null;
  started: number;
  ended: number | null;
  from_step: number;
  stderr: string | null;
  workers?: Worker[];
}

export interface Run {
  params: Params;
  value: Real | null;
  state: TrialState;
  reason: string;
  purpose: string;
  attempts: Attempt[];
  checkpoint: string | null;
  dir: string | null;
}

export interface Trial {
  id: number;
  state: TrialState;
  reason: string;
  source: string;
  parent: number | null;
  params: Params;
  value: Real | null;
  values: (Real | null)[];
  interval: [number, number] | null;
  feasible: boolean;
  predicted: Real | null;
  step: number;
  metrics: Params;
  duration: number;
  attempts: Attempt[];
  runs: Run[];
  warnings: string[];
  dir: string | null;
  checkpoint: string | null;
}

export type FullTrial = Trial & { command: string | null; notes?: string[] };
// As much of a trial as a plot needs.
export type Point = Pick<Trial, "id" | "state" | "params" | "value" | "values" | "feasible"> & Partial<Trial>;

export interface Page<T> {
  total: number;
  time: number;
  trials: T[];
}

export interface Objective {
  metric: string;
  goal: "minimize" | "maximize";
  take: "last" | "best" | "mean";
}

export interface Status {
  name: string;
  state: string;
  reason: string;
  counts: Record<TrialState, number>;
  runs: number;
  race: string | null;
  best: FullTrial | null;
  objective: [Objective, ...Objective[]];
  search: string;
  scheduler: string;
  seed: number;
  limits: {
    trials: number | null;
    runs: number | null;
    concurrency: number | null;
    time: number | null;
    trial_time: number | null;
    retries: number;
  };
  elapsed: number;
  warning_details: { text: string; trial: number | null }[];
  verdict: Finding[];
  priors: Prior[];
  accepted_changes: { time: number; changes: string[] }[];
  study: boolean;
  set_aside: boolean;
  folder: string | null;
  dir: string;
}

export interface Parameter {
  type: "float" | "int" | "normal" | "choice" | "shares" | "constant";
  low?: number;
  high?: number;
  mean?: number;
  sd?: number;
  log?: boolean;
  step?: number;
  values?: Json[];
  value?: Json;
  names?: string[];
  when?: Record<string, Json[]> | string;
}

export interface Component {
  name: string;
  options: Params;
}

export interface Config {
  command: string | string[];
  space: Record<string, Parameter>;
  objective: [Objective, ...Objective[]];
  constraints: string[];
  rules?: string[] | null;
  search: Component;
  scheduler: Component;
  repeat?: Record<string, Json> | null;
  resources: Params;
  executor: { name: string }[];
}

export interface Host {
  host: string;
  node: string | null;
  trials: number[];
  gpus: string[];
  trouble: string | null;
}

export interface Overview {
  trials_used: number;
  trials_planned: number | null;
  clones: number;
  descendants: number;
  time_left: number | null;
  full_step: number | null;
  compute: { spent: number; saved: number | null; stopped_early: number; skipped_runs: number };
  hosts: Host[];
  metrics: string[];
  no_best_reason: string | null;
}

export interface TimedResult {
  trial: number;
  state: TrialState;
  time: number;
  elapsed: number;
  value: Real;
  interval: [number, number] | null;
}

export interface History {
  total: number;
  results: TimedResult[];
  best_by_trial: TimedResult[];
  best_by_time: TimedResult[];
}

export interface Curve {
  trial: number;
  run: number;
  // Where the run stands, or where it ended.
  step: number;
  reports: number;
  steps: number[];
  values: Real[];
}

// One worker's part in one attempt.
export interface Span {
  trial: number;
  run: number;
  attempt: number;
  rank: number;
  host: string;
  gpus: string[];
  state: string;
  started: number;
  ended: number | null;
  trial_state: TrialState;
  trial_duration: number;
}

export interface Timeline {
  total: number;
  shown: number;
  attempts: Span[];
}

// A trial of a population, with its place in the family tree.
export interface Member {
  id: number;
  parent: number | null;
  replaces: number | null;
  generation: number;
  feasible: boolean;
  from_step: number;
  to_step: number;
  params: Params;
  state: TrialState;
  value: Real | null;
}

export interface Checkpoint {
  id: string;
  trial: number;
  run: number;
  step: number;
  value: Real | null;
  size: number;
  path: string;
  holders: string[];
}

export interface TrialFiles {
  dir: string;
  files: { path: string; kind: "file" | "link" | "other"; size: number | null; modified: number }[];
  complete: boolean;
  released: boolean;
}

export interface LogPiece {
  offset: number;
  next: number;
  size: number;
  check: string;
  moved: boolean;
  text: string;
}

export interface Step {
  step: string;
  kind: "sweep" | "command";
  needs: string[];
  state: string;
  reason: string;
  reasons: string[];
  fingerprint: string | null;
  trial: number | null;
  duration: number | null;
  outputs: Record<string, string>;
  best: { id: number; params: Params; value: Real | null; metrics: Params } | null;
  dir: string | null;
}

export interface Pipeline {
  name: string;
  state: string;
  reason: string;
  verdict: Finding[];
  steps: Step[];
}

export interface ListedExperiment {
  id: string;
  state: string;
  reason: string;
  counts: Record<string, number>;
  best: { value: Real | null } | null;
  objective?: Objective[];
  warnings?: string[];
  elapsed?: number;
  limits?: Status["limits"];
  steps?: Step[];
  set_aside?: boolean;
}

export interface SteeringResult {
  trials: number[];
  running: boolean;
  warnings: string[];
}

export interface Change {
  revision: number;
  time: number;
  status: Status;
  trials?: Trial[];
}

// An event of the stream, or its end.
export type StreamEvent =
  | { kind: "change" | "reset"; id: string; data: Change }
  | { kind: "pipeline"; data: Pipeline }
  | { kind: "absent" | "disconnected"; data: { reason: string } };
