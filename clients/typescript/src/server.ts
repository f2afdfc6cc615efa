/** A server, and the animats in one of its populations. */

import { Animat, type Seed, type Settings, encodeSeed } from "./animats.js";
import { type Body, encodeBody, withMoves } from "./body.js";
import type { ExplorerSession } from "./explorer.js";
import { load, save } from "./files.js";
import type * as pb from "./generated/animat/v1/animat.js";
import { Batch, type Session } from "./sessions.js";
import { type ConnectOptions, Transport } from "./transport.js";

/** Any other key is a setting of the learner, such as `discount: 0.9`. */
export type AnimatOptions = Body & { learner?: string; seed?: Seed } & Settings;

export class Server {
  constructor(private readonly transport: Transport) {}

  /** Creates the animat, or opens it if all that is stated agrees with what is stored. Without a body it only opens. */
  animat(name: string, options: AnimatOptions & { learner: "explorer" | "forager" }): Promise<Animat<ExplorerSession>>;
  animat(name: string, options?: AnimatOptions): Promise<Animat>;
  async animat(name: string, options: AnimatOptions = {}): Promise<Animat<Session | ExplorerSession>> {
    const { sensors, needs, actions, learner, seed, ...settings } = options;
    const stated = encodeBody(options);
    let body: pb.DeepPartial<pb.Body> | undefined = stated;
    if (settings.moves) body = withMoves(stated, settings.moves, settings.places as string[] | undefined);
    else if (!sensors && !needs && !actions) {
      const { animat } = await this.transport.call("getAnimat", { name });
      if (!Object.keys(options).length) return new Animat(this.transport, animat!);
      body = animat!.body;
    }
    const { animat } = await this.transport.call("createAnimat", {
      name,
      body,
      learner,
      seed: encodeSeed(seed),
      settings,
    });
    return new Animat(this.transport, animat!);
  }

  async #listed(): Promise<pb.Animat[]> {
    const found: pb.Animat[] = [];
    let pageToken = "";
    do {
      const page = await this.transport.call("listAnimats", { pageSize: 1000, pageToken });
      found.push(...page.animats);
      pageToken = page.nextPageToken;
    } while (pageToken);
    return found;
  }

  /** The population's animats, oldest first. */
  async animats(): Promise<{ name: string; learner: string; tick: number }[]> {
    return (await this.#listed()).map(({ name, learner, tick }) => ({ name, learner, tick: Number(tick) }));
  }

  /** Deletes the animat of this name, if there is one. This works if its rows are damaged. */
  async delete(name: string): Promise<void> {
    const animat = (await this.#listed()).find((each) => each.name === name);
    if (animat) await this.transport.call("deleteAnimat", { animatId: animat.id });
  }

  batch(sessions: Iterable<Session> = []): Batch {
    return new Batch(this.transport, sessions);
  }

  /** Writes the whole population, as it is at one instant, to one file: a saved game. */
  async export(path: string): Promise<void> {
    await save(path, await this.transport.download(0n));
  }

  /** Adds an export's animats, all or none, and returns their names. `name` renames a file's one animat. */
  async importAnimats(path: string, name?: string): Promise<string[]> {
    return this.transport.upload(await load(path), { name });
  }

  /** Makes the population exactly that of the export. Every animat that it has now is deleted. */
  async restore(path: string): Promise<string[]> {
    return this.transport.upload(await load(path), { restore: true });
  }

  /** Until then, the connection keeps the process alive. */
  close(): void {
    this.transport.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

/** Connects on first use. */
export function connect(address = "127.0.0.1:7420", options: ConnectOptions = {}): Server {
  return new Server(new Transport(address, options));
}
