import { Fragment } from "preact";

import type { Prior } from "../api/findings";
import { countOf, sentence } from "../format";
import { useSweep } from "../state/sweep";
import { Card } from "./layout";

function describe({ kind, trials, objective, notes }: Prior): string {
  if (kind === "defaults") return "The guess that points near the defaults are better";
  return [`${countOf(trials ?? 0, "trial")}, to ${objective ?? ""}`, ...notes].map(sentence).join(". ");
}

// The trust that the search has in each source of `learn_from`, and in the defaults.
export function Priors() {
  const { priors } = useSweep().status;
  if (priors.length === 0) return null;
  return (
    <Card title="Trust" note="It rises when a source ranks this sweep's results rightly, and falls when it does not.">
      <dl class="shares">
        {priors.map((prior, index) => (
          <Fragment key={index}>
            <dt>{prior.name}</dt>
            <dd>
              <i style={{ width: `calc((100% - 3.2em) * ${prior.trust})` }} />
              {Math.round(100 * prior.trust)}%<span>{describe(prior)}.</span>
            </dd>
          </Fragment>
        ))}
      </dl>
    </Card>
  );
}
