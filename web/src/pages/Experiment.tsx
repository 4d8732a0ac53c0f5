// Finds out what an experiment or step is, and shows the page of it that the address names.
import { useMemo } from "preact/hooks";

import type { Config, Overview, Status } from "../api/types";
import { Empty, Pending } from "../components/layout";
import type { Feed } from "../state/feed";
import { useLoad } from "../state/load";
import { useRoute } from "../state/route";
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

export function ExperimentPage({ feed, canSteer }: { feed: Feed; canSteer: boolean }) {
  const name = feed.target.step ?? feed.target.id;
  if (feed.absence) return <Empty title={`Waiting for ${name}`} text={feed.absence} />;
  if (feed.status) return <SweepPage feed={feed} status={feed.status} canSteer={canSteer} />;
  if (feed.pipeline) return <PipelinePage feed={feed} pipeline={feed.pipeline} canSteer={canSteer} />;
  return feed.outage ? <Empty title={`Waiting for ${name}`} /> : <Pending what={name} />;
}
