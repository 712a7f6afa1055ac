"""ONNX Runtime, which runs villi's networks: on one thread, and with its telemetry off."""

import os
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library starts: see Privacy.md in its package


def session(model: bytes | Path) -> Any:
    """Its `run` releases the GIL, and any number of threads may call it, so threads can run across images."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the caller had started it already
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", "1")  # or 8-bit sums overflow on older processors
    options.log_severity_level = 3  # errors
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
