"""Networks through torch and transformers, which the `deep` extra installs: any but DINOv2, and all on a GPU."""

import shutil
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec

from villi.arrays import Array
from villi.descriptors.weights import Weights
from villi.errors import VilliError


@cache
def has_gpu() -> bool:
    """Importing torch takes seconds, so it is asked only where NVIDIA's driver is installed."""
    if not (shutil.which("nvidia-smi") and find_spec("torch") and find_spec("transformers")):
        return False
    import torch

    return torch.cuda.is_available()


class TorchNetwork:
    def __init__(self, weights: Weights, layers: Sequence[int]) -> None:
        """It reads only safetensors, from a folder, into transformers' own classes: nothing is run or fetched."""
        try:
            import torch
            import transformers
        except ImportError as error:
            raise VilliError(f"it needs {error.name}; in a clone of villi, run: uv sync --extra deep") from None
        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()  # it would list the weights of a classifier's head as unused
        try:
            network, report = transformers.AutoModel.from_pretrained(
                weights.folder,
                use_safetensors=True,
                local_files_only=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
        finally:
            transformers.logging.set_verbosity(verbosity)
        if report["missing_keys"]:
            raise KeyError(min(report["missing_keys"]))
        device = "cuda" if has_gpu() else "mps" if torch.backends.mps.is_available() else "cpu"
        self._network, self._layers = network.to(device, torch.float32).eval(), layers

    def __call__(self, images: Array) -> list[Array]:
        """From a batch of N×H×W×3 standardised images to what each of the layers gives."""
        import torch

        batch = torch.from_numpy(images).to(self._network.device).permute(0, 3, 1, 2)
        with torch.inference_mode():
            states = self._network(batch, output_hidden_states=True).hidden_states
            last_norm = getattr(self._network, "layernorm", torch.nn.Identity())
            return [last_norm(states[layer]).cpu().numpy() for layer in self._layers]
