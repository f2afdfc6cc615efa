"""Small worlds to learn in. Importing this package registers them with Gymnasium."""

import gymnasium

gymnasium.register("animat/Cat-v0", "animat_client.worlds.cat:CatWorld", max_episode_steps=100)
gymnasium.register("animat/Oasis-v0", "animat_client.worlds.oasis:Oasis", max_episode_steps=1000)
gymnasium.register("animat/TMaze-v0", "animat_client.worlds.tmaze:TMaze", max_episode_steps=20)
