import { useState } from "preact/hooks";

import { isLive } from "../api/query";
import type { Trial } from "../api/types";
import { countOf } from "../format";
import type { Feed } from "../state/feed";
import { isPlainStep, steer, useSweep, whenItApplies } from "../state/sweep";
import { Button, Dialog } from "./controls";
import type { IconName } from "./Icon";
import { Prose } from "./layout";

const listed = (ids: number[]) => (ids.length === 1 ? `trial ${ids.join()}` : countOf(ids.length, "trial"));

interface ConfirmedProps {
  icon: IconName;
  label: string;
  question: string;
  consequence: string;
  act: () => Promise<unknown>;
}

function Confirmed({ icon, label, question, consequence, act }: ConfirmedProps) {
  const [stage, setStage] = useState<"idle" | "asking" | "acting">("idle");
  const close = () => setStage((now) => (now === "asking" ? "idle" : now));
  const confirm = async () => {
    setStage("acting");
    await act();
    setStage("idle");
  };
  return (
    <>
      <Button icon={icon} disabled={stage === "acting"} onClick={() => setStage("asking")}>
        {label}
      </Button>
      {stage === "asking" && (
        <Dialog title={question} onClose={close}>
          <p class="muted">
            <Prose text={consequence} />
          </p>
          <div class="actions">
            <Button onClick={close}>Go back</Button>
            <Button look="danger" onClick={confirm}>
              {label}
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}

export function StopRun({ feed }: { feed: Feed }) {
  return (
    <Confirmed
      icon="square"
      label="Stop the run"
      question="Stop the run?"
      consequence="Its trials end in good order. The next `trimtab run` continues them from their checkpoints."
      act={() => steer(feed, ["POST", "/stop"], () => "Stopped. `trimtab run` continues where it left off.")}
    />
  );
}

// Without `ids`, this retries all trials that failed or timed out.
export function Retry({ ids, label, onDone }: { ids?: number[]; label: string; onDone?: () => void }) {
  const { feed } = useSweep();
  const retry = () =>
    steer(feed, ["POST", "/retry", { ids }], ({ trials, running }) =>
      trials.length > 0 ? `Queued ${listed(trials)} again.${whenItApplies(running)}` : "No trial can be retried.",
    ).then((worked) => worked && onDone?.());
  return (
    <Button icon="again" onClick={retry}>
      {label}
    </Button>
  );
}

// `onDone` is called after an action that worked.
export function TrialActions({ trials, onDone }: { trials: Trial[]; onDone?: () => void }) {
  const { feed, status, canSteer } = useSweep();
  const named = (ids: number[]) => (isPlainStep(status) ? "the step" : listed(ids));
  const live = trials.filter(isLive).map(({ id }) => id);
  const retriable = trials
    .filter(({ state }) => ["failed", "timed_out", "canceled"].includes(state))
    .map(({ id }) => id);
  if (!canSteer) return null;
  return (
    <>
      {retriable.length > 0 && <Retry ids={retriable} label={`Retry ${named(retriable)}`} onDone={onDone} />}
      {live.length > 0 && (
        <Confirmed
          icon="barred"
          label={`Cancel ${named(live)}`}
          question={`Cancel ${named(live)}?`}
          consequence="Reports and checkpoints are kept, and a canceled trial can be retried."
          act={() =>
            steer(feed, ["POST", "/cancel", { ids: live }], (done) => `Canceled ${listed(done.trials)}.`).then(
              (worked) => worked && onDone?.(),
            )
          }
        />
      )}
    </>
  );
}
