// All of a view's state is in the address: #/EXPERIMENT/PAGE/ITEM?step=STEP&...
import { searchOf, type Query, type Target } from "../api/source";
import { Observable, useChanging } from "./signal";

export interface Route {
  id: string;
  page: string;
  item: string;
  query: URLSearchParams;
}

const address = new Observable();
let shownHash = location.hash;

function showAddress(): void {
  shownHash = location.hash;
  address.changed();
}

addEventListener("hashchange", showAddress);

// The browser goes to another entry of its history a moment before it tells the page.
export function isAddressShown(): boolean {
  return location.hash === shownHash;
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function currentRoute(): Route {
  const [, path = "", search = ""] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  const [id = "", page = "", item = ""] = path.split("/").map(decoded);
  return { id, page, item, query: new URLSearchParams(search) };
}

export function useRoute(): Route {
  useChanging(address);
  return currentRoute();
}

export function hrefOf(target: Target, path = "", query: Query = {}): string {
  const search = searchOf({ step: target.step, ...query }).toString();
  return `#/${encodeURIComponent(target.id)}${path && "/"}${path}${search && "?"}${search}`;
}

// The page that puts these sweeps side by side.
export function sweepsHref(targets: Target[]): string {
  const steps = targets.some(({ step }) => step !== null) ? targets.map(({ step }) => step ?? "") : [];
  return `#/?${searchOf({ view: "sweeps", sweep: targets.map(({ id }) => id), in: steps }).toString()}`;
}

// Changes the address without a new entry in the browser's history.
export function replaceAddress(hash: string): void {
  history.replaceState(history.state, "", hash);
  showAddress();
}

// Null, empty text and an empty list remove a key.
export function changeQuery(changes: Query): void {
  const { query } = currentRoute();
  for (const name of Object.keys(changes)) query.delete(name);
  for (const [name, value] of searchOf(changes)) if (value !== "") query.append(name, value);
  const search = query.toString();
  // Without its "#", the new query would replace the one that holds the token.
  replaceAddress((location.hash.replace(/\?.*$/s, "") || "#/") + (search && "?") + search);
}

// A key of the address that has one of a few values. The first is the default.
export function useChoice<T extends string>(name: string, choices: readonly T[]): [T, (choice: T) => void] {
  const given = useRoute().query.get(name);
  const choice = choices.find((one) => one === given) ?? choices[0] ?? ("" as T);
  return [choice, (chosen) => changeQuery({ [name]: chosen === choices[0] ? null : chosen })];
}

export function idsIn(query: URLSearchParams): number[] {
  return [
    ...new Set(
      (query.get("ids") ?? "")
        .split(",")
        .filter((word) => /^\d+$/.test(word))
        .map(Number),
    ),
  ];
}
