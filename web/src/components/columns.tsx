import type { ComponentChildren } from "preact";

import { cellOf, shownState } from "../api/query";
import { withSharesApart } from "../api/space";
import type { Trial } from "../api/types";
import { brief, formatDuration, formatTime, textOf } from "../format";
import { trialHref, type Sweep } from "../state/sweep";
import { Icon } from "./Icon";
import { Prose } from "./layout";
import { State } from "./State";

export interface Column {
  // The column's name in the API.
  key: string;
  name: string;
  group: "Trial" | "Objectives" | "Parameters" | "Metrics";
  isUsual: boolean;
  isNumber?: boolean;
  render: (trial: Trial) => ComponentChildren;
}

const USUAL_PARAMETERS = 8;

function plain(key: string, name: string, group: Column["group"], isUsual: boolean, isNumber = true): Column {
  const render = (trial: Trial) => <span title={textOf(cellOf(trial, key) ?? "")}>{brief(cellOf(trial, key))}</span>;
  return { key, name, group, isUsual, isNumber, render };
}

export function columnsOf({ feed, status, config, overview }: Sweep): Column[] {
  const objectives = status.objective.map(({ metric }) => metric).filter(Boolean);
  const own = (key: string, name: string, isUsual: boolean, render: Column["render"], isNumber = false): Column => {
    return { key, name, group: "Trial", isUsual, isNumber, render };
  };
  return [
    own("id", "Trial", true, ({ id }) => (
      <a class="trial-link" href={trialHref(feed, id)} aria-label={`Trial ${id}`}>
        #{id}
        {id === status.best?.id && objectives.length > 0 && (
          <span class="best" title="The best trial">
            <Icon name="star" />
          </span>
        )}
      </a>
    )),
    own("state", "State", true, (trial) => <State state={shownState(trial)} />),
    ...objectives.map((metric, index) => plain(`values.${index}`, metric, "Objectives", true)),
    plain("step", "Step", "Trial", true),
    own(
      "duration",
      "Duration",
      true,
      (trial) => (trial.attempts[0] ? formatDuration(feed.durationOf(trial)) : "–"),
      true,
    ),
    ...Object.entries(withSharesApart(config.space)).map(([name, { type, values }], index) =>
      plain(
        `params.${name}`,
        name,
        "Parameters",
        type !== "constant" && index < USUAL_PARAMETERS,
        values?.every((value) => typeof value === "number") ?? true,
      ),
    ),
    ...overview.metrics
      .filter((metric) => !objectives.includes(metric))
      .map((metric) => plain(`metrics.${metric}`, metric, "Metrics", objectives.length === 0)),
    own("started", "Started", false, ({ attempts: [first] }) => (first ? formatTime(first.started) : "–")),
    plain("host", "Host", "Trial", false, false),
    plain("source", "Source", "Trial", false, false),
    plain("parent", "Parent", "Trial", overview.clones > 0),
    own("reason", "Reason", true, ({ reason }) => (
      <span class="muted" title={reason}>
        <Prose text={reason} />
      </span>
    )),
  ];
}
