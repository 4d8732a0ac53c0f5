// The hooks through which a sweep's pages read and steer it.
import { createContext } from "preact";
import { useContext } from "preact/hooks";

import { source } from "../api";
import { messageOf, searchOf, type Query } from "../api/source";
import type { Config, Overview, Page, Point, Status, SteeringResult, Trial } from "../api/types";
import type { Feed } from "./feed";
import { useLoad, type Loaded } from "./load";
import { hrefOf } from "./route";
import { toasts } from "./toasts";

const MOST_POINTS = 2000;
export const POINT_FIELDS = "id,state,params,value,values,feasible";

export interface Sweep {
  feed: Feed;
  status: Status;
  config: Config;
  overview: Overview;
  canSteer: boolean;
}

export const SweepContext = createContext<Sweep | null>(null);

export function useSweep(): Sweep {
  const sweep = useContext(SweepContext);
  if (!sweep) throw new Error("this part of the page needs a sweep");
  return sweep;
}

// A pipeline's step that is no sweep has one trial, and no objective.
export function isPlainStep(status: Status): boolean {
  return status.objective[0].metric === "";
}

export function totalOf(counts: Record<string, number>): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

export function trialHref(feed: Feed, id: number): string {
  return hrefOf(feed.target, `trials/${id}`);
}

// An answer that changes when trials begin and end. The larger the sweep, the less one trial changes it.
export function useAnswer<T>(path: string, query: Query = {}, pauseMs = 1000): Loaded<T> {
  const { feed, status } = useSweep();
  const pause = pauseMs * Math.min(10, 1 + totalOf(status.counts) / 200);
  return useLoad(() => feed.get<T>(path, query), `${path}?${searchOf(query).toString()}`, feed.milestone, pause);
}

export function usePoints(): Loaded<Page<Point>> {
  return useAnswer("/trials", { sample: MOST_POINTS, fields: POINT_FIELDS }, 2000);
}

export function useTrials(query: Query): Loaded<Page<Trial>> {
  const { feed } = useSweep();
  const { data, error } = useLoad(() => feed.loadPage(query), searchOf(query).toString(), feed.version, 500);
  return { error, data: data && { ...data, trials: data.trials.map((trial) => feed.trial(trial.id) ?? trial) } };
}

export function whenItApplies(isRunning: boolean): string {
  return isRunning ? "" : " The sweep's next run takes that up.";
}

// Tells the user how it went, and resolves to whether it worked.
export async function steer(
  feed: Feed,
  [method, path, body]: ["POST" | "PATCH", string, unknown?],
  describe: (steered: SteeringResult) => string | Promise<string>,
): Promise<boolean> {
  try {
    const steered = (await source.send(feed.target, method, path, body)) as SteeringResult;
    toasts.show([await describe(steered), ...steered.warnings].join("\n"));
    return true;
  } catch (error) {
    toasts.show(messageOf(error), true);
    return false;
  }
}
