/** What a tick says. */

import { InvalidInput } from "./errors.js";
import type * as pb from "./generated/animat/v1/animat.js";

/** The names of the flags that are on, or each sensor's value, with null for absent. */
export type Sensors = readonly string[] | ReadonlySet<string> | Record<string, boolean | number | string | null>;

/** Each need's level in [0, 1]. The reward is its change, unless one is stated. */
export type Needs = Record<string, number> | null;

export interface TickOptions {
  /** For the previous action: a number, or one per need. */
  reward?: number | Record<string, number>;
  /** The actions permitted now. */
  allowed?: Iterable<string>;
  /** The action that was really taken after the previous tick, if it was not the animat's own. */
  taken?: string;
}

export interface Ending {
  terminated?: boolean;
  truncated?: boolean;
}

export type Tick = pb.DeepPartial<pb.Tick>;

function numbers(field: string, values: Needs | undefined): Map<string, number> {
  const entries = Object.entries(values ?? {});
  for (const [name, value] of entries) {
    if (typeof value !== "number")
      throw new InvalidInput(`${field} '${name}': expected a number, got ${JSON.stringify(value)}`);
  }
  return new Map(entries);
}

export function encodeTick(sensors: Sensors, needs: Needs | undefined, options: TickOptions & Ending): Tick {
  const { reward, allowed, taken, terminated, truncated } = options;
  if (sensors === null || typeof sensors !== "object" || sensors instanceof Map) {
    throw new InvalidInput("sensors: expected the names of flags, or an object of values");
  }
  if (reward != null && typeof reward !== "number" && typeof reward !== "object") {
    throw new InvalidInput(`reward: expected a number, got ${JSON.stringify(reward)}`);
  }
  return {
    ...(Symbol.iterator in sensors ? { flags: [...(sensors as Iterable<string>)] } : { sensors }),
    ...(typeof reward === "number" ? { reward } : { rewards: numbers("reward for", reward) }),
    needs: numbers("need", needs),
    allowed: allowed && { actions: [...allowed] },
    taken,
    terminated,
    truncated,
  };
}
