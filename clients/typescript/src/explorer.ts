/** An explorer's session. */

import { InvalidInput } from "./errors.js";
import * as pb from "./generated/animat/v1/animat.js";
import { BaseSession } from "./sessions.js";
import { type Needs, type Sensors, type TickOptions, encodeTick } from "./ticks.js";

export interface Action {
  kind: "travel" | "probe" | "study" | "return" | "guess" | "act";
  /** The move to make, or the name of a forager's act. Null for a guess. */
  move: string | null;
  /** For a guess, what it takes this place to be, or "none". */
  guess: string | null;
}

export interface Route {
  state: "following" | "arrived" | "failed";
  leg: number;
  reason: string | null;
}

export interface Cue extends Pick<TickOptions, "reward"> {
  /** After a move: whether it succeeded. */
  feasible?: boolean;
  /** After a guess: the right name of the place, or "none". */
  label?: string;
  /** Text that is the same whenever it is in the same cell. With it, roaming seeks rewards. */
  place?: string;
  /** It was put somewhere else. */
  reset?: boolean;
}

const lastWord = (name: string) => name.slice(name.lastIndexOf("_") + 1).toLowerCase();

export class ExplorerSession extends BaseSession {
  /** How its latest route stands. */
  route: Route | null = null;
  #legs: pb.Leg[] = [];

  /** Tells it what came of its last action, and returns the next. */
  async step(sensors: Sensors = [], needs?: Needs, { reward, ...cue }: Cue = {}): Promise<Action> {
    const sent = this.tick({ ...encodeTick(sensors, needs, { reward }), cue: { ...cue, route: this.#legs } });
    const { action, report } = await sent.catch((error) => {
      if (error instanceof InvalidInput && error.message.startsWith("route")) [this.#legs, this.route] = [[], null];
      throw error;
    });
    const { kind, guess, route, leg, reason } = report!;
    this.#legs = [];
    this.route = route
      ? { state: lastWord(pb.RouteState[route]) as Route["state"], leg, reason: reason || null }
      : null;
    if (kind === pb.ActionKind.ACTION_KIND_GUESS) return { kind: "guess", move: null, guess };
    return { kind: lastWord(pb.ActionKind[kind]) as Action["kind"], move: action, guess: null };
  }

  /** Starts a route with the next step, which throws if a leg is unknown. [["right", "door"]] is right until a door. */
  follow(legs: [move: string, label: string][]): void {
    if (!legs.length) throw new InvalidInput("route: expected at least one leg");
    this.#legs = legs.map(([move, label]) => ({ move, label }));
    this.route = { state: "following", leg: 0, reason: null };
  }
}
