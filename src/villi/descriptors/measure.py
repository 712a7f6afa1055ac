"""Run methods over many images. Each image is read once a pass, and its methods share one Sample."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from villi import jobs as workers
from villi.arrays import Array, Indices, Matrix, Vector
from villi.data.pixels import Pixels
from villi.data.sources import Source, load
from villi.descriptors.extractor import LARGEST_BATCH, Extractor, extract_all
from villi.descriptors.method import Method, TextonMethod
from villi.descriptors.sample import Sample
from villi.descriptors.textons import learn_textons, points_per_image, sample_points
from villi.errors import VilliError
from villi.journal import Journal

type TrainingSet = tuple[Indices, Indices | None, int]  # rows to learn from, all rows' labels, a seed

TIMED_IMAGES = 3


def prepare(
    methods: Iterable[Method],
    sources: Sequence[Source],
    training_sets: Sequence[TrainingSet],
    *,
    seed: int,
    jobs: int | None,
    progress: bool = False,
) -> list[Extractor]:
    """Learn a set of textons from each training set, for the methods that need them."""
    methods = list(methods)
    learners = [method for method in methods if isinstance(method, TextonMethod)]
    if not learners:
        return [Extractor(method) for method in methods]
    count = points_per_image(len(sources))

    def draw(source: Source) -> list[Matrix]:
        sample = Sample(load(source))
        return [sample_points(method, sample, count, seed) for method in learners]

    title = "Sampling for textons" if progress else None
    drawn = workers.run(draw, sources, jobs=jobs, title=title, portable=True)
    textons: dict[Method, list[Matrix]] = {}
    for method, points in zip(learners, _gather(drawn, len(sources)), strict=True):
        learn = partial(_learn, method, points)
        title = f"Learning textons, {method}" if progress else None
        textons[method] = list(workers.run(learn, training_sets, jobs=jobs, title=title))
    return [Extractor(method, textons.get(method, ())) for method in methods]


def measure_each(
    extractors: Sequence[Extractor],
    sources: Iterable[Source],
    *,
    jobs: int | None,
    progress: bool = False,
    journal: Journal | None = None,
) -> Iterator[list[Vector] | VilliError]:
    """For each image in turn, every extractor's features, or the reason that it has none."""
    finished = None if journal is None else journal.finished()
    task, title = partial(_measure_unfinished, extractors, finished), "Measuring" if progress else None
    results = workers.run_batches(task, sources, LARGEST_BATCH, jobs=jobs, title=title, portable=True)
    if journal is None:
        return (features for _, features in results)
    return (_journalled(extractors, *result, journal) for result in results)


def measure(
    extractors: Sequence[Extractor],
    sources: Sequence[Source],
    *,
    jobs: int | None,
    progress: bool = False,
    journal: Journal | None = None,
) -> list[Matrix]:
    """Images × features for each extractor. The first image that cannot be measured is an error."""
    measured = measure_each(extractors, sources, jobs=jobs, progress=progress, journal=journal)
    return _gather(map(or_raise, measured), len(sources))


def or_raise[Result](result: Result | VilliError) -> Result:
    if isinstance(result, VilliError):
        raise result
    return result


def seconds_per_image(extractor: Extractor, sources: Sequence[Source]) -> float:
    """What the method costs on its own, on one thread, with one set of textons and without decoding."""
    alone = Extractor(extractor.method, extractor.textons[:1])

    def seconds(source: Source) -> float:
        pixels, started = load(source), time.perf_counter()
        alone(Sample(pixels))
        return time.perf_counter() - started

    return float(np.median(list(workers.run(seconds, sources[:TIMED_IMAGES], jobs=1))))


def _learn(method: TextonMethod, points: Array, training_set: TrainingSet) -> Matrix:
    return learn_textons(method, points, *training_set)


def _measure_unfinished(
    extractors: Sequence[Extractor], finished: frozenset[bytes] | None, sources: list[Source]
) -> list[tuple[bytes, Any]]:
    """Each image's digest, if there is a journal, and its error or features, with None for those that are there."""
    digests = [b""] * len(sources)

    def opened(index: int, source: Source) -> Pixels | VilliError | list[Vector | None]:
        try:
            pixels = load(source)
        except VilliError as error:
            return error.detached()
        if finished is not None:
            digests[index] = pixels.digest
            kept = [pixels.digest + extractor.key in finished for extractor in extractors]
            if any(kept):
                sample = Sample(pixels)
                return [None if there else each(sample) for each, there in zip(extractors, kept, strict=True)]
        return pixels

    features = list(extract_all(extractors, map(opened, range(len(sources)), sources, strict=False)))
    return list(zip(digests, features, strict=True))


def _journalled(
    extractors: Sequence[Extractor], digest: bytes, found: list[Vector | None] | VilliError, journal: Journal
) -> list[Vector] | VilliError:
    if isinstance(found, VilliError):
        return found
    whole = []
    for extractor, features in zip(extractors, found, strict=True):
        if features is None:
            features = np.frombuffer(journal.recall(digest + extractor.key), np.float32)
        else:
            journal.record(digest + extractor.key, features.tobytes())
        whole.append(features)
    return whole


def _gather(results: Iterable[Sequence[Array]], count: int) -> list[Array]:
    """Turn one list of arrays an image into one array for each place in those lists."""
    stacks: list[Array] = []
    for row, arrays in enumerate(results):
        stacks = stacks or [np.empty((count, *array.shape), np.float32) for array in arrays]
        for stack, array in zip(stacks, arrays, strict=True):
            stack[row] = array
    return stacks
