/** Export files. */

import { readFile, rename, rm, writeFile } from "node:fs/promises";

import { InvalidInput } from "./errors.js";
import { randomId } from "./transport.js";

function refuse(error: Error): never {
  throw new InvalidInput(error.message);
}

export const load = (path: string): Promise<Buffer> => readFile(path).catch(refuse);

/** The file takes the place of an older one only when it is whole and on disk. */
export async function save(path: string, data: Buffer): Promise<void> {
  const draft = `${path}.${randomId()}.part`;
  await writeFile(draft, data, { flush: true })
    .then(() => rename(draft, path))
    .catch(refuse)
    .finally(() => rm(draft, { force: true }));
}
