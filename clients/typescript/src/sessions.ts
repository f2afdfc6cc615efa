/** Sessions, and how their ticks are sent so that each counts once. */

import { AnimatError, BatchError, Conflict, Damaged, InvalidInput, NotFound, ServerUnavailable } from "./errors.js";
import { type Explanation, decodeExplanation } from "./explanations.js";
import * as pb from "./generated/animat/v1/animat.js";
import { type Ending, type Needs, type Sensors, type Tick, type TickOptions, encodeTick } from "./ticks.js";
import type { Transport } from "./transport.js";

const ERRORS: Partial<Record<pb.ErrorCode, typeof AnimatError>> = {
  [pb.ErrorCode.ERROR_CODE_INVALID]: InvalidInput,
  [pb.ErrorCode.ERROR_CODE_NO_SESSION]: NotFound,
  [pb.ErrorCode.ERROR_CODE_SEQUENCE]: Conflict,
  [pb.ErrorCode.ERROR_CODE_DAMAGED]: Damaged,
};
const MOST_RESTORES = 5; // in one tick: the server may be lost again while sessions are being restored

export type Opening = pb.DeepPartial<pb.OpenSessionRequest> & { animatId: bigint; sessionId: bigint };

/** What the client must remember of a session. */
export class Thread {
  sequence: bigint;
  state: Uint8Array;
  closed = false;
  busy = false;

  constructor(
    readonly transport: Transport,
    readonly opening: Opening,
    opened: pb.OpenSessionResponse,
  ) {
    this.sequence = opened.sequence;
    this.state = opened.state;
  }

  /** Opens again an evaluation session that a restarted server does not know. False, or why, if that cannot be. */
  async restore(): Promise<boolean | NotFound> {
    if (!this.opening.evaluate || this.closed) return false;
    try {
      await this.transport.call("openSession", { ...this.opening, restore: this.state });
      return true;
    } catch (error) {
      if (error instanceof NotFound || error instanceof Conflict) return new NotFound(error.message);
      throw error;
    }
  }
}

async function exchange(threads: Thread[], ticks: Tick[]): Promise<(pb.Reply | AnimatError)[]> {
  if (threads.some((thread) => thread.busy)) throw new InvalidInput("session: await each tick before sending its next");
  const addressed = threads.map(({ opening, sequence, closed }, row) => ({
    ...ticks[row],
    sessionId: closed ? 0n : opening.sessionId,
    sequence: sequence + 1n,
  }));
  for (const thread of threads) thread.busy = true;
  try {
    for (let attempt = 0; attempt < MOST_RESTORES; attempt++) {
      const replies = await threads[0].transport.step(addressed);
      const lost = replies.map((reply) => reply.error?.code === pb.ErrorCode.ERROR_CODE_NO_SESSION);
      const restored = await Promise.all(threads.map((thread, row) => lost[row] && thread.restore()));
      // Sending all again is harmless: rows that were taken get their stored replies.
      if (restored.includes(true)) continue;
      return replies.map((reply, row) => {
        if (restored[row] instanceof NotFound) return restored[row];
        if (reply.error) return new (ERRORS[reply.error.code] ?? AnimatError)(reply.error.message);
        threads[row].sequence++;
        threads[row].state = reply.state;
        return reply;
      });
    }
    throw new ServerUnavailable("the server keeps losing this evaluation session");
  } finally {
    for (const thread of threads) thread.busy = false;
  }
}

export abstract class BaseSession {
  /** The action that a resumed episode was last given, or null. */
  readonly lastAction: string | null;

  constructor(
    readonly thread: Thread,
    private readonly actions: string[],
    lastAction: string,
  ) {
    this.lastAction = lastAction || null;
  }

  /** How many ticks it has had. */
  get sequence(): number {
    return Number(this.thread.sequence);
  }

  protected async tick(tick: Tick): Promise<pb.Reply> {
    const [reply] = await exchange([this.thread], [tick]);
    if (reply instanceof AnimatError) throw reply;
    return reply;
  }

  /** Sends an episode's final observation. Without `terminated` it was only cut short, and its value is bootstrapped. */
  async end(sensors: Sensors, needs?: Needs, options: TickOptions & { terminated?: boolean } = {}): Promise<void> {
    await this.tick(encodeTick(sensors, needs, { ...options, truncated: true }));
  }

  /** Why its last action was chosen. Changes nothing. */
  async explain(): Promise<Explanation> {
    const { animatId, sessionId } = this.thread.opening;
    const restored = await this.thread.restore();
    if (restored instanceof NotFound) throw restored;
    return decodeExplanation(await this.thread.transport.call("explain", { animatId, sessionId }), this.actions);
  }

  /** Ends the session and brings the animat's SQL tables up to date. A named one can be resumed. */
  async close(): Promise<void> {
    const { closed, transport, opening } = this.thread;
    this.thread.closed = true;
    if (!closed && !transport.closed) await transport.call("closeSession", { sessionId: opening.sessionId });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

/** One use of an animat. Get one from `Animat.session`. */
export class Session extends BaseSession {
  /** Sends an observation and returns the name of the action to take. */
  async step(sensors: Sensors, needs?: Needs, options: TickOptions = {}): Promise<string> {
    return (await this.tick(encodeTick(sensors, needs, options))).action;
  }
}

export type Row = { sensors: Sensors; needs?: Needs } & TickOptions & Ending;

/** Sessions that tick in one message. Get one from `Server.batch`. Row i belongs to `sessions[i]`. */
export class Batch {
  readonly #sessions = new Set<Session>();

  constructor(
    private readonly transport: Transport,
    sessions: Iterable<Session>,
  ) {
    for (const session of sessions) this.add(session);
  }

  get sessions(): Session[] {
    return [...this.#sessions];
  }

  add(session: Session): void {
    if (!(session instanceof Session) || session.thread.transport !== this.transport || this.#sessions.has(session)) {
      throw new InvalidInput("batch: expected a session of this connection that is not yet in it");
    }
    this.#sessions.add(session);
  }

  /** Later rows move up. The session stays open. */
  remove(session: Session): void {
    if (!this.#sessions.delete(session)) throw new InvalidInput("batch: expected a session that is in it");
  }

  /** Returns each row's action, or null where an episode ended. Throws BatchError if some rows are refused. */
  async step(rows: Row[]): Promise<(string | null)[]> {
    if (rows.length !== this.#sessions.size)
      throw new InvalidInput(`batch: expected ${this.#sessions.size} rows, got ${rows.length}`);
    const ticks = rows.map((row) => encodeTick(row.sensors, row.needs, row));
    const replies = rows.length
      ? await exchange(
          this.sessions.map(({ thread }) => thread),
          ticks,
        )
      : [];
    const actions = replies.map((reply) => (reply instanceof AnimatError ? null : reply.action || null));
    const errors = new Map(
      replies.flatMap((reply, row) => (reply instanceof AnimatError ? [[row, reply] as const] : [])),
    );
    if (errors.size) throw new BatchError(errors, actions);
    return actions;
  }
}
