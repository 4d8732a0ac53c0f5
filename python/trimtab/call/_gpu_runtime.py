"""Whether this process has started a GPU's runtime, which a fork of it could neither use nor start again."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

# Those of CUDA, of ROCm, of graphics and other vendors' cards, and of TPUs and other accelerators. NVML, with which
# PyTorch counts cards safely, keeps /dev/nvidiactl and /dev/nvidia0 open, so these say nothing.
_RUNTIME_DEVICES = ("/dev/nvidia-uvm", "/dev/kfd", "/dev/dri/", "/dev/accel", "/dev/vfio/", "/dev/neuron")
# Under WSL it stands for all of them, and NVML opens it too.
_WSL_DEVICE = "/dev/dxg"
_CUDA_SUCCESS = 0


def _cuda_is_initialized(library: str) -> bool:
    """Asks the driver, which is shared by PyTorch, JAX, CuPy, TensorFlow and Numba. Asking does not start it."""
    import ctypes

    try:
        count_devices = ctypes.CDLL(library, mode=os.RTLD_NOLOAD).cuDeviceGetCount
    except (OSError, AttributeError):
        return False
    return bool(count_devices(ctypes.byref(ctypes.c_int())) == _CUDA_SUCCESS)


def is_started(open_files: Collection[str], mapped_files: Collection[str]) -> bool:
    for name in ("torch.cuda", "torch.xpu"):
        if (backend := sys.modules.get(name)) and hasattr(backend, "is_initialized") and backend.is_initialized():
            return True
    if any(path.startswith(_RUNTIME_DEVICES) for path in (*open_files, *mapped_files)):
        return True
    if _WSL_DEVICE in open_files and any("/libhsa-runtime" in path for path in mapped_files):
        return True
    return any(_cuda_is_initialized(path) for path in mapped_files if "/libcuda.so" in path)
