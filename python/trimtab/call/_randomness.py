"""Gives each fork the random states of a fresh process: the same where the import set a seed, and new elsewhere."""

from __future__ import annotations

import random
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LARGEST_CHOSEN_SEED = 2**32  # torch does not say where its seed came from; those that it draws have 64 bits


class RandomStates:
    """Watches from its making until `stop_watching`."""

    def __init__(self) -> None:
        self._is_seeded = False  # the `random` module's own generator, which Python seeds anew at every fork
        self._seeded_state: tuple[Any, ...] | None = None
        self._unseeded: dict[int, random.Random] = {}
        self._entropies: set[int] = set()  # what numpy's generators may have taken from the system
        self._bit_generators: list[Any] = []
        self._torch: Any = None
        self._originals = random.seed, random.Random.seed, random.Random.setstate, vars(random)["_urandom"]
        self.watch()

    def watch(self) -> None:
        seed_module, seed_instance, set_state, urandom = self._originals

        def watched_seed(a: Any = None, version: int = 2) -> None:
            self._is_seeded = a is not None
            seed_module(a, version)

        def watched_instance_seed(instance: random.Random, a: Any = None, version: int = 2) -> None:
            if a is None:
                self._unseeded[id(instance)] = instance
            else:
                self._unseeded.pop(id(instance), None)
            seed_instance(instance, a, version)

        def watched_set_state(instance: random.Random, state: Any) -> None:
            self._unseeded.pop(id(instance), None)
            set_state(instance, state)

        def watched_urandom(count: int) -> bytes:
            drawn: bytes = urandom(count)
            self._entropies.add(int.from_bytes(drawn, "big"))
            return drawn

        self._install(watched_seed, watched_instance_seed, watched_set_state, watched_urandom)

    def stop_watching(self) -> None:
        self._install(*self._originals)
        if self._is_seeded and self._seeded_state is None:
            self._seeded_state = random.getstate()

    def find_generators(self, objects: list[Any]) -> None:
        if module := sys.modules.get("numpy.random"):
            kinds = set(module.BitGenerator.__subclasses__())
            self._bit_generators = [each for each in objects if type(each) in kinds and self._took_entropy(each)]
        torch = sys.modules.get("torch")
        if hasattr(torch, "default_generator") and torch and torch.initial_seed() >= _LARGEST_CHOSEN_SEED:
            self._torch = torch.default_generator

    def draw_anew(self) -> None:
        """In the parent, before each fork."""
        for instance in self._unseeded.values():
            random.Random.seed(instance)
        for generator in self._bit_generators:
            generator.state = type(generator)().state
        if self._torch is not None:
            self._torch.seed()

    def restore_seeded(self) -> None:
        """In the child."""
        if self._seeded_state is not None:
            random.setstate(self._seeded_state)

    def _took_entropy(self, generator: Any) -> bool:
        entropy = getattr(generator._seed_seq, "entropy", None)
        if not isinstance(entropy, int) or entropy not in self._entropies:
            return False
        # Before numpy 2, one that was unpickled keeps the seed sequence that it was first made with.
        numpy = sys.modules["numpy"]
        if not numpy.__version__.startswith("1.") or generator is numpy.random.get_bit_generator():
            return True
        return repr(type(generator)(generator._seed_seq).state) == repr(generator.state)

    @staticmethod
    def _install(seed_module: Any, seed_instance: Any, set_state: Any, urandom: Any) -> None:
        vars(random).update(seed=seed_module, _urandom=urandom)
        random.Random.seed = seed_instance  # type: ignore[method-assign]
        random.Random.setstate = set_state  # type: ignore[method-assign]
