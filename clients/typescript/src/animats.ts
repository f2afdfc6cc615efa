/** A handle on one animat. */

import { type Body, encodeBody } from "./body.js";
import { InvalidInput, NotFound, expecting } from "./errors.js";
import { type Explanation, decodeExplanation } from "./explanations.js";
import { ExplorerSession } from "./explorer.js";
import { save } from "./files.js";
import type * as pb from "./generated/animat/v1/animat.js";
import { Session, Thread } from "./sessions.js";
import { type Needs, type Sensors, encodeTick } from "./ticks.js";
import { type Transport, randomId } from "./transport.js";

export type Seed = number | bigint;
export type Settings = Record<string, unknown>;

export interface SessionOptions {
  /** Continue the named session's episode. */
  resume?: boolean;
  /** If false, evaluate: do not explore, and change nothing about the animat. */
  learn?: boolean;
  /** For an evaluation session's own random state, which breaks ties. */
  seed?: Seed;
}

export const encodeSeed = (seed?: Seed) => (seed === undefined ? undefined : expecting("seed", () => BigInt(seed)));

/** Get one from `Server.animat`. */
export class Animat<Life extends Session | ExplorerSession = Session> {
  readonly id: bigint;
  readonly name: string;
  readonly learner: string;
  readonly seed: bigint;

  constructor(
    private readonly transport: Transport,
    private stored: pb.Animat,
  ) {
    ({ id: this.id, name: this.name, learner: this.learner, seed: this.seed } = stored);
  }

  /** As stored, with cut points filled in. */
  get sensors(): pb.Sensor[] {
    return this.stored.body!.sensors;
  }

  get needs(): pb.Need[] {
    return this.stored.body!.needs;
  }

  get actions(): string[] {
    return this.stored.body!.actions;
  }

  /** How many ticks it has learned from, as the server says now. */
  get tick(): Promise<number> {
    return this.#fetch().then(({ tick }) => Number(tick));
  }

  /** Every setting of its learner, as the server says now. */
  get settings(): Promise<Settings> {
    return this.#fetch().then(({ settings }) => settings ?? {});
  }

  async #fetch(): Promise<pb.Animat> {
    const { animat } = await this.transport.call("getAnimat", { name: this.name });
    if (animat!.id !== this.id) throw new NotFound(`animat '${this.name}' was deleted; another has its name now`);
    return (this.stored = animat!);
  }

  /** Opening a name again cuts off its earlier holder, and starts a new episode. */
  async session(name?: string | null, { resume, learn = true, seed }: SessionOptions = {}): Promise<Life> {
    if (name != null && (typeof name !== "string" || !name))
      throw new InvalidInput("session: expected a name or null, and then the options");
    const opening = {
      animatId: this.id,
      sessionId: randomId(),
      name: name ?? "",
      resume,
      evaluate: !learn,
      seed: encodeSeed(seed),
    };
    const opened = await this.transport.call("openSession", opening);
    if (opened.bodySize !== this.sensors.length + this.actions.length) await this.#fetch();
    const Kind = this.stored.settings?.moves ? ExplorerSession : Session;
    return new Kind(new Thread(this.transport, opening, opened), this.actions, opened.action) as Life;
  }

  async #update(changes: pb.DeepPartial<pb.UpdateAnimatRequest>): Promise<void> {
    this.stored = (
      await this.transport.call("updateAnimat", { ...changes, animatId: this.id, requestId: randomId() })
    ).animat!;
  }

  /** Changes settings, and keeps all that it has learned. */
  set(settings: Settings): Promise<void> {
    return this.#update({ settings });
  }

  /** Adds sensors and actions, and keeps all that it has learned. Its sessions end. */
  async add(additions: Omit<Body, "needs">): Promise<void> {
    await this.#update({ additions: encodeBody(additions) });
  }

  /** A copy under a new name. Without a seed, it goes on exactly as this one would. */
  async fork(name: string, { seed }: { seed?: Seed } = {}): Promise<Animat<Life>> {
    const { animat } = await this.transport.call("forkAnimat", {
      animatId: this.id,
      name,
      seed: encodeSeed(seed),
      requestId: randomId(),
    });
    return new Animat(this.transport, animat!);
  }

  /** Writes all that it knows to one file, for `Server.importAnimats`. */
  async export(path: string): Promise<void> {
    await save(path, await this.transport.download(this.id));
  }

  /** What it would do at this observation, and why; or why the named session did what it last did. */
  async explain(
    sensors: Sensors | null,
    needs?: Needs,
    options: { allowed?: Iterable<string>; session?: string } = {},
  ): Promise<Explanation> {
    const subject = sensors ? { tick: encodeTick(sensors, needs, options) } : { sessionName: options.session };
    const response = await this.transport.call("explain", { animatId: this.id, ...subject });
    if (response.utility.length !== this.actions.length) await this.#fetch();
    return decodeExplanation(response, this.actions);
  }

  /** The steps that it remembers, oldest first. */
  async history(): Promise<(Omit<pb.Step, "rewards"> & { rewards: Record<string, number> })[]> {
    const steps: pb.Step[] = [];
    for (let more = true; more;) {
      const page = await this.transport.call("listSteps", { animatId: this.id, offset: BigInt(steps.length) });
      steps.push(...page.steps);
      more = page.steps.length > 0;
    }
    const byNeed = (rewards: number[]) =>
      Object.fromEntries(rewards.map((reward, need) => [this.needs[need]?.name ?? "reward", reward]));
    return steps.map((step) => ({ ...step, rewards: byNeed(step.rewards) }));
  }

  /** Stores an evaluation's returns for the SQL view `evaluation_scores`, at its present age. */
  async recordScore(returns: number[]): Promise<void> {
    await this.transport.call("recordScore", { animatId: this.id, tick: (await this.#fetch()).tick, returns });
  }

  /** Brings its SQL tables up to date, and returns the tick that they reflect. */
  async sync(): Promise<number> {
    return Number((await this.transport.call("syncAnimat", { animatId: this.id })).tick);
  }

  /** Deletes it for good, with its sessions and all that it has learned. */
  async delete(): Promise<void> {
    await this.transport.call("deleteAnimat", { animatId: this.id });
  }
}
