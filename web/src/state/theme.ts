import { Observable, useChanging } from "./signal";

const KEY = "trimtab.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

// A file that is opened from the disk may have no storage.
function stored(change?: string): string | null {
  try {
    if (change) localStorage.setItem(KEY, change);
    return localStorage.getItem(KEY);
  } catch {
    return change ?? null;
  }
}

class Theme extends Observable {
  isDark = false;
  private style = getComputedStyle(document.documentElement);

  apply(choice = stored()): void {
    this.isDark = choice ? choice === "dark" : system.matches;
    document.documentElement.dataset.theme = this.isDark ? "dark" : "light";
    this.changed();
  }

  toggle(): void {
    this.apply(stored(this.isDark ? "light" : "dark"));
  }

  // One of the style sheet's colours, for a canvas.
  color(name: string): string {
    return this.style.getPropertyValue(`--${name}`).trim();
  }
}

export const theme = new Theme();
theme.apply();
system.addEventListener("change", () => theme.apply());

export const useTheme = () => useChanging(theme);
