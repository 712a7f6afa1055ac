"""DINOv2's vision transformer as an ONNX graph, built from its published weights. It needs no torch.

The layers' products can be taken in 8 bits, at twice the speed. A few of the network's channels are a hundred
times as large as the rest, and rounding beside them would cost a quarter of the signal. So the tokens are kept
in a cosine basis, which spreads those channels over all, and the widest product is scaled token by token.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from villi.arrays import Array, Matrix
from villi.descriptors.weights import TENSORS, Weights
from villi.runtime import session

OPSET = 23
GELU_DIP = 0.2  # just past how far GELU falls below 0


class VisionTransformer:
    def __init__(self, weights: Weights, layers: Sequence[int], *, rounded: bool) -> None:
        """It gives the tokens after each of these `layers`, counted from 1."""
        from safetensors.numpy import load_file

        tensors = load_file(weights.folder / TENSORS)
        tensors = {
            name.removeprefix("dinov2."): value.astype(np.float32, copy=False) for name, value in tensors.items()
        }
        self._patch = weights.config["patch_size"]
        self._learned = tensors["embeddings.position_embeddings"][0]
        self._class = tensors["embeddings.cls_token"][0] - tensors["embeddings.patch_embeddings.projection.bias"]
        self._session = session(_Graph(tensors, weights.config, rounded).build(layers))
        self._positions = lru_cache(maxsize=8)(self._interpolated)

    def __call__(self, images: Array) -> list[Array]:
        """From N×H×W×3 standardised images to N × tokens × channels for each layer. The class token is first."""
        rows, columns = (side // self._patch for side in images.shape[1:3])
        tiles = images.reshape(-1, rows, self._patch, columns, self._patch, 3).transpose(0, 1, 3, 5, 2, 4)
        patches = np.pad(tiles.reshape(len(images), 1, rows * columns, -1), [(0, 0), (0, 0), (1, 0), (0, 0)])
        positions = self._positions(rows, columns)
        # Singly, or the rounding of one image would depend on the others.
        found = [self._session.run(None, {"patches": each, "positions": positions}) for each in patches]
        return [np.concatenate(layer) for layer in zip(*found, strict=True)]

    def _interpolated(self, rows: int, columns: int) -> Matrix:
        side = round((len(self._learned) - 1) ** 0.5)
        planes = self._learned[1:].T.reshape(-1, side, side)
        grid = [cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC).ravel() for plane in planes]
        return np.vstack([self._learned[:1] + self._class, np.transpose(grid)])


class _Graph:
    def __init__(self, tensors: Mapping[str, Array], config: Mapping[str, Any], rounded: bool) -> None:
        self.tensors, self.config, self.rounded = tensors, config, rounded
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        width = config["hidden_size"]
        self.basis = cv2.dct(np.eye(width, dtype=np.float32), flags=cv2.DCT_ROWS).T.copy()
        self.basis[0] = 0  # without the constant, every token has the mean 0 that normalising would give it
        self.unit = np.ones(width, np.float32)

    def build(self, layers: Sequence[int]) -> bytes:
        from onnx import TensorProto, helper

        weight, bias = self.pair("embeddings.patch_embeddings.projection")
        embedded = self.node("MatMul", "patches", (self.basis @ weight.reshape(len(weight), -1)).T)
        tokens = self.node("Add", embedded, self.node("MatMul", self.node("Add", "positions", bias), self.basis.T))
        outputs, (gain, offset) = [], self.pair("layernorm")
        for layer in range(max(layers)):
            tokens = self.block(tokens, f"encoder.layer.{layer}")
            if layer + 1 in layers:
                outputs.append(self.node("Add", self.node("MatMul", self.normal(tokens), self.basis * gain), offset))
        inputs, results = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
            for names in (["patches", "positions"], outputs)
        )
        graph = helper.make_graph(self.nodes, "dinov2", inputs, results, self.constants)
        sets = [helper.make_opsetid("", OPSET), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=sets, ir_version=10).SerializeToString()

    def block(self, tokens: str, name: str) -> str:
        normal = self.normal(tokens)
        parts = (
            self.read(normal, f"{name}.norm1", f"{name}.attention.attention.{part}")
            for part in ("query", "key", "value")
        )
        heads = self.config["num_attention_heads"]
        attended = self.node("MultiHeadAttention", *parts, num_heads=heads, domain="com.microsoft")
        weight, bias = self.written(f"{name}.attention.output.dense", f"{name}.layer_scale1")
        tokens = self.node("Add", tokens, self.linear(attended, weight, bias))

        hidden = self.node("Gelu", self.read(self.normal(tokens), f"{name}.norm2", f"{name}.mlp.fc1"))
        weight, bias = self.written(f"{name}.mlp.fc2", f"{name}.layer_scale2")
        sizes = self.node("Add", self.node("ReduceMax", hidden, np.array([-1])), np.array([GELU_DIP], np.float32))
        product = self.linear(self.node("Mul", hidden, self.node("Reciprocal", sizes)), weight, 0 * bias)
        return self.node("Add", tokens, self.node("Add", self.node("Mul", product, sizes), bias))

    def normal(self, tokens: str) -> str:
        return self.node("RMSNormalization", tokens, self.unit, epsilon=self.config["layer_norm_eps"])

    def read(self, normal: str, norm: str, name: str) -> str:
        """A layer on normalised tokens, with the norm's gain and offset folded in."""
        (weight, bias), (gain, offset) = self.pair(name), self.pair(norm)
        return self.linear(normal, (weight * gain) @ self.basis.T, bias + weight @ offset)

    def written(self, name: str, scale: str) -> tuple[Matrix, Array]:
        """A layer that adds to the tokens, with its scale folded in."""
        weight, bias = self.pair(name)
        into = self.basis * self.tensors[f"{scale}.lambda1"]
        return into @ weight, into @ bias

    def linear(self, values: str, weight: Matrix, bias: Array) -> str:
        if not self.rounded:
            return self.node("Add", self.node("MatMul", values, weight.T), bias)
        steps = np.abs(weight).max(axis=1) / 127 + np.float32(1e-12)
        whole = np.rint(weight.T / steps).astype(np.int8)
        return self.node("DynamicQuantizeMatMul", values, whole, steps, "", bias, domain="com.microsoft")

    def pair(self, name: str) -> tuple[Array, Array]:
        return self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]

    def node(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        """Add an operation on earlier results and on constants, and name its result."""
        from onnx import helper, numpy_helper

        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        self.nodes.append(helper.make_node(kind, names, [result := f"result{len(self.nodes)}"], **attributes))
        return result
