import type { ComponentChildren } from "preact";
import { useErrorBoundary, useLayoutEffect, useMemo } from "preact/hooks";

import { source } from "./api";
import { messageOf } from "./api/source";
import { Button, Toasts } from "./components/controls";
import { Empty, Notice } from "./components/layout";
import { brief, formatCount, formatTime } from "./format";
import { ExperimentPage } from "./pages/Experiment";
import { ExperimentsPage } from "./pages/Experiments";
import { SweepsPage } from "./pages/Sweeps";
import { Feed } from "./state/feed";
import { useLoad } from "./state/load";
import { hrefOf, useRoute } from "./state/route";
import { useChanging } from "./state/signal";
import { isPlainStep, totalOf } from "./state/sweep";
import { useTheme } from "./state/theme";

function Tabs({ feed }: { feed: Feed }) {
  const { page } = useRoute();
  if (!feed.status || isPlainStep(feed.status)) return null;
  const current = page === "compare" ? "trials" : page;
  const tab = (path: string, name: ComponentChildren) => (
    <a href={hrefOf(feed.target, path)} aria-current={path === current ? "page" : undefined}>
      {name}
    </a>
  );
  return (
    <nav class="tabs" aria-label="Pages of the sweep">
      {tab("", "Overview")}
      {tab(
        "trials",
        <>
          Trials <small>{formatCount(totalOf(feed.status.counts))}</small>
        </>,
      )}
      {tab("analysis", "Analysis")}
    </nav>
  );
}

function Connection({ feed, isReadOnly }: { feed?: Feed; isReadOnly: boolean }) {
  if (source.recordedAt !== null) return <span class="connection">Report of {formatTime(source.recordedAt)}</span>;
  if (!feed) return null;
  return (
    <span class={`connection ${feed.outage ? "tone-bad" : "tone-good"}`}>
      <i />
      {feed.outage ? "Disconnected" : isReadOnly ? "Live, read-only" : "Live"}
    </span>
  );
}

// A fault in one page leaves the way to the others.
function Guarded({ children }: { children: ComponentChildren }) {
  const [error, tryAgain] = useErrorBoundary((caught) => console.error(caught)) as [unknown, () => void];
  useLayoutEffect(() => {
    addEventListener("hashchange", tryAgain);
    return () => removeEventListener("hashchange", tryAgain);
  }, [tryAgain]);
  return error ? <Empty title="This page could not be drawn" text={messageOf(error)} /> : <>{children}</>;
}

function Frame({
  feed,
  isReadOnly = false,
  children,
}: {
  feed?: Feed;
  isReadOnly?: boolean;
  children: ComponentChildren;
}) {
  const theme = useTheme();
  const { id } = useRoute();
  const step = feed?.target.step;
  const best = feed?.status?.best?.value;
  const title = [best !== undefined && best !== null && brief(best), step, id, "trimtab"].filter(Boolean).join(" · ");
  useLayoutEffect(() => void (document.title = title), [title]);
  return (
    <>
      <header class="top">
        <nav class="crumbs" aria-label="Where you are">
          <a class="brand" href="#/" title="All experiments">
            <svg viewBox="0 0 24 24" aria-hidden="true">
              <rect width="24" height="24" rx="6" />
              <path d="M5 17h4v-5h5V7h5" />
            </svg>
            trimtab
          </a>
          {id && <a href={hrefOf({ id, step: null })}>{id}</a>}
          {step && <a href={hrefOf({ id, step })}>{step}</a>}
        </nav>
        {feed && <Tabs feed={feed} />}
        <div class="actions">
          <Connection feed={feed} isReadOnly={isReadOnly} />
          <Button
            icon={theme.isDark ? "sun" : "moon"}
            look="bare"
            repeats
            label={`Use the ${theme.isDark ? "light" : "dark"} theme`}
            onClick={() => theme.toggle()}
          />
        </div>
      </header>
      <main>
        <Guarded>{children}</Guarded>
      </main>
      <Toasts />
    </>
  );
}

function Watched({ id, step }: { id: string; step: string | null }) {
  const feed = useChanging(useMemo(() => new Feed({ id, step }), [id, step]));
  useLayoutEffect(() => feed.start(), [feed]);
  const server = useLoad(() => source.get(null, "") as Promise<{ read_only: boolean }>, "", feed.reconnects).data;
  const held = source.trialsHeld(feed.target);
  const total = totalOf(feed.status?.counts ?? {});
  return (
    <Frame feed={feed} isReadOnly={server?.read_only}>
      {feed.outage && (
        <Notice tone="bad">
          Waiting to reconnect: {feed.outage}. {feed.status?.state === "running" && "Trials go on regardless. "} If the
          server has ended, <code>trimtab ui</code> starts another, and so does <code>trimtab run --ui</code>.
        </Notice>
      )}
      {feed.status?.set_aside && (
        <Notice tone="quiet">These results were set aside when the experiment was started anew.</Notice>
      )}
      {held < total && (
        <Notice tone="quiet">
          This report holds {formatCount(held)} of the {formatCount(total)} trials, with the best among them.
        </Notice>
      )}
      <ExperimentPage feed={feed} canSteer={server?.read_only === false} />
    </Frame>
  );
}

export function App() {
  const { id, query } = useRoute();
  const step = query.get("step");
  if (id) return <Watched key={JSON.stringify([id, step])} id={id} step={step} />;
  return <Frame>{query.get("view") === "sweeps" ? <SweepsPage /> : <ExperimentsPage />}</Frame>;
}
