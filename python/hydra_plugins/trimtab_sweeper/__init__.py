"""The sweeper `hydra/sweeper=trimtab`. Hydra loads `plugin` in every program, and the other modules never."""
