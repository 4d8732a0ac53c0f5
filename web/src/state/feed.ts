import { source } from "../api";
import { isLive, shownState } from "../api/query";
import type { Query, Target } from "../api/source";
import type { Change, Curve, StreamEvent, Page, Pipeline, Status, Trial } from "../api/types";
import { Observable } from "./signal";

const CURVES_AT_ONCE = 10;
const MOST_KEPT = 3000;

// What the page knows of a sweep, a step or a pipeline, kept up to date by the server's events. Trials and curves are
// fetched once, and then only when they have changed.
export class Feed extends Observable {
  status: Status | null = null;
  pipeline: Pipeline | null = null;
  // Why there is nothing to show yet. Null once there is.
  absence: string | null = null;
  // Why no events arrive. Null while the stream is connected.
  outage: string | null = null;
  reconnects = 0;
  // Counts the times that another history has taken the place of the one shown, as after --fresh or a step's rerun.
  replacements = 0;

  private experiment = "";
  private revision = 0;
  private resets = 0;
  private uncollected = "";
  private statusTime = 0;
  private clockLead = 0;
  private readonly trials = new Map<number, { trial: Trial; resets: number }>();
  private readonly measuredAt = new WeakMap<Trial, number>();
  private readonly curves = new Map<string, { curve: Curve; stamp: string }>();

  constructor(readonly target: Target) {
    super();
  }

  start(): () => void {
    return source.watch(this.target, (event) => {
      this.handleEvent(event);
      this.changed();
    });
  }

  // Changes with every event.
  get version(): string {
    return `${this.replacements} ${this.revision} ${this.resetCount} ${this.status?.state ?? ""} ${this.uncollected}`;
  }

  // Changes when a trial enters a state, a run is added, a race goes on or a setting changes, but not with each report.
  get milestone(): string {
    const { state, counts, runs, race, best } = this.status ?? {};
    return JSON.stringify([this.resetCount, state, counts, runs, race, best?.id, best?.value, this.uncollected]);
  }

  // Changes whenever the config may have.
  get resetCount(): number {
    return this.resets + this.reconnects;
  }

  // The present time by the server's clock, in seconds.
  get now(): number {
    return source.recordedAt ?? (this.outage ? this.statusTime : Date.now() / 1000 + this.clockLead);
  }

  get elapsed(): number {
    return (this.status?.elapsed ?? 0) + (this.status?.state === "running" ? this.now - this.statusTime : 0);
  }

  // The duration that the server measured, and for a running trial the time since then.
  durationOf(trial: Trial): number {
    const measured = trial.attempts.at(-1)?.ended === null ? this.measuredAt.get(trial) : undefined;
    return trial.duration + (measured === undefined ? 0 : Math.max(0, this.now - measured));
  }

  // With the revision, the server can give all pages one answer.
  get<T>(path: string, query: Query = {}): Promise<T> {
    return source.get(this.target, path, { ...query, revision: this.revision }) as Promise<T>;
  }

  trial(id: number): Trial | undefined {
    return this.trials.get(id)?.trial;
  }

  async loadTrials(ids: number[]): Promise<Trial[]> {
    const { resets, replacements } = this;
    const stale = ids.filter((id) => this.isStale(id, resets));
    if (stale.length > 0) {
      const page = await this.get<Page<Trial>>("/trials", { ids: stale.join(), limit: stale.length });
      if (replacements !== this.replacements) return this.loadTrials(ids);
      this.keepUnlessKnown(page, resets);
    }
    return ids.flatMap((id) => this.trial(id) ?? []);
  }

  // Asks only for the ids of the matching trials, since their contents come with the events. While no trial is known,
  // asking for the contents at once saves a round trip.
  async loadPage(query: Query): Promise<Page<Trial>> {
    const { resets, replacements } = this;
    const knowsSome = this.trials.size > 0;
    const page = await this.get<Page<Trial>>("/trials", { ...query, fields: knowsSome ? "id" : null });
    if (!knowsSome && replacements === this.replacements) this.keepUnlessKnown(page, resets);
    return { ...page, trials: await this.loadTrials(page.trials.map(({ id }) => id)) };
  }

  async loadCurves(trials: Trial[], metric: string, points: number): Promise<Map<number, Curve>> {
    const { replacements } = this;
    const keyOf = (id: number) => `${replacements} ${id} ${points} ${metric}`;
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

  private handleEvent(event: StreamEvent): void {
    if (event.kind === "disconnected") {
      this.outage = event.data.reason;
      return;
    }
    if (this.outage) this.reconnects += 1;
    this.outage = null;
    this.absence = event.kind === "absent" ? event.data.reason : null;
    if (event.kind === "absent" || event.kind === "pipeline") this.status = null;
    this.pipeline = event.kind === "pipeline" ? event.data : null;
    if (event.kind === "change" || event.kind === "reset") this.applyChange(event.id.split("-")[0] ?? "", event.data);
  }

  private applyChange(experiment: string, change: Change): void {
    const goesBack = experiment === this.experiment && change.revision < this.revision;
    // Another tab may pass on an event that this one has overtaken. A later one that goes back is of a restored backup.
    if (goesBack && (change.trials || change.time <= this.statusTime)) return;
    if (goesBack || experiment !== this.experiment) {
      this.trials.clear();
      this.curves.clear();
      if (this.experiment !== "") this.replacements += 1;
    }
    // What ends without a controller changes neither the revision nor the counts.
    if (change.status.state !== "running" && change.trials?.length)
      this.uncollected = change.trials
        .flatMap((trial) => [trial, ...trial.runs])
        .filter(isLive)
        .map(shownState)
        .join();
    this.experiment = experiment;
    this.revision = change.revision;
    this.status = change.status;
    this.statusTime = change.time;
    this.clockLead = change.time - Date.now() / 1000;
    if (!change.trials) this.resets += 1;
    for (const trial of change.trials ?? []) {
      if (this.trials.size < MOST_KEPT || this.trials.has(trial.id)) this.keep(trial, change.time, this.resets);
    }
  }

  private isStale(id: number, resets: number): boolean {
    return (this.trials.get(id)?.resets ?? -1) < resets;
  }

  // An event may have brought a newer state of a trial since the page was asked for.
  private keepUnlessKnown(page: Page<Trial>, resets: number): void {
    for (const trial of page.trials) if (this.isStale(trial.id, resets)) this.keep(trial, page.time, resets);
  }

  private keep(trial: Trial, measuredAt: number, resets: number): void {
    this.trials.set(trial.id, { trial, resets });
    this.measuredAt.set(trial, measuredAt);
  }
}
