"""What choosing frames costs beside decoding, in time and memory: `python -m benchmarks.sampling [DATA_FOLDER]`."""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.images import Images
from benchmarks.markdown import figure, table
from villi.data.sampling import choose_frames
from villi.data.video import read_frames, write_video

HEIGHT, WIDTH = 1080, 1920
FRAMES, PAN, ZOOM = 100, 12, 3  # of one part; pixels a frame; tissue is about this much larger in full HD
RUNS = [(3, 1), (3, 8), (0, 8), (0, 32)]  # levels of sensor noise, and parts; with no noise, decoding is quickest


def record(path: Path, data: Path | None, noise: float) -> None:
    """A pan across tissue, fast enough that every frame is a new view."""
    wide = WIDTH + FRAMES * PAN
    scene = cv2.resize(Images(data).of_size(HEIGHT // ZOOM, wide // ZOOM, 1)[0], (wide, HEIGHT))
    grain = np.random.default_rng(0).normal(0, noise, (HEIGHT + FRAMES, WIDTH, 1)).astype(np.float32)
    views = (scene[:, step * PAN :][:, :WIDTH] + grain[step * 37 % FRAMES :][:HEIGHT] for step in range(FRAMES))
    write_video(path, (view.clip(0, 255).astype(np.uint8) for view in views))


def repeat(source: Path, path: Path, parts: int) -> None:
    """Copies the packets, which is far quicker than encoding a long video."""
    with av.open(source) as given, av.open(path, "w") as copy:
        stream = copy.add_stream_from_template(original := given.streams.video[0])
        for part in range(parts):
            given.seek(0)
            for packet in (packet for packet in given.demux(original) if packet.size):
                packet.pts, packet.dts = (stamp + part * original.duration for stamp in (packet.pts, packet.dts))
                packet.stream = stream
                copy.mux(packet)


def measure(path: Path) -> list[str]:
    """In processor time, with PyAV alone on one thread as the peer."""
    cv2.setNumThreads(1)
    started = time.process_time()
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        deque(container.decode(video=0), maxlen=0)
    decoded = time.process_time()
    seen = choose_frames(read_frames(path)).seen
    alone, choosing = seen / (decoded - started), seen / (time.process_time() - decoded)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts kilobytes
    return [
        f"{seen:,}",
        figure(path.stat().st_size * 8e-6 * 25 / seen),
        figure(alone),
        figure(choosing),
        f"{choosing / alone:.2f}",
        figure(peak),
    ]


def main(data: Path | None) -> None:
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        whole, rows = Path(folder, "whole.mp4"), []
        for noise, parts in RUNS:
            if not (part := Path(folder, f"{noise}.mp4")).exists():
                fresh.submit(record, part, data, noise).result()
            repeat(part, whole, parts)
            rows.append(fresh.submit(measure, whole).result())
    print(table(["Frames", "Mbit/s", "Decoding/s", "Choosing/s", "Ratio", "Peak MB"], rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
