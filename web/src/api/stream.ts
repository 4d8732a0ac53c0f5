// A browser opens only six connections to a server, and a stream takes one for good. So hidden tabs do not listen,
// and of the visible ones that want the same stream, one holds it and passes its events on.
import type { StreamEvent } from "./types";

const RETRY_MS = 1500;
// The server sends something every ten seconds. A sleeping laptop or a broken tunnel ends a stream without a word.
const LONGEST_SILENCE_MS = 30_000;
const KINDS = ["change", "reset", "pipeline", "absent"];

type Listener = (event: StreamEvent) => void;

// Connects again and again, each time from the place that `url` gives then.
function connect(url: () => string, listener: Listener, diagnose: () => Promise<string>, signal: AbortSignal) {
  if (signal.aborted) return;
  const stream = new EventSource(url());
  let watchdog: ReturnType<typeof setTimeout> | undefined;
  const close = () => {
    stream.close();
    clearTimeout(watchdog);
    signal.removeEventListener("abort", close);
  };
  const reconnect = () => {
    close();
    void diagnose().then((reason) => {
      if (!signal.aborted) listener({ kind: "disconnected", data: { reason } });
      setTimeout(() => connect(url, listener, diagnose, signal), RETRY_MS);
    });
  };
  const noteLife = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(reconnect, LONGEST_SILENCE_MS);
  };
  signal.addEventListener("abort", close);
  stream.onerror = reconnect;
  stream.addEventListener("heartbeat", noteLife);
  for (const kind of KINDS) {
    stream.addEventListener(kind, (event: MessageEvent<string>) => {
      noteLife();
      listener({ kind, id: event.lastEventId, data: JSON.parse(event.data) as unknown } as StreamEvent);
    });
  }
  noteLife();
}

function share(name: string, url: () => string, listener: Listener, diagnose: () => Promise<string>, end: AbortSignal) {
  if (!("locks" in navigator)) {
    connect(url, listener, diagnose, end);
    return;
  }
  const channel = new BroadcastChannel(name);
  const first = new AbortController();
  let early: StreamEvent[] | null = [];
  channel.onmessage = (event: MessageEvent<StreamEvent>) => {
    if (early) early.push(event.data);
    else listener(event.data);
  };
  const lead = () =>
    new Promise((release) => {
      const pass: Listener = (event) => {
        listener(event);
        channel.postMessage(event);
      };
      connect(url, pass, diagnose, end);
      end.addEventListener("abort", release);
      if (end.aborted) release(null);
    });
  // Each tab catches up by itself, since the holder knows only its own place.
  const catchUp: Listener = (event) => {
    listener(event);
    if (event.kind === "disconnected") return;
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
  let lastEventId = "";
  let listening: AbortController | null = null;
  const url = () => `${address}&last_event_id=${encodeURIComponent(lastEventId)}`;
  const note: Listener = (event) => {
    if (event.kind !== "disconnected") lastEventId = event.kind === "change" || event.kind === "reset" ? event.id : "";
    listener(event);
  };
  const update = () => {
    listening?.abort();
    listening = document.hidden ? null : new AbortController();
    if (listening) share(address, url, note, diagnose, listening.signal);
  };
  update();
  document.addEventListener("visibilitychange", update);
  return () => {
    document.removeEventListener("visibilitychange", update);
    listening?.abort();
  };
}
