// Short labels for a set of names, such as an axis's options or a table's headings.
import { shortened, shortName } from "./format";

type Cut = (name: string, length: number, others: string[]) => string;

const cutMiddle: Cut = (name, length) => {
  const head = Math.floor(length / 2);
  return name.slice(0, head) + shortName(name.slice(head), length - head);
};

function sharedLength(one: string, other: string): number {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length += 1;
  return length;
}

// Keeps the place at which the name parts from the one most like it.
const cutToDifference: Cut = (name, length, others) => {
  const parting = Math.max(0, ...others.map((other) => (other === name ? 0 : sharedLength(name, other))));
  const from = Math.min(parting - Math.floor(length / 3), name.length - length + 1);
  return from <= 0 ? shortened(name, length) : `…${shortened(name.slice(from), length - 1)}`;
};

// Labels of at most `length` characters that differ wherever the names do. If no way to cut them achieves that, the
// names stay whole.
export function labelsOf(names: string[], length: number): string[] {
  // Paths and dotted names differ at their ends.
  const isNested = names.some((name) => name.length > length && /\D[./]|[./]\D/.test(name));
  const distinct = new Set(names).size;
  for (const cut of [...(isNested ? [shortName, shortened] : [shortened, shortName]), cutMiddle, cutToDifference]) {
    const labels = names.map((name) => (name.length > length ? cut(name, length, names) : name));
    if (new Set(labels).size === distinct) return labels;
  }
  return names;
}
