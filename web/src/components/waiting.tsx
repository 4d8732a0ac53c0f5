// What an empty view waits for.
import { countOf, sentence } from "../format";
import { totalOf, useSweep, type Sweep } from "../state/sweep";
import { Empty } from "./layout";

function whatHappens({ status: { state, reason, counts, study, set_aside } }: Sweep): string {
  if (set_aside) return "No run continues these results.";
  if (study && state !== "running") return "No Study has this folder open now.";
  if (state === "finished" || state === "failed")
    return `The run has ${state}. Trials that you add or retry start with the next \`trimtab run\`.`;
  if (state !== "running")
    return `Nothing runs now. \`trimtab run\` ${state === "created" ? "starts" : "continues"} the sweep.`;
  if (counts.running > 0) return `${countOf(counts.running, "trial")} ${counts.running === 1 ? "is" : "are"} running.`;
  return `${sentence(reason)}.`;
}

export function NoTrials() {
  return <Empty title="Waiting for the first trial" text={whatHappens(useSweep())} />;
}

// `needed` completes "Waiting for ...".
export function NoResults({ needed }: { needed?: string }) {
  const sweep = useSweep();
  const { status, overview } = sweep;
  if (totalOf(status.counts) === 0) return <NoTrials />;
  const cause = overview.no_best_reason ? `${sentence(overview.no_best_reason)}. ` : "";
  const title = `Waiting for ${needed ?? `a trial to end with ${status.objective[0].metric}`}`;
  return <Empty title={title} text={cause + whatHappens(sweep)} />;
}
