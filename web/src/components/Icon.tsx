// The icons are drawn on a grid of 16, with strokes.
const PATHS = {
  check: "M3 8.5l3.2 3.2L13 4.8",
  cross: "M4 4l8 8M12 4l-8 8",
  play: "M5 3.5v9l7.5-4.5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  square: "M4 4h8v8H4z",
  diamond: "M8 2.8L13.2 8 8 13.2 2.8 8z",
  ring: "M8 3a5 5 0 100 10A5 5 0 008 3z",
  clock: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM8 5.2V8l2 1.3",
  barred: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM4.2 11.8l7.6-7.6",
  again: "M13 8a5 5 0 11-1.7-3.750M13 2.5v3h-3",
  plus: "M8 3v10M3 8h10",
  copy: "M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1",
  pencil: "M3 13l.7-3L11 2.7 13.3 5 6 12.3z",
  warning: "M8 2.3l6.3 11H1.7zM8 6.5v3M8 11.4v.1",
  download: "M8 2.5V10M5 7.3l3 3 3-3M3 13.5h10",
  star: "M8 2.2l1.8 3.8 4 .5-3 2.8.8 4.1L8 11.4l-3.6 2 .8-4.1-3-2.8 4-.5z",
  sun: "M8 5.3a2.7 2.7 0 100 5.4 2.7 2.7 0 000-5.4zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  moon: "M13.5 9.5A5.8 5.8 0 016.5 2.5a5.8 5.8 0 107 7z",
  up: "M8 13V3M4.5 6.5L8 3l3.5 3.5",
  down: "M8 3v10M4.5 9.5L8 13l3.5-3.5",
  left: "M10 3.5L5.5 8l4.5 4.5",
  right: "M6 3.5L10.5 8 6 12.5",
  filter: "M2.5 4h11M4.5 8h7M6.5 12h3",
  columns: "M2.5 3h11v10h-11zM6.2 3v10M9.8 3v10",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
