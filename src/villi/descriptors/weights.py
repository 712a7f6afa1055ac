"""Find a network's weights: in a folder, or once from the Hugging Face hub. They are known by their digest."""

import hashlib
import json
import logging
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from villi.cache import cache_folder
from villi.errors import VilliError

CONFIG, TENSORS = FILES = "config.json", "model.safetensors"
DINOV2 = "facebook/dinov2-small"
FOLDER_VARIABLE = "VILLI_WEIGHTS"  # a folder of weights, for a machine with no network
MODEL = f"a name on the Hugging Face hub, or a folder with {CONFIG} and {TENSORS}"

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@dataclass(frozen=True)
class Weights:
    folder: Path

    @cached_property
    def config(self) -> dict[str, Any]:
        return json.loads((self.folder / CONFIG).read_bytes())

    @cached_property
    def digest(self) -> str:
        with (self.folder / TENSORS).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def find_weights(model: str) -> Weights:
    """The hub is asked only for what is not on this machine yet."""
    found = _local(model)
    if found is None:
        from huggingface_hub import hf_hub_download

        logging.getLogger("villi").info("Fetching the weights of %s, this once.", model)
        try:
            found = [Path(hf_hub_download(model, name)).parent for name in FILES][-1]
        except Exception as error:  # the hub's client and its transports each have errors of their own
            raise VilliError(
                f"cannot fetch the weights of {model}: {str(error).partition('\n')[0].rstrip('.')}.\n"
                f"With no network, copy {CONFIG} and {TENSORS} from huggingface.co/{model} into a folder, and name "
                f"that in the environment variable {FOLDER_VARIABLE} or as in dinov2:model=FOLDER. "
                "Or learn with -m ladder, which needs no weights."
            ) from None
    for name in FILES:
        if not (found / name).is_file():
            raise VilliError(f"{found} has no file named {name}; weights are {MODEL}")
    return Weights(found)


def has_weights(model: str = DINOV2) -> bool:
    """Whether they can be had without a download."""
    return _local(model) is not None


def public_name(model: str) -> str:
    """What a model file may say of the weights beside their digest: their name on the hub, but never a path.

    A folder is noted on this machine instead, under the digest.
    """
    if not Path(model).is_dir():
        return model
    with suppress(OSError):  # the user can still name the folder
        _note(find_weights(model).digest).parent.mkdir(parents=True, exist_ok=True)
        _note(find_weights(model).digest).write_bytes(os.fsencode(Path(model).resolve()))
    return ""


def same_weights(name: str, digest: str) -> str:
    """The `model` that has just the weights which a model file was trained with."""
    folders = [os.environ.get(FOLDER_VARIABLE, "")]
    with suppress(OSError):
        folders.append(os.fsdecode(_note(digest).read_bytes()))
    if name and find_weights(name).digest == digest:
        return name
    for model in [*filter(None, folders), *[DINOV2] * has_weights()]:
        with suppress(VilliError):
            if _local(model) and find_weights(model).digest == digest:
                return model
    raise VilliError(
        f"the model was trained with other weights than those found here (SHA-256 {digest[:16]}…); "
        f"name the folder that holds them in the environment variable {FOLDER_VARIABLE}"
    )


def _local(model: str) -> Path | None:
    if Path(model).is_dir():
        return Path(model)
    if model == DINOV2 and (folder := os.environ.get(FOLDER_VARIABLE)):
        return Path(folder)
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # it is no name of the hub's
        if all(isinstance(path := try_to_load_from_cache(model, name), str) for name in FILES):
            return Path(str(path)).parent
    return None


def _note(digest: str) -> Path:
    return cache_folder() / "weights" / hashlib.sha256(digest.encode()).hexdigest()[:32]
