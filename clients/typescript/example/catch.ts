// A basket must catch falling apples and dodge falling stones. Usage: npm run example -- [HOST:PORT]

import * as animat from "../src/index.js";

const WIDTH = 5;
const STEPS: Record<string, number> = { left: -1, stay: 0, right: 1 };
const somewhere = () => Math.floor(Math.random() * WIDTH);

async function drop(life: animat.Session): Promise<boolean> {
  const [column, thing] = [somewhere(), Math.random() < 0.5 ? "apple" : "stone"];
  let basket = somewhere();
  const seen = (height: number) => ({ thing, height, offset: column - basket });
  for (let height = WIDTH; height > 0; height--) {
    const action = await life.step(seen(height), null, { reward: 0 });
    basket = Math.max(0, Math.min(WIDTH - 1, basket + STEPS[action]));
  }
  const won = (basket === column) === (thing === "apple");
  await life.end(seen(0), null, { reward: won ? 1 : -1, terminated: true });
  return won;
}

using server = animat.connect(process.argv[2]);
const player = await server.animat("basket", {
  sensors: {
    thing: animat.Category(["apple", "stone"]),
    height: animat.Number(0, WIDTH, [1.5, 2.5]),
    offset: animat.Number(-WIDTH, WIDTH, [-1.5, -0.5, 0.5, 1.5]),
  },
  actions: Object.keys(STEPS),
  seed: 1,
  discount: 0.9,
});
await using life = await player.session();
for (let round = 1; round <= 4; round++) {
  let won = 0;
  for (let count = 0; count < 100; count++) won += Number(await drop(life));
  console.log(`Round ${round}: won ${won} of 100`);
}
const why = await player.explain({ thing: "apple", height: 1, offset: 1 });
console.log(`With an apple about to land on its right, it goes ${why.action}, since: ${why.concepts[0].text}`);
