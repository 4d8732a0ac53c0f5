// Keeps each history entry's scroll position. The browser's own attempt comes before a page has loaded its content.
import { isAddressShown } from "./route";

const SAVING_PAUSE_MS = 100;
const USERS_MOVES = ["wheel", "touchstart", "keydown", "pointerdown"];

let restoring: AbortController | null = null;

function savedTop(): number | undefined {
  return (history.state as { top?: number } | null)?.top;
}

// Goes to the saved position whenever the page changes its height, until the user takes over.
function restore(top: number): void {
  const { signal } = (restoring = new AbortController());
  const height = () => document.documentElement.scrollHeight;
  let placed = { top: scrollY, height: height() };
  const observer = new ResizeObserver(() => {
    scrollTo(0, top);
    placed = { top: scrollY, height: height() };
  });
  observer.observe(document.getElementById("app") ?? document.body);
  signal.addEventListener("abort", () => observer.disconnect());
  for (const move of USERS_MOVES) addEventListener(move, stopRestoring, { signal, capture: true, passive: true });
  // The scroll bar sends none of those events. A page that changes its height scrolls too, before the observer is told.
  const hasLeft = () => height() === placed.height && Math.abs(scrollY - placed.top) > 2;
  addEventListener("scroll", () => hasLeft() && stopRestoring(), { signal });
}

function stopRestoring(): void {
  restoring?.abort();
  restoring = null;
}

function save(): void {
  if (!restoring && isAddressShown() && savedTop() !== scrollY) history.replaceState({ top: scrollY }, "");
}

export function keepScrollPositions(): void {
  history.scrollRestoration = "manual";
  let timer: ReturnType<typeof setTimeout> | undefined;
  const arrive = () => {
    clearTimeout(timer);
    stopRestoring();
    const top = savedTop() ?? 0;
    scrollTo(0, top);
    if (top > 0) restore(top);
  };
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(save, SAVING_PAUSE_MS);
  });
  addEventListener("click", save, { capture: true });
  addEventListener("hashchange", arrive);
  arrive();
}
