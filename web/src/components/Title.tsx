import type { ComponentChildren } from "preact";

import { Prose } from "./layout";
import { State } from "./State";

interface Props {
  name: string;
  state?: string;
  reason?: string;
  // The page's actions.
  children?: ComponentChildren;
}

// A reason may begin with a name of the user's, so its case is left alone.
export function Title({ name, state, reason, children }: Props) {
  return (
    <div class="title">
      <div>
        <div class="title-line">
          <h1>{name}</h1>
          {state && <State state={state} />}
        </div>
        {reason && (
          <p class="reason">
            <Prose text={reason} />
          </p>
        )}
      </div>
      <div class="actions">{children}</div>
    </div>
  );
}
