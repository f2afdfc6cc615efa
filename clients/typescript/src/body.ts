/** Declaring an animat's sensors and needs. */

import { InvalidInput } from "./errors.js";
import type * as pb from "./generated/animat/v1/animat.js";

export type Kind = Omit<pb.DeepPartial<pb.Sensor>, "name">;

export interface Body {
  /** A list of names declares flags. */
  sensors?: readonly string[] | Record<string, Kind>;
  needs?: readonly string[] | Record<string, { best: number }>;
  actions?: readonly string[];
}

/** A sensor that is on or off. */
export const Flag = (): Kind => ({});

/** A sensor that takes one of these values. They are compared as text, so 3 and "3" are the same. */
export const Category = (values: readonly (string | number)[]): Kind => ({ category: { values: values.map(String) } });

/** A sensor that takes a number. `cuts` is a list of cut points, or how many to spread evenly; by default 15. */
const NumberKind = (low: number, high: number, cuts?: number | number[]): Kind => ({
  number:
    Array.isArray(cuts) && cuts.length ? { low, high, cuts } : { low, high, cutCount: Array.isArray(cuts) ? 0 : cuts },
});
export { NumberKind as Number };

/** A level in [0, 1] that the animat tries to keep at `best`. */
export const Need = (best = 1) => ({ best });

function named<Details>(field: string, parts: readonly string[] | Record<string, Details> = []) {
  if (typeof parts !== "object")
    throw new InvalidInput(`${field}: expected a list of names, or an object, got ${JSON.stringify(parts)}`);
  return Array.isArray(parts)
    ? parts.map((name) => ({ name }))
    : Object.entries(parts).map(([name, details]) => ({ ...details, name }));
}

export function encodeBody({ sensors, needs, actions }: Body) {
  return {
    sensors: named("sensors", sensors),
    needs: named("needs", needs),
    actions: named("actions", actions).map(({ name }) => name),
  };
}

/** An explorer's actions are its moves, the guess and then any others. A forager has a flag for each of its places. */
export function withMoves(body: ReturnType<typeof encodeBody>, moves: object, places: readonly string[] = []) {
  const missing = places.filter((place) => !body.sensors.some(({ name }) => name === place));
  return {
    ...body,
    sensors: [...body.sensors, ...named("places", missing)],
    actions: [...new Set([...Object.keys(moves), "guess", ...body.actions])],
  };
}
