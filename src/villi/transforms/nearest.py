"""Count the points nearest to each centre, for many codebooks at once."""

from collections.abc import Iterable, Sequence

import numpy as np

from villi.arrays import Array, Indices, Matrix
from villi.transforms.kernel import kernel

SCORES = 1 << 19  # held at a time
RUN = 64  # points come in whole runs, which are whole vectors
MOST_RUNS = 16


class Codebooks:
    """Several sets of centres. One matrix product scores a tile of points against them all.

    A centre is scored once however many sets have it, as those of a study's two tasks do for the healthy class.
    """

    def __init__(self, books: Sequence[Matrix]) -> None:
        self.centres = np.concatenate(books, dtype=np.float32)
        self.starts = np.cumsum([0, *map(len, books)])
        self._distinct, self._rows = np.unique(self.centres, axis=0, return_inverse=True)
        self._halves = np.einsum("ij,ij->i", self._distinct, self._distinct) / 2
        self._step = RUN * min(1 + SCORES // (RUN * len(self._distinct)), MOST_RUNS)

    def shares(self, blocks: Iterable[Matrix]) -> Array:
        """Every codebook's histogram of the points in `blocks`, end to end. Each sums to 1."""
        counts = np.zeros(len(self.centres), np.int64)
        total = 0
        for block in blocks:
            total += len(block)
            for first in range(0, len(block), self._step):
                products = self._distinct @ block[first : first + self._step].T
                _tally(products, self._halves, self._rows, self.starts, counts)
        return (counts / total).astype(np.float32)


@kernel
def _tally(products: Matrix, halves: Array, rows: Indices, starts: Indices, counts: Array) -> None:
    """The nearest centre c to a point p has the least |c|²/2 − c·p. Of equals, the first wins."""
    points = products.shape[1]
    least, nearest = np.empty(points, np.float32), np.empty(points, np.uint32)
    for book in range(len(starts) - 1):
        least[:], nearest[:], last = 1e30, starts[book], starts[book + 1] - 1
        for a in range(starts[book], last + 1, 4):  # four at a time, so that the best so far stays in a register
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            ra, rb, rc, rd = np.uintp(rows[a]), np.uintp(rows[b]), np.uintp(rows[c]), np.uintp(rows[d])
            ha, hb, hc, hd = halves[ra], halves[rb], halves[rc], halves[rd]
            for i in range(points):
                best, winner = _nearer(least[i], nearest[i], ha - products[ra, i], a)
                best, winner = _nearer(best, winner, hb - products[rb, i], b)
                best, winner = _nearer(best, winner, hc - products[rc, i], c)
                least[i], nearest[i] = _nearer(best, winner, hd - products[rd, i], d)
        for winner in nearest:
            counts[winner] += 1


@kernel
def _nearer(least: np.float32, nearest: np.uint32, score: np.float32, centre: int) -> tuple[np.float32, np.uint32]:
    return (score, np.uint32(centre)) if score < least else (least, nearest)
