import { messageOf, searchOf, NoAnswerError, type Query, type Source, type Target } from "./source";
import { watchStream } from "./stream";

// The token stays in the page's address. A cookie would go to every port of this host, and so to other users' servers.
const token = new URLSearchParams(location.search).get("token") ?? "";

// Addresses are relative, so that any path prefix works.
function address(target: Target | null, path: string, query: Query = {}): string {
  const root = target ? `/experiments/${encodeURIComponent(target.id)}` : "";
  return `api/v1${root}${path}?${searchOf({ ...query, step: target ? target.step : query.step, token }).toString()}`;
}

async function request(url: string, init?: RequestInit): Promise<unknown> {
  const response = await fetch(url, init).catch(() => {
    throw new NoAnswerError("the server does not answer");
  });
  const body: unknown = await response.json().catch(() => undefined);
  if (response.ok && body !== undefined) return body;
  const refusal = (body as { error?: string } | undefined)?.error;
  throw refusal ? new Error(refusal) : new NoAnswerError(`the server answered ${response.status}`);
}

// A connection that has died in silence must not hold a question for good.
const ask = (url: string, patienceMs = 60_000) => request(url, { signal: AbortSignal.timeout(patienceMs) });

// A change may have arrived though its answer did not.
function doubt(error: unknown): never {
  if (!(error instanceof NoAnswerError)) throw error;
  throw new Error(`It is not known whether that was done, since ${error.message}. Look before you try again.`);
}

export const server: Source = {
  recordedAt: null,
  get: (target, path, query) => ask(address(target, path, query)),
  send: (target, method, path, body = {}) =>
    request(address(target, path), {
      method,
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    }).catch(doubt),
  watch: (target, listener) =>
    watchStream(address(target, "/events", { heartbeat: "true" }), listener, () =>
      ask(address(null, ""), 2000).then(() => "the stream of changes broke off", messageOf),
    ),
  trialsHeld: () => Infinity,
  link: address,
};
