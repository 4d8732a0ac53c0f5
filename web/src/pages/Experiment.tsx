// Finds out what an experiment or step is, and shows the page of it that the address names.
import { useLayoutEffect, useMemo } from "preact/hooks";

import type { Config, Overview, Status } from "../api/types";
import { Empty, Pending } from "../components/layout";
import type { Feed } from "../state/feed";
import { useLoad } from "../state/load";
import { changeQuery, useRoute } from "../state/route";
import { isPlainStep, SweepContext } from "../state/sweep";
import { AnalysisPage } from "./Analysis";
import { ComparePage } from "./Compare";
import { OverviewPage } from "./Overview";
import { PipelinePage } from "./Pipeline";
import { TrialPage } from "./Trial";
import { TrialsPage } from "./Trials";

function SweepPage({ feed, status, canSteer }: { feed: Feed; status: Status; canSteer: boolean }) {
  const { page, item } = useRoute();
  const loadedConfig = useLoad(async () => JSON.stringify(await feed.get("/config")), "", feed.resetCount, 1000);
  // An equal config is the same object, so that what was drawn from it stays.
  const config = useMemo(() => JSON.parse(loadedConfig.data ?? "null") as Config | null, [loadedConfig.data]);
  const loadedOverview = useLoad(() => feed.get<Overview>("/overview"), "", feed.version, 2000);
  const overview = loadedOverview.data;
  if (!config || !overview) return <Pending what={status.name} of={config ? loadedOverview : loadedConfig} />;

  const content = () => {
    if (isPlainStep(status)) return <TrialPage id="0" />;
    if (page === "trials") return item ? <TrialPage key={item} id={item} /> : <TrialsPage />;
    if (page === "compare") return <ComparePage />;
    return page === "analysis" ? <AnalysisPage view={item} /> : <OverviewPage />;
  };
  return (
    <SweepContext.Provider value={{ feed, status, config, overview, canSteer }}>{content()}</SweepContext.Provider>
  );
}

// A Study is steered by its own program.
const takesChanges = (status: Status) => !status.study && !status.set_aside;

export function ExperimentPage({ feed, canSteer }: { feed: Feed; canSteer: boolean }) {
  // The ids of a selection mean other trials in another history.
  useLayoutEffect(() => {
    if (feed.replacements > 0) changeQuery({ ids: null, page: null });
  }, [feed.replacements]);
  const name = feed.target.step ?? feed.target.id;
  if (feed.absence) return <Empty title={`Waiting for ${name}`} text={feed.absence} />;
  if (feed.status)
    return (
      <SweepPage
        key={feed.replacements}
        feed={feed}
        status={feed.status}
        canSteer={canSteer && takesChanges(feed.status)}
      />
    );
  if (feed.pipeline) return <PipelinePage feed={feed} pipeline={feed.pipeline} canSteer={canSteer} />;
  return feed.outage ? <Empty title={`Waiting for ${name}`} /> : <Pending what={name} />;
}
