// The search box's language, for trials that are in the page already. src/views/trial_search.cpp is the original.
import { textOf } from "../format";
import type { Json, Point } from "./types";

const lowerCase = (text: string) => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
const holdsText = (text: string, word: string) => lowerCase(text).includes(word);
const integerIn = (word: string) => (/^[+-]?\d+$/.test(word) ? Number(word) : null);

// A number has many spellings, so numbers are compared by value.
function isSpelled(value: Json | undefined, word: string): boolean {
  if (typeof value !== "number") return lowerCase(textOf(value)) === word;
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/.test(word) && Number(word) === value;
}

function matchesWord(trial: Point, word: string): boolean {
  const id = word.startsWith("#") ? integerIn(word.slice(1)) : null;
  if (id !== null) return trial.id === id;
  const params = Object.entries(trial.params);
  const sign = word.indexOf("=");
  const named = sign < 0 ? [] : params.filter(([name]) => lowerCase(`.${name}`).endsWith(`.${word.slice(0, sign)}`));
  const wanted = word.slice(sign + 1);
  if (named.length > 0) return named.some(([, value]) => wanted === "" || isSpelled(value, wanted));
  return (
    integerIn(word) === trial.id ||
    holdsText(trial.state, word) ||
    holdsText(trial.reason ?? "", word) ||
    params.some(
      ([name, value]) =>
        holdsText(name, word) || (typeof value === "number" ? isSpelled(value, word) : holdsText(textOf(value), word)),
    )
  );
}

// Blanks part the words, except between double quotes. A trial must match every word.
export function searchTest(text: string): (trial: Point) => boolean {
  const spelled = lowerCase(text).match(/(?:"[^"]*"?|[^ \t"])+/g) ?? [];
  const words = spelled.map((word) => word.replaceAll('"', "")).filter(Boolean);
  return (trial) => words.every((word) => matchesWord(trial, word));
}
