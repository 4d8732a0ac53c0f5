import { Fragment, type ComponentChildren } from "preact";

import type { Loaded } from "../state/load";
import { Icon } from "./Icon";

interface CardProps {
  title: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
  // The content reaches the card's edges, as a table does.
  flush?: boolean;
  children: ComponentChildren;
}

export function Card({ title, note, actions, flush, children }: CardProps) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <div class="card-title">
          <h2>{title}</h2>
          {note && <p>{note}</p>}
        </div>
        {actions && <div class="actions">{actions}</div>}
      </header>
      <div class={flush ? "card-body flush" : "card-body"}>{children}</div>
    </section>
  );
}

// trimtab's messages put commands between backticks.
export function Prose({ text }: { text: string }) {
  return (
    <>{text.split(/`(trimtab [^`]*)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>
  );
}

export function Empty({ title, text = "" }: { title: string; text?: string }) {
  return (
    <div class="empty" role="status">
      <strong>{title}</strong>
      <p>
        <Prose text={text} />
      </p>
    </div>
  );
}

export function Pending({ what, of }: { what: string; of?: Loaded<unknown> }) {
  if (of?.error) return <Empty title={`Could not load ${what}`} text={of.error} />;
  return (
    <div class="empty" role="status" aria-busy="true">
      <span class="spinner" />
      <p>Loading {what}…</p>
    </div>
  );
}

export function Notice({ tone = "held", children }: { tone?: "held" | "bad" | "quiet"; children: ComponentChildren }) {
  return (
    <div class={`notice tone-${tone}`} role={tone === "bad" ? "alert" : "note"}>
      <Icon name="warning" />
      <div>{children}</div>
    </div>
  );
}

export function Facts({ rows, code }: { rows: [string, ComponentChildren][]; code?: boolean }) {
  return (
    <dl class={code ? "facts figures" : "facts"}>
      {rows.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

export function Tile({
  label,
  value,
  children,
}: {
  label: string;
  value: ComponentChildren;
  children?: ComponentChildren;
}) {
  return (
    <section class="card tile" aria-label={label}>
      <h2>{label}</h2>
      <div class="tile-value">{value}</div>
      {children}
    </section>
  );
}

export function Scroller({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    <div class="scroller" tabIndex={0} role="group" aria-label={label}>
      {children}
    </div>
  );
}

export function PlainTable({
  label,
  head,
  rows,
}: {
  label: string;
  head: ComponentChildren[];
  rows: ComponentChildren[][];
}) {
  return (
    <Scroller label={label}>
      <table>
        <thead>
          <tr>
            {head.map((cell, index) => (
              <th key={index} scope="col">
                {cell}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells, row) => (
            <tr key={row}>
              {cells.map((cell, index) => (
                <td key={index}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}
