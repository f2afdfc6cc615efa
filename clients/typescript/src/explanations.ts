/** Why an action was chosen. */

import * as pb from "./generated/animat/v1/animat.js";

export interface Evidence {
  q: number;
  visits: number;
  positive: number;
  negative: number;
}

export interface Explanation {
  action: string;
  motive: "best" | "exploration" | "tie";
  explored: boolean;
  decidingNeed: string;
  /** The top-active ones, with their values by need and then by action. */
  concepts: { text: string; weight: number; values: Record<string, Record<string, Evidence>> }[];
  needs: Record<string, { level: number; q: Record<string, number>; goodness: Record<string, number> }>;
  utility: Record<string, number>;
  /** How far each action's utility may be below the best for it still to be drawn. */
  margin: Record<string, number>;
}

export function decodeExplanation(response: pb.ExplainResponse, actions: string[]): Explanation {
  const byAction = <Value>(value: (place: number) => Value) =>
    Object.fromEntries(actions.map((action, place) => [action, value(place)]));
  const byNeed = <Value>(value: (need: pb.NeedAppraisal, place: number) => Value) =>
    Object.fromEntries(response.needs.map((need, place) => [need.name, value(need, place)]));
  const evidence = ({ q, visits, positive, negative }: pb.DecidingConcept, cell: number) => ({
    q: q[cell],
    visits: Number(visits[cell]),
    positive: Number(positive[cell]),
    negative: Number(negative[cell]),
  });
  const motive = pb.Motive[response.motive].replace("MOTIVE_", "").toLowerCase() as Explanation["motive"];
  return {
    action: response.action,
    motive,
    explored: motive === "exploration",
    decidingNeed: response.decidingNeed,
    concepts: response.concepts.map((concept) => ({
      text: concept.text,
      weight: concept.weight,
      values: byNeed((_, need) => byAction((action) => evidence(concept, need * actions.length + action))),
    })),
    needs: byNeed(({ level, q, goodness }) => ({
      level,
      q: byAction((place) => q[place]),
      goodness: byAction((place) => goodness[place]),
    })),
    utility: byAction((place) => response.utility[place]),
    margin: byAction((place) => response.margin[place]),
  };
}
