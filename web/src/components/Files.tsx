import { isReport } from "../api";
import { isLive } from "../api/query";
import type { Run, TrialFiles } from "../api/types";
import { countOf, formatBytes, formatTime } from "../format";
import { useLoad, useTicks } from "../state/load";
import { useSweep } from "../state/sweep";
import { Card, Empty, Pending, PlainTable } from "./layout";

const WORDS = { link: "a link", other: "no plain file" };

function noteOn({ dir, files, complete, released }: TrialFiles, run: Run) {
  return (
    <>
      {files.length === 0 ? "It has none" : countOf(files.length, "file")} in <code>{dir}</code>.
      {!complete && " The folder holds more than is listed here."}
      {released && " checkpoints.keep_trials deleted what it wrote in its working folder."}
      {isLive(run) && " What it writes in its working folder is listed once the attempt ends."}
    </>
  );
}

// What a run wrote into its folder.
export function Files({ trial, number, run }: { trial: number; number: number; run: Run }) {
  const { feed } = useSweep();
  const ticks = useTicks(5000, isLive(run) && !isReport && !feed.outage);
  const load = () => feed.get<TrialFiles>(`/trials/${trial}/files`, { run: number });
  const loaded = useLoad(load, "", `${ticks} ${feed.milestone}`, 2000);
  if (!loaded.data) {
    return (
      <Card title="Files">
        {isReport && loaded.error ? (
          <Empty title="This report leaves out the list of files" text={`They are in ${run.dir ?? ""}.`} />
        ) : (
          <Pending what="the files" of={loaded} />
        )}
      </Card>
    );
  }
  const rows = loaded.data.files.map(({ path, kind, size, modified }) => [
    <div class="wraps">
      <code>{path}</code>
    </div>,
    kind === "file" ? formatBytes(size ?? 0) : <span class="muted">{WORDS[kind]}</span>,
    formatTime(modified),
  ]);
  return (
    <Card title="Files" note={noteOn(loaded.data, run)} flush>
      {rows.length > 0 && (
        <div class="long">
          <PlainTable label="Files" head={["Path", "Size", "Changed"]} rows={rows} />
        </div>
      )}
    </Card>
  );
}
