// Parallel coordinates: lines on a canvas, under axes whose brushes are the table's filters.
import { scaleLinear } from "d3-scale";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { isSame, parseFilter, spellFilter, wantedBy } from "../api/query";
import { competes, isInfeasible } from "../api/results";
import type { Json, Point } from "../api/types";
import { Facts, Scroller } from "../components/layout";
import { brief, formatTick } from "../format";
import { labelsOf } from "../labels";
import { trialHref, useSweep } from "../state/sweep";
import { useTheme } from "../state/theme";
import { fromUnit, toUnit, type Dimension } from "./dimensions";
import { colorAt, tipOf } from "./options";
import { logTicks } from "./ticks";

const HEIGHT = 340;
const TOP = 34;
const BOTTOM = HEIGHT - 40;
const NONE = HEIGHT - 14; // where a line meets the axis of a parameter that it does not have
const SIDE = 80;
const LEAST_GAP = 84;
const REACH = 8;

type Brush = [number, number]; // as units of the axis

const clamped = (unit: number) => Math.min(1, Math.max(0, unit));
const yOf = (unit: number) => (Number.isNaN(unit) ? NONE : BOTTOM - clamped(unit) * (BOTTOM - TOP));

const heightOf = (trial: Point, dimension: Dimension) => yOf(toUnit(dimension, dimension.of(trial)));

function pathOf(trial: Point, dimensions: Dimension[], gap: number): string {
  const heights = dimensions.map((dimension) => heightOf(trial, dimension));
  const pieces = heights.map((y, index) => {
    const x = SIDE + index * gap;
    return index === 0
      ? `M${x} ${y}`
      : `C${x - (2 * gap) / 3} ${heights[index - 1] ?? y} ${x - gap / 3} ${y} ${x} ${y}`;
  });
  return pieces.join("");
}

// The trial whose line passes closest, if one is within reach. `along` counts axes from the first.
function trialNear(trials: Point[], dimensions: Dimension[], along: number, y: number): Point | undefined {
  const [left, right] = [dimensions[Math.floor(along)], dimensions[Math.floor(along) + 1]];
  if (!left || !right) return;
  const share = (along % 1) ** 2 * (3 - 2 * (along % 1));
  let [nearest, least]: [Point | undefined, number] = [undefined, REACH];
  for (const trial of trials) {
    const distance = Math.abs((1 - share) * heightOf(trial, left) + share * heightOf(trial, right) - y);
    if (distance <= least) [nearest, least] = [trial, distance];
  }
  return nearest;
}

function ticksOf(dimension: Dimension): [number, string][] {
  const { choices, log, whole, low, high } = dimension;
  if (choices) {
    const every = Math.ceil(choices.length / 16);
    return labelsOf(choices.map(brief), 11).flatMap((label, index) => (index % every ? [] : [[index, label]]));
  }
  const all = log ? logTicks(low, high) : scaleLinear([low, high], [0, 1]).ticks(5);
  return all.filter((tick) => !whole || Number.isInteger(tick)).map((tick) => [tick, formatTick(tick)]);
}

function brushOf(dimension: Dimension, filters: string[]): Brush | null {
  const own = filters.map(parseFilter).filter(({ column, sign }) => column === dimension.key && sign !== "!=");
  let [from, to] = [0, 1];
  for (const { sign, text } of own) {
    const places = dimension.choices?.flatMap((choice, index) =>
      wantedBy(text).some((one) => isSame(one, choice)) ? [index - 0.4, index + 0.4] : [],
    ) ?? [Number(text)];
    const units = places.map((place) => toUnit(dimension, place)).filter(Number.isFinite);
    if (units.length > 0 && !sign.startsWith("<")) from = Math.max(from, Math.min(...units));
    if (units.length > 0 && !sign.startsWith(">")) to = Math.min(to, Math.max(...units));
  }
  return own.length > 0 ? [from, to] : null;
}

// A brush that reaches an end of its axis is open there.
function filtersOf(dimension: Dimension, [from, to]: Brush): string[] {
  const { key, choices } = dimension;
  const filter = (sign: string, value: Json) => spellFilter({ column: key, sign, text: JSON.stringify(value) });
  const [low, high] = [fromUnit(dimension, from), fromUnit(dimension, to)];
  if (choices) {
    const chosen = choices.filter((_, index) => index >= low && index <= high);
    return chosen.length > 0 ? [filter("=", chosen)] : [];
  }
  const digits = Math.min(
    15,
    3 + Math.max(0, Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low)))),
  );
  const bound = (value: number) => Number(value.toPrecision(digits));
  return [...(from > 0 ? [filter(">=", bound(low))] : []), ...(to < 1 ? [filter("<=", bound(high))] : [])];
}

interface AxisProps {
  dimension: Dimension;
  x: number;
  label: string;
  hasGaps: boolean;
  brush: Brush | null;
  onBrush: (brush: Brush | null) => void;
}

function Axis({ dimension, x, label, hasGaps, brush, onBrush }: AxisProps) {
  const [drag, setDrag] = useState<Brush | null>(null);
  const start = useRef<number | null>(null);
  const unitAt = (event: PointerEvent) => {
    const top = (event.currentTarget as SVGElement).ownerSVGElement?.getBoundingClientRect().top ?? 0;
    return clamped((BOTTOM - (event.clientY - top)) / (BOTTOM - TOP));
  };
  const dragTo = (event: PointerEvent): Brush | null =>
    start.current === null ? null : [Math.min(start.current, unitAt(event)), Math.max(start.current, unitAt(event))];
  const begin = (event: PointerEvent) => {
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    start.current = unitAt(event);
  };
  const forget = () => {
    start.current = null;
    setDrag(null);
  };
  const end = (event: PointerEvent) => {
    const dragged = dragTo(event);
    forget();
    if (dragged) onBrush(dragged[1] - dragged[0] > 0.01 ? dragged : null);
  };
  const shown = drag ?? brush;
  return (
    <g transform={`translate(${x} 0)`} class="axis">
      <text class="axis-name" y={14}>
        <title>{dimension.name}</title>
        {label}
      </text>
      <line y1={TOP} y2={BOTTOM} />
      {shown && (
        <rect
          class="brush"
          x={-8}
          width={16}
          y={yOf(shown[1])}
          height={Math.max(2, yOf(shown[0]) - yOf(shown[1]))}
          rx={3}
        />
      )}
      {ticksOf(dimension).map(([tick, text]) => (
        <g key={tick} transform={`translate(0 ${yOf(toUnit(dimension, tick))})`}>
          <line x2={-4} />
          <text x={-10}>{text}</text>
        </g>
      ))}
      {hasGaps && (
        <text x={-10} y={NONE}>
          none
        </text>
      )}
      <rect
        class="handle"
        data-axis={dimension.name}
        x={-18}
        width={36}
        y={TOP - 8}
        height={BOTTOM - TOP + 16}
        onPointerDown={begin}
        onPointerMove={(event) => setDrag(dragTo(event))}
        onPointerUp={end}
        onPointerCancel={forget}
      />
    </g>
  );
}

interface Props {
  dimensions: Dimension[];
  trials: Point[];
  // The trials that pass the filters, with their merits, in the order of drawing.
  lit: [Point, number][];
  filters: string[];
  onFilters: (filters: string[]) => void;
}

export function Parallel({ dimensions, trials, lit, filters, onFilters }: Props) {
  const theme = useTheme();
  const { isDark } = theme;
  const box = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { feed, status } = useSweep();
  const best = status.best?.id;
  const [hovered, setHovered] = useState<{ trial: Point; x: number }>();
  const [room, setRoom] = useState(0);
  const width = Math.max(room, 2 * SIDE + LEAST_GAP * (dimensions.length - 1));
  const gap = (width - 2 * SIDE) / Math.max(1, dimensions.length - 1);

  useLayoutEffect(() => {
    const measure = () => setRoom(Math.floor(box.current?.getBoundingClientRect().width ?? 0));
    // This is measured at once, so that the axes do not move after they have appeared.
    measure();
    const observer = new ResizeObserver(measure);
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen) return;
    [pen.canvas.width, pen.canvas.height] = [width * devicePixelRatio, HEIGHT * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    const stroke = (trial: Point, color: string, opacity: number, lineWidth: number) => {
      pen.setLineDash(isInfeasible(trial) ? [4, 3] : []);
      Object.assign(pen, { strokeStyle: color, globalAlpha: opacity, lineWidth });
      pen.stroke(new Path2D(pathOf(trial, dimensions, gap)));
    };
    const grey = theme.color("quiet");
    if (lit.length < trials.length)
      for (const trial of trials) stroke(trial, grey, Math.min(0.16, 30 / trials.length), 1);
    const opacity = Math.max(0.15, Math.min(0.85, 120 / lit.length));
    for (const [trial, merit] of lit) {
      const color = competes(trial) ? colorAt(merit) : isInfeasible(trial) ? theme.color("bad") : grey;
      stroke(trial, color, trial.id === best ? 1 : opacity, trial.id === best ? 3 : 1.2);
    }
  }, [dimensions, trials, lit, best, width, gap, theme, isDark]);

  const onBrush = (dimension: Dimension, brush: Brush | null) => {
    const others = filters.filter((filter) => parseFilter(filter).column !== dimension.key);
    onFilters([...others, ...(brush ? filtersOf(dimension, brush) : [])]);
  };
  const pointAt = ({ target, currentTarget, clientX, clientY }: MouseEvent) => {
    const { left, top } = (currentTarget as Element).getBoundingClientRect();
    const x = clientX - left;
    const isOnAxis = (target as Element).closest(".handle") !== null;
    const candidates = isOnAxis ? [] : lit.map(([trial]) => trial);
    const trial = trialNear(candidates, dimensions, (x - SIDE) / gap, clientY - top);
    return trial && { trial, x };
  };
  const open = (event: MouseEvent) => {
    const pointed = pointAt(event);
    if (pointed) location.hash = trialHref(feed, pointed.trial.id);
  };
  const labels = labelsOf(
    dimensions.map(({ name }) => name),
    Math.floor(Math.min(gap, 2 * SIDE + 8) / 8.5),
  );
  const tip = hovered && tipOf(hovered.trial, status.objective);
  return (
    <div ref={box}>
      <Scroller label="Parallel coordinates">
        <div class="parallel" style={{ width, height: HEIGHT }}>
          <canvas ref={canvas} />
          <svg
            role="img"
            aria-label={`${lit.length} of ${trials.length} trials across ${dimensions.map(({ name }) => name).join(", ")}`}
            style={{ cursor: hovered ? "pointer" : "auto" }}
            onMouseMove={(event) => setHovered(pointAt(event))}
            onMouseLeave={() => setHovered(undefined)}
            onClick={open}
          >
            {hovered && <path class="hovered" d={pathOf(hovered.trial, dimensions, gap)} />}
            {dimensions.map((dimension, index) => (
              <Axis
                key={dimension.key}
                dimension={dimension}
                x={SIDE + index * gap}
                label={labels[index] ?? ""}
                hasGaps={trials.some((trial) => Number.isNaN(dimension.of(trial)))}
                brush={brushOf(dimension, filters)}
                onBrush={(brush) => onBrush(dimension, brush)}
              />
            ))}
          </svg>
          {tip && (
            <div
              class="tooltip"
              style={hovered.x < width / 2 ? { left: hovered.x + 24 } : { right: width - hovered.x + 24 }}
            >
              <div>
                <strong>{tip.title}</strong>
                <Facts rows={tip.rows} />
              </div>
            </div>
          )}
        </div>
      </Scroller>
    </div>
  );
}
