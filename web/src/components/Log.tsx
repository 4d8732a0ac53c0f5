import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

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

const WINDOWS = [64 << 10, 512 << 10, 4 << 20];
// eslint-disable-next-line no-control-regex -- these are what it removes
const TERMINAL_CODES = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0b\x0c\x0e-\x1f]/g;

// The text as a terminal would leave it: without colour codes, and with only the last state of a progress bar.
function readable(text: string): string {
  const lines = text.replace(TERMINAL_CODES, "").split("\n");
  return lines.map((line) => line.split("\r").filter(Boolean).at(-1) ?? "").join("\n");
}

function LogText({ trial, attempt, rank }: { trial: Trial; attempt: string; rank: string }) {
  const { feed } = useSweep();
  const [level, setLevel] = useState(0);
  const limit = WINDOWS[level] ?? 0;
  const held = useRef<{ limit: number; piece: LogPiece } | null>(null);
  const ticks = useTicks(1000, isLive(trial) && !isReport && !feed.outage);

  // Fetches only the new part of the log, and keeps only its end in the page.
  const load = async () => {
    const before = held.current?.limit === limit ? held.current.piece : null;
    const ask = (from: LogPiece | null) =>
      feed.get<LogPiece>(`/trials/${trial.id}/log`, { attempt, rank, limit, offset: from?.next, check: from?.check });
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
  const text = piece?.text ?? "";
  const shown = useMemo(() => readable(text), [text]);

  const view = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) view.current?.scrollTo(0, view.current.scrollHeight);
  }, [shown]);
  const onScroll = ({ currentTarget: box }: { currentTarget: HTMLElement }) => {
    follows.current = box.scrollHeight - box.scrollTop - box.clientHeight < 24;
  };

  if (!piece) return <Pending what="the log" of={loaded} />;
  if (piece.size === 0)
    return <Empty title={isLive(trial) ? "Waiting for the trial to print something" : "The trial printed nothing"} />;
  return (
    <>
      {piece.offset > 0 && (
        <div class="toolbar muted">
          <span>
            The last {formatBytes(piece.next - piece.offset)} of {formatBytes(piece.size)}.{" "}
            <LogsCommand trial={trial.id} choices={{ attempt, rank }} /> prints all of it.
          </span>
          {!isReport && level + 1 < WINDOWS.length && <Button onClick={() => setLevel(level + 1)}>Show more</Button>}
        </div>
      )}
      <pre
        class="log"
        ref={view}
        onScroll={onScroll}
        tabIndex={0}
        role="log"
        aria-live="off"
        aria-label="The trial's output"
      >
        {shown}
      </pre>
    </>
  );
}

export function Log({ trial }: { trial: Trial }) {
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
  return (
    <Card title="Log" actions={actions} flush>
      {trial.attempts.length > 0 ? (
        <LogText key={`${attempt} ${rank}`} trial={trial} attempt={attempt} rank={rank} />
      ) : (
        <Empty
          title={isLive(trial) ? "Waiting for the trial to start" : "The trial has not run here"}
          text={trial.reason}
        />
      )}
    </Card>
  );
}
