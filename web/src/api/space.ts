import type { Parameter } from "./types";

export type Space = Record<string, Parameter>;

// The space as lists of trials have it, where each share is a number of its own, such as mix.web.
export function withSharesApart(space: Space): Space {
  return Object.fromEntries(
    Object.entries(space).flatMap(([name, parameter]): [string, Parameter][] => {
      const share: Parameter = { type: "float", low: 0, high: 1, when: parameter.when };
      return parameter.names?.map((one) => [`${name}.${one}`, share]) ?? [[name, parameter]];
    }),
  );
}
