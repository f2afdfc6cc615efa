/** The connection. Every request is safe to resend, so each is resent until the server answers. */

import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { Readable, type Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import * as grpc from "@grpc/grpc-js";

import {
  AccessDenied,
  AnimatError,
  Conflict,
  Damaged,
  InvalidInput,
  NotFound,
  ServerUnavailable,
  expecting,
} from "./errors.js";
import * as pb from "./generated/animat/v1/animat.js";

export interface ConnectOptions {
  population?: string;
  token?: string;
  /** For how many seconds a call waits and resends while the server is away. By default 30. */
  retryFor?: number;
  /** True, false, or the file of a certificate to trust. By default it is on unless the address is loopback. */
  tls?: boolean | string;
}

type Methods = typeof pb.AnimatServiceService;
type Request<Name extends keyof Methods> = ReturnType<Methods[Name]["requestDeserialize"]>;
type Response<Name extends keyof Methods> = ReturnType<Methods[Name]["responseDeserialize"]>;
type Stream = { call: grpc.ClientDuplexStream<Buffer, pb.StepResponse>; responses: AsyncIterator<pb.StepResponse> };

const CALL_DEADLINE_MS = 600_000; // a first call may wait for the learner to compile
const PIECE_BYTES = 1 << 20;
const LOOPBACK = /^(localhost|0\.0\.0\.0|127\.[0-9.]+|\[::1\]):\d+$/i;
const OPTIONS: grpc.ChannelOptions = {
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 500,
  "grpc.keepalive_time_ms": 2000,
  "grpc.keepalive_timeout_ms": 4000,
  "grpc.use_local_subchannel_pool": 1,
  "grpc.enable_retries": 0,
  "grpc.max_receive_message_length": -1,
};
const FINAL: Partial<Record<grpc.status, typeof AnimatError>> = {
  [grpc.status.INVALID_ARGUMENT]: InvalidInput,
  [grpc.status.RESOURCE_EXHAUSTED]: InvalidInput,
  [grpc.status.NOT_FOUND]: NotFound,
  [grpc.status.FAILED_PRECONDITION]: Conflict,
  [grpc.status.DATA_LOSS]: Damaged,
  [grpc.status.UNAUTHENTICATED]: AccessDenied,
  [grpc.status.PERMISSION_DENIED]: AccessDenied,
};
const PASSING = [grpc.status.UNAVAILABLE, grpc.status.CANCELLED, grpc.status.UNKNOWN];

export function randomId(): bigint {
  return (randomBytes(8).readBigUInt64LE() >> 2n) + 1n;
}

const asIs = (bytes: Buffer) => bytes;

function encode<Name extends keyof Methods>(name: Name, fields: pb.DeepPartial<Request<Name>>): Buffer {
  const message = (pb as any)[`${name[0].toUpperCase()}${name.slice(1)}Request`];
  return expecting(name, () => Buffer.from(message.encode(message.fromPartial(fields)).finish()));
}

export class Transport {
  readonly #client: grpc.Client;
  readonly #headers = new grpc.Metadata();
  readonly #retryFor: number;
  readonly #idle: Stream[] = []; // each waiting call has a stream of its own
  closed = false;

  constructor(
    readonly address: string,
    { population = "default", token, retryFor = 30, tls = !LOOPBACK.test(address) }: ConnectOptions,
  ) {
    if (!/^[^\s/]+:\d{1,5}$/.test(address))
      throw new InvalidInput(`address: expected HOST:PORT, got ${JSON.stringify(address)}`);
    if (token !== undefined && !/^[!-~]+$/.test(token))
      throw new InvalidInput("token: expected printable ASCII without spaces");
    expecting("population", () => this.#headers.set("animat-population", population));
    if (token) this.#headers.set("authorization", `Bearer ${token}`);
    const trusted = typeof tls === "string" ? expecting("tls", () => readFileSync(tls)) : null;
    const credentials = tls ? grpc.credentials.createSsl(trusted) : grpc.credentials.createInsecure();
    this.#client = new grpc.Client(address, credentials, {
      ...OPTIONS,
      "grpc.enable_http_proxy": Number(!LOOPBACK.test(address)),
    });
    this.#retryFor = retryFor;
  }

  async #persist<Result>(attempt: () => Promise<Result>): Promise<Result> {
    for (let pause = 10, giveUpAt; ; pause = Math.min(2 * pause, 200)) {
      if (this.closed) throw new AnimatError("the connection is closed");
      try {
        return await attempt();
      } catch (error) {
        const { code = grpc.status.UNKNOWN, details = String(error) } = error as Partial<grpc.ServiceError>;
        const cut = code === grpc.status.INTERNAL && details.includes("RST_STREAM");
        if (!PASSING.includes(code) && !cut) throw new (FINAL[code] ?? AnimatError)(details);
        giveUpAt ??= performance.now() + 1000 * this.#retryFor;
        if (performance.now() >= giveUpAt) {
          throw new ServerUnavailable(
            `no answer from ${this.address}; is \`animat serve\` running there? (${details})`,
          );
        }
        await sleep(pause);
      }
    }
  }

  #options(): [grpc.Metadata, grpc.CallOptions] {
    return [this.#headers, { deadline: Date.now() + CALL_DEADLINE_MS }];
  }

  async call<Name extends keyof Methods>(name: Name, fields: pb.DeepPartial<Request<Name>>): Promise<Response<Name>> {
    const { path, responseDeserialize } = pb.AnimatServiceService[name];
    const request = encode(name, fields);
    return this.#persist(
      () =>
        new Promise((resolve, reject) =>
          this.#client.makeUnaryRequest<Buffer, any>(
            path,
            asIs,
            responseDeserialize,
            request,
            ...this.#options(),
            (error, response) => (error ? reject(error) : resolve(response)),
          ),
        ),
    );
  }

  async step(ticks: pb.DeepPartial<pb.Tick>[]): Promise<pb.Reply[]> {
    const request = encode("streamSteps", { ticks });
    return this.#persist(async () => {
      const stream = this.#idle.pop() ?? this.#openStream();
      stream.call.write(request);
      const { value, done } = await stream.responses.next();
      if (done) throw new Error("the stream ended");
      this.#idle.push(stream);
      return value.replies;
    });
  }

  #openStream(): Stream {
    const { path, responseDeserialize } = pb.AnimatServiceService.streamSteps;
    const call = this.#client.makeBidiStreamRequest(path, asIs, responseDeserialize, this.#headers);
    call.on("error", () => {}); // one that breaks while idle fails its next read, and must not end the process
    return { call, responses: call[Symbol.asyncIterator]() };
  }

  download(animatId: bigint): Promise<Buffer> {
    const { path, responseDeserialize } = pb.AnimatServiceService.exportAnimats;
    const request = encode("exportAnimats", { animatId });
    return this.#persist(async () => {
      const pieces = await this.#client
        .makeServerStreamRequest(path, asIs, responseDeserialize, request, ...this.#options())
        .toArray();
      return Buffer.concat(pieces.map((piece) => piece.data));
    });
  }

  async upload(file: Buffer, fields: pb.DeepPartial<pb.ImportAnimatsRequest>): Promise<string[]> {
    const { path, responseDeserialize } = pb.AnimatServiceService.importAnimats;
    const pieces = [encode("importAnimats", { ...fields, requestId: randomId() })];
    for (let start = 0; start < file.length; start += PIECE_BYTES) {
      pieces.push(encode("importAnimats", { data: file.subarray(start, start + PIECE_BYTES) }));
    }
    return this.#persist(
      () =>
        new Promise((resolve, reject) =>
          Readable.from(pieces).pipe<Writable>(
            this.#client.makeClientStreamRequest(
              path,
              asIs,
              responseDeserialize,
              ...this.#options(),
              (error, response) => (error ? reject(error) : resolve(response!.names)),
            ),
          ),
        ),
    );
  }

  close(): void {
    this.closed = true;
    for (const stream of this.#idle.splice(0)) stream.call.cancel();
    this.#client.close();
  }
}
