import { scaleLinear } from "d3-scale";

const LEAST_TICKS = 3;
const MOST_TICKS = 7;

// Round numbers for a logarithmic axis. Where few powers of ten lie on it, numbers between them are added.
export function logTicks(low: number, high: number): number[] {
  const first = Math.floor(Math.log10(low));
  const powers = Array.from({ length: Math.ceil(Math.log10(high)) - first + 1 }, (_, index) => first + index);
  for (const digits of [[1], [1, 3], [1, 2, 5], [1, 1.5, 2, 3, 5, 7]]) {
    const ticks = powers
      .flatMap((power) => digits.map((digit) => Number(`${digit}e${power}`)))
      .filter((tick) => tick >= low && tick <= high);
    const every = Math.ceil(ticks.length / MOST_TICKS);
    if (ticks.length >= LEAST_TICKS) return ticks.filter((_, index) => index % every === 0);
  }
  return scaleLinear([low, high], [0, 1]).ticks(5);
}
