import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";

import { useChanging } from "../state/signal";
import { toasts } from "../state/toasts";
import { Icon, type IconName } from "./Icon";
import { Prose } from "./layout";

interface ButtonProps {
  icon?: IconName;
  look?: "primary" | "danger" | "bare";
  // For a button that shows only its icon.
  label?: string;
  submits?: boolean;
  disabled?: boolean;
  // Quick clicks count one by one. Otherwise a double click counts once, and a click that is being served blocks others.
  repeats?: boolean;
  onClick?: () => unknown;
  children?: ComponentChildren;
}

// Runs the action, unless the promise of its last run is still pending.
function useOneAtATime(action?: () => unknown): () => void {
  const isBusy = useRef(false);
  return () => {
    if (isBusy.current) return;
    const result = action?.();
    if (!(result instanceof Promise)) return;
    isBusy.current = true;
    void result.finally(() => (isBusy.current = false));
  };
}

export function Button({ icon, look, label, submits, disabled, repeats, onClick, children }: ButtonProps) {
  const act = useOneAtATime(onClick);
  return (
    <button
      type={submits ? "submit" : "button"}
      class={`button ${look ?? ""} ${children ? "" : "square"}`}
      aria-label={label}
      title={label}
      disabled={disabled}
      onClick={(event) => (event.detail > 1 && !repeats ? event.preventDefault() : act())}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

interface ChoiceProps<T> {
  label: string;
  choices: readonly T[];
  value: T;
  onChange: (choice: T) => void;
  wordOf?: (choice: T) => string;
}

export function Segments<T extends string>({ label, choices, value, onChange, wordOf = String }: ChoiceProps<T>) {
  return (
    <div class="segments" role="group" aria-label={label}>
      {choices.map((choice) => (
        <button key={choice} type="button" aria-pressed={choice === value} onClick={() => onChange(choice)}>
          {wordOf(choice)}
        </button>
      ))}
    </div>
  );
}

export function Select<T extends string>({ label, choices, value, onChange, wordOf = String }: ChoiceProps<T>) {
  const id = useId();
  return (
    <span class="field">
      <label for={id}>{label}</label>
      <select id={id} value={value} onChange={(event) => onChange(event.currentTarget.value as T)}>
        {choices.map((choice) => (
          <option key={choice} value={choice}>
            {wordOf(choice)}
          </option>
        ))}
      </select>
    </span>
  );
}

export function Menu({ label, icon, children }: { label: string; icon: IconName; children: ComponentChildren }) {
  const menu = useRef<HTMLDetailsElement>(null);
  useLayoutEffect(() => {
    const closeOutside = (event: Event) => {
      if (menu.current && !event.composedPath().includes(menu.current)) menu.current.open = false;
    };
    document.addEventListener("pointerdown", closeOutside);
    document.addEventListener("focusin", closeOutside);
    return () => {
      document.removeEventListener("pointerdown", closeOutside);
      document.removeEventListener("focusin", closeOutside);
    };
  }, []);
  const close = () => {
    menu.current?.removeAttribute("open");
    menu.current?.querySelector("summary")?.focus();
  };
  return (
    <details class="menu" ref={menu} onKeyDown={(event) => event.key === "Escape" && close()} onSubmit={close}>
      <summary class="button">
        <Icon name={icon} />
        {label}
      </summary>
      <div class="menu-body">{children}</div>
    </details>
  );
}

export function Form({ onSubmit, children }: { onSubmit: () => unknown; children: ComponentChildren }) {
  const act = useOneAtATime(onSubmit);
  const submit = (event: Event) => {
    event.preventDefault();
    act();
  };
  return <form onSubmit={submit}>{children}</form>;
}

export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

export function Command({ text }: { text: string }) {
  const code = useRef<HTMLPreElement>(null);
  // A page that is neither on localhost nor served with TLS has no clipboard.
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      toasts.show("Copied the command.");
    } catch {
      if (code.current) getSelection()?.selectAllChildren(code.current);
      toasts.show("The command is selected: copy it with Ctrl-C.");
    }
  };
  return (
    <div class="command">
      <pre ref={code}>
        {text.split(/(\s+)/).map((word, index) => (index % 2 ? word : <span key={index}>{word}</span>))}
      </pre>
      <Button icon="copy" look="bare" label="Copy the command" onClick={copy} />
    </div>
  );
}

export function Toasts() {
  return (
    <div class="toasts" aria-live="polite">
      {useChanging(toasts).shown.map((toast) => (
        <div key={toast.id} class={toast.isError ? "toast error" : "toast"} role={toast.isError ? "alert" : "status"}>
          <p>
            <Prose text={toast.text} />
          </p>
          <Button icon="cross" look="bare" label="Dismiss" onClick={() => toasts.dismiss(toast)} />
        </div>
      ))}
    </div>
  );
}
