"""Which images each batch holds, as a function of the seed, the batch's number and the rank."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from mmdet.registry import DATA_SAMPLERS

from mmda.errors import InputError

DOMAINS = ("source", "target")
_ORDER, _AUGMENTATION = range(2)  # separate random streams


class Draw(NamedTuple):
    image: int
    seed: tuple[int, ...]  # of this draw's augmentation


@lru_cache(maxsize=4)
def _order(seed: int, domain: int, epoch: int, size: int) -> np.ndarray:
    # The domain is part of the seed, or each clear image would meet its own foggy twin.
    return np.random.default_rng((seed, _ORDER, domain, epoch)).permutation(size)


@DATA_SAMPLERS.register_module()
class DomainBatchSampler:
    """Yields batches `start` to `stop`, each with `source` and `target` images for this rank.

    Each domain runs through its own endless series of shuffles, which the ranks share out.
    """

    def __init__(
        self,
        *,
        source: int,
        target: int,
        sizes: Mapping[str, int],
        seed: int,
        stop: int,
        start: int = 0,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        if not (isinstance(source, int) and isinstance(target, int) and min(source, target) >= 0 < source + target):
            raise InputError(f"A batch needs 1 or more images, not {source} of the source and {target} of the target.")
        self.counts = {"source": source, "target": target}
        self.sizes, self.seed = sizes, seed
        self.start, self.stop = start, stop
        self.rank, self.world_size = rank, world_size

    def __len__(self) -> int:
        return self.stop - self.start

    def __iter__(self) -> Iterator[dict[str, list[Draw]]]:
        for batch in range(self.start, self.stop):
            slot = batch * self.world_size + self.rank
            yield {
                domain: [self._draw(domain, slot * count + offset) for offset in range(count)]
                for domain, count in self.counts.items()
                if count
            }

    def _draw(self, domain: str, position: int) -> Draw:
        number, size = DOMAINS.index(domain), self.sizes[domain]
        epoch, offset = divmod(position, size)
        image = int(_order(self.seed, number, epoch, size)[offset])
        return Draw(image, (self.seed, _AUGMENTATION, number, position))
