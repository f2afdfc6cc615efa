// Runs proto/scenarios.json against a real server. ANIMAT names the command, if it is not on the PATH.

import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import * as client from "../src/index.js";

const folder = mkdtempSync(join(tmpdir(), "animat-"));
let serving: ChildProcess;
let restarted: Promise<unknown> = Promise.resolve();

async function start(listen: string): Promise<string> {
  const options = ["serve", "--db", join(folder, "animat.db"), "--listen", listen];
  serving = spawn(process.env.ANIMAT ?? "animat", options, { stdio: ["ignore", "pipe", "ignore"] });
  return String(await once(serving.stdout!, "data"))
    .replace("listening on", "")
    .trim();
}

const address = await start("127.0.0.1:0");
after(async () => {
  await restarted;
  serving.kill("SIGKILL");
  rmSync(folder, { recursive: true });
});

function restart(): Promise<string> {
  serving.kill("SIGKILL");
  return once(serving, "exit").then(() => start(address));
}

const camel = (name: string) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

function revive(_key: string, value: any): unknown {
  if (value?.make) return (client as any)[value.make](...value.args);
  return value === "FILE" ? join(folder, "export") : value;
}

function assertHas(actual: any, expected: any): void {
  if (expected === null || typeof expected !== "object") return assert.equal(actual, expected);
  if (Array.isArray(expected)) assert.equal(actual.length, expected.length);
  for (const key in expected) assertHas(actual[camel(key)], expected[key]);
}

async function play(steps: any[], things: Record<string, any>): Promise<void> {
  for (const step of steps) {
    if (step.repeat) {
      for (let count = 0; count < step.repeat; count++) await play(step.steps, things);
    } else if ("kill_server_after" in step) {
      await restarted;
      restarted = step.kill_server_after ? sleep(1000 * step.kill_server_after).then(restart) : restart();
    } else {
      const [thing, args] = [things[step.on], [...(step.args ?? []), ...(step.options ? [step.options] : [])]];
      const outcome = step.get ? thing[camel(step.get)] : thing[camel(step.call)](...args);
      if (step.fails) await assert.rejects(outcome, { name: step.fails, message: new RegExp(step.naming) });
      else things[step.as] = await outcome;
      if ("returns" in step) assertHas(await outcome, step.returns);
    }
  }
}

const scenarios = JSON.parse(
  readFileSync(new URL("../../../../proto/scenarios.json", import.meta.url), "utf8"),
  revive,
);
for (const [number, { name, steps }] of scenarios.entries()) {
  test(name, async () => {
    using server = client.connect(address, { population: `p${number}`, retryFor: 120 });
    await play(steps, { server });
  });
}

test("a batch takes its good rows and explains the others", async () => {
  using server = client.connect(address);
  const tom = await server.animat("tom", { sensors: ["fish"], actions: ["move", "eat"] });
  const batch = server.batch(await Promise.all([tom.session(), tom.session(), tom.session()]));
  const rows = [{ sensors: ["fish"], allowed: ["eat"] }, { sensors: ["wolf"] }, { sensors: [], truncated: true }];
  await assert.rejects(batch.step(rows), {
    name: "BatchError",
    message: /row 1: .*wolf/,
    actions: ["eat", null, null],
  });
  assertHas(batch.sessions, [{ sequence: 1 }, { sequence: 0 }, { sequence: 1 }]);
});

test("a tick that overtakes another, and a value of the wrong type, are refused", async () => {
  using server = client.connect(address);
  const life = await (await server.animat("hasty", { needs: ["energy"], actions: ["a"] })).session();
  const first = life.step([]);
  await assert.rejects(life.step([]), /await each tick/);
  assert.equal(await first, "a");
  await assert.rejects(life.step([], { energy: null as any }), /need 'energy': expected a number/);
});

test("it gives up when no server comes", async () => {
  await restarted;
  restarted = restart();
  using server = client.connect(address, { retryFor: 0 });
  await assert.rejects(server.animats(), client.ServerUnavailable);
});
