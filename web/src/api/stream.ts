// A browser opens only six connections to a server, and a stream takes one for good. So hidden tabs do not listen,
// and of the visible ones that want the same stream, one holds it and passes its events on.
import type { News } from "./types";

const RETRY_MS = 1500;
const KINDS = ["change", "reset", "pipeline", "absent"];

type Listener = (news: News) => void;

// Connects again and again, each time from the place that `url` gives then.
function connect(url: () => string, listener: Listener, diagnose: () => Promise<string>, signal: AbortSignal) {
  if (signal.aborted) return;
  const stream = new EventSource(url());
  const close = () => stream.close();
  signal.addEventListener("abort", close);
  for (const kind of KINDS) {
    stream.addEventListener(kind, (event: MessageEvent<string>) => {
      listener({ kind, id: event.lastEventId, data: JSON.parse(event.data) as unknown } as News);
    });
  }
  stream.onerror = () => {
    close();
    signal.removeEventListener("abort", close);
    void diagnose().then((reason) => {
      if (!signal.aborted) listener({ kind: "disconnected", data: { reason } });
      setTimeout(() => connect(url, listener, diagnose, signal), RETRY_MS);
    });
  };
}

function share(name: string, url: () => string, listener: Listener, diagnose: () => Promise<string>, end: AbortSignal) {
  if (!("locks" in navigator)) {
    connect(url, listener, diagnose, end);
    return;
  }
  const channel = new BroadcastChannel(name);
  const first = new AbortController();
  let early: News[] | null = [];
  channel.onmessage = (event: MessageEvent<News>) => {
    if (early) early.push(event.data);
    else listener(event.data);
  };
  const lead = () =>
    new Promise((release) => {
      const pass: Listener = (news) => {
        listener(news);
        channel.postMessage(news);
      };
      connect(url, pass, diagnose, end);
      end.addEventListener("abort", release);
      if (end.aborted) release(null);
    });
  // Each tab catches up by itself, since the holder knows only its own place.
  const catchUp: Listener = (news) => {
    listener(news);
    if (news.kind === "disconnected") return;
    first.abort();
    early?.filter((passed) => passed.kind !== "disconnected").forEach(listener);
    early = null;
    navigator.locks.request(name, { signal: end }, lead).catch(() => undefined);
  };
  connect(url, catchUp, diagnose, first.signal);
  end.addEventListener("abort", () => {
    first.abort();
    channel.close();
  });
}

export function watchStream(address: string, listener: Listener, diagnose: () => Promise<string>): () => void {
  let place = "";
  let visit: AbortController | null = null;
  const url = () => `${address}&last_event_id=${encodeURIComponent(place)}`;
  const note: Listener = (news) => {
    if (news.kind !== "disconnected") place = news.kind === "change" || news.kind === "reset" ? news.id : "";
    listener(news);
  };
  const update = () => {
    visit?.abort();
    visit = document.hidden ? null : new AbortController();
    if (visit) share(address, url, note, diagnose, visit.signal);
  };
  update();
  document.addEventListener("visibilitychange", update);
  return () => {
    document.removeEventListener("visibilitychange", update);
    visit?.abort();
  };
}
