import { useLayoutEffect, useRef } from "preact/hooks";

import { Lineage } from "../charts/Lineage";
import { Pareto } from "../charts/Pareto";
import { Timeline } from "../charts/Timeline";
import { hrefOf } from "../state/route";
import { useSweep } from "../state/sweep";
import { Effects } from "./Effects";
import { Learning } from "./Learning";
import { Parameters } from "./Parameters";

const VIEWS = [
  { path: "curves", name: "Learning curves", View: Learning },
  { path: "parallel", name: "Parallel coordinates", View: Parameters },
  { path: "effects", name: "Importance and slices", View: Effects },
  { path: "pareto", name: "Pareto front", View: Pareto },
  { path: "timeline", name: "Timeline", View: Timeline },
  { path: "lineage", name: "Lineage", View: Lineage },
] as const;

export function AnalysisPage({ view }: { view: string }) {
  const { feed } = useSweep();
  const shown = VIEWS.find(({ path }) => path === view) ?? VIEWS[0];
  const nav = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    nav.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  }, [shown]);
  return (
    <>
      <h1 class="unseen">Analysis</h1>
      <nav ref={nav} class="views" aria-label="Views">
        {VIEWS.map(({ path, name }) => (
          <a
            key={path}
            href={hrefOf(feed.target, `analysis/${path}`)}
            aria-current={path === shown.path ? "page" : undefined}
          >
            {name}
          </a>
        ))}
      </nav>
      <shown.View />
    </>
  );
}
