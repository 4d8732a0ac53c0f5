import { useLayoutEffect, useRef, useState } from "preact/hooks";

import type { Finding } from "../api/findings";
import { toasts } from "../state/toasts";
import { Button } from "./controls";
import { Icon, type IconName } from "./Icon";
import { Card, Prose } from "./layout";

function CopyRange({ parameter, entry }: { parameter: string; entry: string }) {
  const code = useRef<HTMLElement>(null);
  // A page that is neither on localhost nor served with TLS has no clipboard, so there the text is shown and selected.
  const [refusals, setRefusals] = useState(0);
  useLayoutEffect(() => {
    if (code.current) getSelection()?.selectAllChildren(code.current);
  }, [refusals]);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(entry);
      toasts.show(`Copied the wider range of ${parameter}.`);
    } catch {
      setRefusals(refusals + 1);
      toasts.show("The range is selected: copy it with Ctrl-C.");
    }
  };
  return (
    <div class="actions">
      {refusals > 0 && <code ref={code}>{entry}</code>}
      <Button icon="copy" label={`Copy the wider range of ${parameter}`} onClick={copy}>
        Copy the wider range
      </Button>
    </div>
  );
}

function lookOf(finding: Finding): [string, IconName] {
  if (finding.kind === "gain") return finding.real ? ["good", "check"] : ["held", "warning"];
  if (finding.kind === "plateau") return finding.reached ? ["good", "check"] : ["active", "plus"];
  if (finding.kind === "edge") return ["held", "warning"];
  return ["quiet", ({ noise: "ring", no_effect: "barred", cost: "clock" } as const)[finding.kind]];
}

// What the results support. Without findings it is absent.
export function Verdict({ findings, isFinal }: { findings: Finding[]; isFinal: boolean }) {
  if (findings.length === 0) return null;
  return (
    <Card title="Verdict" actions={!isFinal && <span class="muted">From the results so far</span>}>
      <ul class="findings">
        {findings.map((finding, index) => {
          const [tone, icon] = lookOf(finding);
          return (
            <li key={finding.kind === "edge" ? `edge ${finding.parameter}` : index} class={`tone-${tone}`}>
              <Icon name={icon} />
              <p>
                <Prose text={finding.text} />
              </p>
              {finding.kind === "edge" && <CopyRange {...finding} />}
            </li>
          );
        })}
      </ul>
    </Card>
  );
}
