import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { messageOf, NoAnswerError } from "../api/source";

const RETRY_MS = 2000;

export interface Loaded<T> {
  data?: T;
  error?: string;
}

// Loads at once when `key` changes, and again when `version` does, but then no sooner than `pauseMs` after the last
// time. What was loaded last stays until there is something newer. What went unanswered is asked again.
export function useLoad<T>(load: () => Promise<T>, key: string, version: string | number, pauseMs = 0): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  const latest = useRef({ load, version, pauseMs, nudge: () => {} });
  Object.assign(latest.current, { load, version, pauseMs });

  useLayoutEffect(() => {
    let wanted = true;
    let isBusy = false;
    let asked: string | number | null = null;
    const run = () => {
      if (!wanted || isBusy || asked === latest.current.version) return;
      isBusy = true;
      asked = latest.current.version;
      const settle = (change: Loaded<T>, leastPauseMs = 0) => {
        if (wanted) setLoaded((before) => ({ data: before.data, ...change }));
        setTimeout(
          () => {
            isBusy = false;
            run();
          },
          Math.max(latest.current.pauseMs, leastPauseMs),
        );
      };
      latest.current.load().then(
        (data) => settle({ data }),
        (error: unknown) => {
          const asksAgain = error instanceof NoAnswerError;
          if (asksAgain) asked = null;
          settle({ error: messageOf(error) }, asksAgain ? RETRY_MS : 0);
        },
      );
    };
    latest.current.nudge = run;
    run();
    return () => {
      wanted = false;
    };
  }, [key]);
  useLayoutEffect(() => latest.current.nudge(), [version]);
  return loaded;
}

// Counts up while `active` and the page can be seen.
export function useTicks(periodMs: number, active = true): number {
  const [ticks, setTicks] = useState(0);
  useLayoutEffect(() => {
    if (!active) return;
    const timer = setInterval(() => {
      if (!document.hidden) setTicks((before) => before + 1);
    }, periodMs);
    return () => clearInterval(timer);
  }, [periodMs, active]);
  return ticks;
}
