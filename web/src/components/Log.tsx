import { useRef, useState } from "preact/hooks";

import { isReport } from "../api";
import { isLive } from "../api/query";
import type { LogPiece, Trial } from "../api/types";
import { formatBytes } from "../format";
import { useLoad, useTicks } from "../state/load";
import { useChoice } from "../state/route";
import { useSweep } from "../state/sweep";
import { LogsCommand } from "./commands";
import { Button, Select } from "./controls";
import { Card, Empty, Pending } from "./layout";
import { Output } from "./Output";

const WINDOWS = [64 << 10, 512 << 10, 4 << 20];

interface Props {
  // The trial with the state and the attempts of the run whose log is shown.
  trial: Trial;
  run: number;
}

function LogText({ trial, run, attempt, rank }: Props & { attempt: string; rank: string }) {
  const { feed } = useSweep();
  const [level, setLevel] = useState(0);
  const limit = WINDOWS[level] ?? 0;
  const held = useRef<{ limit: number; piece: LogPiece } | null>(null);
  const ticks = useTicks(1000, isLive(trial) && !isReport && !feed.outage);

  // Fetches only the new part of the log, and keeps only its end in the page.
  const load = async () => {
    const before = held.current?.limit === limit ? held.current.piece : null;
    const ask = (from: LogPiece | null) =>
      feed.get<LogPiece>(`/trials/${trial.id}/log`, {
        run,
        attempt,
        rank,
        limit,
        offset: from?.next,
        check: from?.check,
      });
    let piece = await ask(before);
    if (piece.size - piece.next > 3) {
      piece = await ask(null);
    } else if (before && !piece.moved) {
      const text = before.text + piece.text;
      const cut = Math.max(0, text.length - 2 * limit);
      piece = { ...piece, offset: before.offset + cut, text: text.slice(cut) };
    }
    held.current = { limit, piece };
    return piece;
  };
  const loaded = useLoad(load, String(limit), `${ticks} ${trial.state} ${trial.attempts.length}`);
  const piece = loaded.data;
  const command = (
    <LogsCommand trial={trial.id} choices={{ run: trial.runs.length > 1 ? String(run) : undefined, attempt, rank }} />
  );

  if (isReport && loaded.error)
    return (
      <div class="toolbar muted">
        <span>This report leaves out the log. {command} prints it.</span>
      </div>
    );
  if (!piece) return <Pending what="the log" of={loaded} />;
  if (piece.size === 0)
    return <Empty title={isLive(trial) ? "Waiting for the trial to print something" : "The trial printed nothing"} />;
  return (
    <>
      {piece.offset > 0 && (
        <div class="toolbar muted">
          <span>
            The last {formatBytes(piece.next - piece.offset)} of {formatBytes(piece.size)}. {command} prints all of it.
          </span>
          {!isReport && level + 1 < WINDOWS.length && <Button onClick={() => setLevel(level + 1)}>Show more</Button>}
        </div>
      )}
      <Output label="The trial's output" text={piece.text} isCut={piece.offset > 0} isLog />
    </>
  );
}

export function Log({ trial, run }: Props) {
  const numbers = (count: number) => Array.from({ length: Math.max(1, count) }, (_, index) => String(index));
  const attempts = numbers(trial.attempts.length).reverse();
  const [attempt, setAttempt] = useChoice("attempt", attempts);
  const ranks = numbers(trial.attempts[Number(attempt)]?.workers?.length ?? 1);
  const [rank, setRank] = useChoice("rank", ranks);
  const actions = !isReport && (
    <>
      {ranks.length > 1 && <Select label="Worker" choices={ranks} value={rank} onChange={setRank} />}
      {attempts.length > 1 && <Select label="Attempt" choices={attempts} value={attempt} onChange={setAttempt} />}
    </>
  );
  const note = [
    trial.runs.length > 1 && `Of run ${run}.`,
    isReport &&
      attempts.length + ranks.length > 2 &&
      "This report holds only that of the latest attempt's first worker.",
  ]
    .filter(Boolean)
    .join(" ");
  return (
    <Card title="Log" note={note} actions={actions} flush>
      {trial.attempts.length > 0 ? (
        <LogText key={`${run} ${attempt} ${rank}`} trial={trial} run={run} attempt={attempt} rank={rank} />
      ) : (
        <Empty
          title={isLive(trial) ? "Waiting for the trial to start" : "The trial has not run here"}
          text={trial.reason}
        />
      )}
    </Card>
  );
}
