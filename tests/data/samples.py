"""Small files of each kind, made for the test that needs them."""

import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import PIL.Image
import pydicom
from pydicom import encaps, uid

from tests.textures import texture

PICTURE = texture((40, 56, 3), grain=4)
CAP = """
import resource
def cap(seconds=20, spare=700 * 2**20):
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (held + spare, held + spare))
"""


def python(code, *arguments):
    """Run code in a fresh interpreter, where `cap()` limits its further memory and its processor time."""
    done = subprocess.run([sys.executable, "-c", CAP + code, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def error(ours, theirs):
    """The mean difference between two images, in 8-bit levels."""
    assert ours.shape == theirs.shape
    return np.abs(ours * (255 / np.iinfo(ours.dtype).max) - theirs * (255 / np.iinfo(theirs.dtype).max)).mean()


def save(path, image=PICTURE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (image if isinstance(image, PIL.Image.Image) else PIL.Image.fromarray(image)).save(path, **options)
    return path


def cut(path, share=0.6):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
    return path


def dicom(path, stored=PICTURE, colours="RGB", *, syntax=None, frames=None, fragments=1, **tags):
    """With `frames`, the file holds those compressed bytes, and `stored` gives only their shape."""
    header = pydicom.Dataset()
    header.SOPClassUID = uid.VLEndoscopicImageStorage
    header.set_pixel_data(stored, colours, tags.pop("BitsStored", 8 * stored.itemsize))
    if frames is not None:
        header.file_meta.TransferSyntaxUID = syntax
        header.PixelData = encaps.encapsulate([bytes(frame) for frame in frames], fragments)
        header["PixelData"].VR = "OB"
    elif syntax == uid.RLELossless:
        header.compress(syntax, encoding_plugin="pydicom")
    elif syntax:
        header.file_meta.TransferSyntaxUID = syntax
    for name, value in tags.items():
        delattr(header, name) if value is None else setattr(header, name, value)
    header.save_as(path, enforce_file_format=True)
    return path


def clip(count=12, shape=(48, 64)):
    """Frames of a smooth texture that drifts, so that each differs from the last."""
    wide = texture((shape[0], shape[1] + 2 * count, 3), grain=6)
    return [np.ascontiguousarray(wide[:, 2 * step : 2 * step + shape[1]]) for step in range(count)]


def video(path, images, codec="libx264", *, times=None, matrix=None, pixels="yuv420p", prepare=None, **options):
    """`times` are in milliseconds. `matrix` names a colour matrix, and `prepare` is given the stream."""
    muxing = {name: options.pop(name) for name in ["movflags", "mpegts_start_pid"] if name in options}
    with av.open(str(path), "w", container_options=muxing) as container:
        quality = {"crf": "10"} if codec == "libx264" else {"qmin": "1", "qmax": "2"}
        stream = container.add_stream(codec, 25, quality | options)
        encoder = stream.codec_context
        encoder.height, encoder.width = images[0].shape[:2]
        encoder.pix_fmt, encoder.thread_count = pixels, 1
        if times:
            encoder.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame = frame.reformat(format=pixels, dst_colorspace=matrix, dst_color_range=int(encoder.color_range))
            frame.pts = times[index] if times else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
