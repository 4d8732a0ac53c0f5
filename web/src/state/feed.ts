import { source } from "../api";
import type { Query, Target } from "../api/source";
import type { Change, Curve, News, Page, Pipeline, Status, Trial } from "../api/types";
import { Changing } from "./signal";

const CURVES_AT_ONCE = 10;
const MOST_KEPT = 3000;

// What the page knows of a sweep, a step or a pipeline, kept up to date by the server's events. Trials and curves are
// fetched once, and then only when they have changed.
export class Feed extends Changing {
  status: Status | null = null;
  pipeline: Pipeline | null = null;
  // Why there is nothing to show yet, and why no news arrives.
  absence: string | null = null;
  outage: string | null = null;

  private experiment = "";
  private revision = 0;
  private resets = 0;
  private reconnects = 0;
  private statusTime = 0;
  private clockLead = 0;
  private readonly trials = new Map<number, { trial: Trial; resets: number }>();
  private readonly curves = new Map<string, { curve: Curve; stamp: string }>();

  constructor(readonly target: Target) {
    super();
  }

  start(): () => void {
    return source.watch(this.target, (news) => {
      this.hear(news);
      this.changed();
    });
  }

  // Changes with every event.
  get version(): string {
    return `${this.experiment} ${this.revision} ${this.reconnects} ${this.status?.state ?? ""}`;
  }

  // Changes when a trial enters a state or a setting changes, but not with each report.
  get milestone(): string {
    return JSON.stringify([this.resetCount, this.status?.state, this.status?.counts]);
  }

  // Changes whenever the config may have.
  get resetCount(): number {
    return this.resets + this.reconnects;
  }

  // By the server's clock, in seconds.
  get now(): number {
    return source.recordedAt ?? (this.outage ? this.statusTime : Date.now() / 1000 + this.clockLead);
  }

  get elapsed(): number {
    return (this.status?.elapsed ?? 0) + (this.status?.state === "running" ? this.now - this.statusTime : 0);
  }

  durationOf(trial: Trial): number {
    return trial.attempts.reduce((sum, { started, ended }) => sum + Math.max(0, (ended ?? this.now) - started), 0);
  }

  // With the revision, the server can give all pages one answer.
  get<T>(path: string, query: Query = {}): Promise<T> {
    return source.get(this.target, path, { ...query, revision: this.revision }) as Promise<T>;
  }

  trial(id: number): Trial | undefined {
    return this.trials.get(id)?.trial;
  }

  async loadTrials(ids: number[]): Promise<Trial[]> {
    const { resets } = this;
    const isStale = (id: number) => (this.trials.get(id)?.resets ?? -1) < resets;
    const stale = ids.filter(isStale);
    if (stale.length > 0) {
      const page = await this.get<Page<Trial>>("/trials", { ids: stale.join(), limit: stale.length });
      for (const trial of page.trials) if (isStale(trial.id)) this.trials.set(trial.id, { trial, resets });
    }
    return ids.flatMap((id) => this.trial(id) ?? []);
  }

  async loadCurves(trials: Trial[], metric: string, points: number): Promise<Map<number, Curve>> {
    const keyOf = (id: number) => `${id} ${points} ${metric}`;
    const stampOf = (trial: Trial) => JSON.stringify([trial.attempts.length, trial.step, trial.metrics[metric]]);
    if (this.curves.size > MOST_KEPT) this.curves.clear();
    const stale = trials.filter((trial) => this.curves.get(keyOf(trial.id))?.stamp !== stampOf(trial));
    // A few at a time, so that the server can answer others in between.
    while (stale.length > 0) {
      const stamps = new Map(stale.splice(0, CURVES_AT_ONCE).map((trial) => [trial.id, stampOf(trial)]));
      for (const curve of await this.get<Curve[]>("/curves", { ids: [...stamps.keys()].join(), metric, points })) {
        this.curves.set(keyOf(curve.trial), { curve, stamp: stamps.get(curve.trial) ?? "" });
      }
    }
    const curves = trials.flatMap((trial) => this.curves.get(keyOf(trial.id))?.curve ?? []);
    return new Map(curves.map((curve) => [curve.trial, curve]));
  }

  private hear(news: News): void {
    if (news.kind === "disconnected") {
      this.outage = news.data.reason;
      return;
    }
    if (this.outage) this.reconnects += 1;
    this.outage = null;
    this.absence = news.kind === "absent" ? news.data.reason : null;
    if (news.kind === "absent") this.status = null;
    if (news.kind === "pipeline") this.pipeline = news.data;
    if (news.kind === "change" || news.kind === "reset") this.take(news.id.split("-")[0] ?? "", news.data);
  }

  private take(experiment: string, change: Change): void {
    if (experiment !== this.experiment) {
      this.trials.clear();
      this.curves.clear();
    } else if (change.revision < this.revision) {
      return;
    }
    this.experiment = experiment;
    this.revision = change.revision;
    this.status = change.status;
    this.statusTime = change.time;
    this.clockLead = change.time - Date.now() / 1000;
    if (!change.trials) this.resets += 1;
    for (const trial of change.trials ?? []) {
      if (this.trials.size < MOST_KEPT || this.trials.has(trial.id)) {
        this.trials.set(trial.id, { trial, resets: this.resets });
      }
    }
  }
}
