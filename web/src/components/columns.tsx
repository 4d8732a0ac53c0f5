import type { ComponentChildren } from "preact";

import { cellOf, isSame, shownState } from "../api/query";
import { intervalOf, isInfeasible } from "../api/results";
import { withSharesApart } from "../api/space";
import type { Json, Trial } from "../api/types";
import { brief, formatDuration, formatInterval, formatNumber, formatTime, textOf } from "../format";
import { labelsOf } from "../labels";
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
  // For a narrow cell, where that differs.
  renderShort?: (trial: Trial) => ComponentChildren;
}

const USUAL_PARAMETERS = 8;
const LONGEST_OPTION = 26;

function plain(key: string, name: string, group: Column["group"], isUsual: boolean, isNumber = true): Column {
  const render = (trial: Trial) => <span title={textOf(cellOf(trial, key) ?? "")}>{brief(cellOf(trial, key))}</span>;
  return { key, name, group, isUsual, isNumber, render };
}

function withInterval(column: Column): Column {
  const render = (trial: Trial) => {
    const interval = intervalOf(trial);
    return (
      <>
        {column.render(trial)}
        {interval && (
          <small class="muted" title={`90% interval: ${formatInterval(interval)}`}>
            {" "}
            ±{formatNumber(Number(((interval[1] - interval[0]) / 2).toPrecision(2)))}
          </small>
        )}
      </>
    );
  };
  return { ...column, render };
}

// Long options are cut where that keeps them apart.
function withShortOptions(column: Column, options: Json[] = []): Column {
  const labels = labelsOf(options.map(brief), LONGEST_OPTION);
  const renderShort = (trial: Trial) => {
    const cell = cellOf(trial, column.key);
    const label = labels[options.findIndex((option) => isSame(option, cell))];
    return label === undefined ? column.render(trial) : <span title={textOf(cell)}>{label}</span>;
  };
  return { ...column, renderShort };
}

function StateOf({ trial }: { trial: Trial }) {
  return (
    <>
      <State state={shownState(trial)} />
      {isInfeasible(trial) && (
        <span class="infeasible" title={trial.reason}>
          <Icon name="warning" />
          infeasible
        </span>
      )}
    </>
  );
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
    own("state", "State", true, (trial) => <StateOf trial={trial} />),
    ...objectives.map((metric, index) => {
      const column = plain(`values.${index}`, metric, "Objectives", true);
      return index === 0 ? withInterval(column) : column;
    }),
    plain("step", "Step", "Trial", true),
    own(
      "duration",
      "Duration",
      true,
      (trial) => (trial.attempts[0] ? formatDuration(feed.durationOf(trial)) : "–"),
      true,
    ),
    ...Object.entries(withSharesApart(config.space)).map(([name, { type, values }], index) =>
      withShortOptions(
        plain(
          `params.${name}`,
          name,
          "Parameters",
          type !== "constant" && index < USUAL_PARAMETERS,
          values?.every((value) => typeof value === "number") ?? true,
        ),
        values,
      ),
    ),
    ...overview.metrics
      .filter((metric) => !objectives.includes(metric))
      .map((metric) => plain(`metrics.${metric}`, metric, "Metrics", objectives.length === 0)),
    own("started", "Started", false, (trial) => {
      const started = cellOf(trial, "started");
      return typeof started === "number" ? formatTime(started) : "–";
    }),
    plain("host", "Host", "Trial", false, false),
    plain("source", "Source", "Trial", false, false),
    plain("parent", "Parent", "Trial", overview.descendants > 0),
    own("reason", "Reason", true, ({ reason }) => (
      <span class="muted" title={reason}>
        <Prose text={reason} />
      </span>
    )),
  ];
}
