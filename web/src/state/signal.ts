import { useLayoutEffect, useState } from "preact/hooks";

// Something that changes, and renders again the components that use it.
export class Observable {
  private readonly listeners = new Set<(changes: number) => void>();
  changes = 0;

  subscribe(listener: (changes: number) => void): () => void {
    this.listeners.add(listener);
    listener(this.changes);
    return () => this.listeners.delete(listener);
  }

  changed(): void {
    this.changes += 1;
    for (const listener of this.listeners) listener(this.changes);
  }
}

export function useChanging<T extends Observable>(thing: T): T {
  const [, setChanges] = useState(thing.changes);
  useLayoutEffect(() => thing.subscribe(setChanges), [thing]);
  return thing;
}
