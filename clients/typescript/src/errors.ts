/** Every failure that the client throws is one of these. */
export class AnimatError extends Error {
  override name = this.constructor.name;
}

/** The call was wrong. Nothing changed, and a session is as usable as before. */
export class InvalidInput extends AnimatError {}

/** The animat does not exist, or the session was closed, expired or was cut off. */
export class NotFound extends AnimatError {}

/** The call disagrees with what the server has stored. Nothing changed. */
export class Conflict extends AnimatError {}

/** The animat's rows in the database cannot be loaded. */
export class Damaged extends AnimatError {}

/** The server wants a token, or this one does not allow the call. Nothing changed. */
export class AccessDenied extends AnimatError {}

/** No answer came within `retryFor`. The call may have taken effect; it is safe to make again, unchanged. */
export class ServerUnavailable extends AnimatError {}

/** Some rows of a batch were refused. The others were taken, and have their actions here. */
export class BatchError extends AnimatError {
  constructor(
    readonly errors: Map<number, AnimatError>,
    readonly actions: (string | null)[],
  ) {
    const [[row, first]] = errors;
    super(`${errors.size} of ${actions.length} rows were refused; row ${row}: ${first.message}`);
  }
}

/** Turns what encoding throws for a value of the wrong type into an error that names the field. */
export function expecting<Result>(field: string, encode: () => Result): Result {
  try {
    return encode();
  } catch (error) {
    throw error instanceof AnimatError ? error : new InvalidInput(`${field}: ${(error as Error).message}`);
  }
}
