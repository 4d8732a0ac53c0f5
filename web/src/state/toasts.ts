import { Observable } from "./signal";

const SHOWN_MS = 5000;

export interface Toast {
  id: number;
  text: string;
  isError: boolean;
}

class Toasts extends Observable {
  shown: Toast[] = [];

  // An error stays until it is dismissed, or until the next message.
  show(text: string, isError = false): void {
    const toast = { id: this.changes, text, isError };
    this.shown = [...this.shown.filter((other) => !other.isError), toast];
    this.changed();
    if (!isError) setTimeout(() => this.dismiss(toast), SHOWN_MS);
  }

  dismiss(toast: Toast): void {
    this.shown = this.shown.filter((other) => other !== toast);
    this.changed();
  }
}

export const toasts = new Toasts();
