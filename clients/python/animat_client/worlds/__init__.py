"""Small worlds to learn in. Importing this package registers them with Gymnasium."""

import gymnasium

gymnasium.register("animat/Cat-v0", "animat_client.worlds.cat:CatWorld", max_episode_steps=100)
