export type { Animat, SessionOptions, Settings } from "./animats.js";
export { type Body, Category, Flag, Need, Number } from "./body.js";
export {
  AccessDenied,
  AnimatError,
  BatchError,
  Conflict,
  Damaged,
  InvalidInput,
  NotFound,
  ServerUnavailable,
} from "./errors.js";
export type { Evidence, Explanation } from "./explanations.js";
export type { Action, Cue, ExplorerSession, Route } from "./explorer.js";
export { type AnimatOptions, type Server, connect } from "./server.js";
export type { Batch, Row, Session } from "./sessions.js";
export type { Needs, Sensors, TickOptions } from "./ticks.js";
export type { ConnectOptions } from "./transport.js";
