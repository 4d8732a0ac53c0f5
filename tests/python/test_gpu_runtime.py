"""The files by which a process is known to have started a GPU's runtime."""

import pytest

from trimtab.call import _gpu_runtime

HSA = "/opt/rocm/lib/libhsa-runtime64.so.1.14.0"


@pytest.mark.parametrize(
    ("open_files", "mapped_files", "is_started"),
    [
        pytest.param(["/dev/nvidiactl", "/dev/nvidia0"], ["/usr/lib/libnvidia-ml.so.1"], False, id="NVML"),
        pytest.param(["/dev/nvidiactl", "/dev/nvidia-uvm"], [], True, id="CUDA"),
        pytest.param([], [HSA], False, id="ROCm is only loaded"),
        pytest.param([], [HSA, "/dev/kfd"], True, id="ROCm"),
        pytest.param(["/dev/dxg"], ["/usr/lib/wsl/lib/libnvidia-ml.so.1"], False, id="NVML under WSL"),
        pytest.param(["/dev/dxg"], [HSA], True, id="ROCm under WSL"),
        pytest.param(["/dev/dri/renderD128"], [], True, id="rendering"),
        pytest.param(["/dev/accel0"], [], True, id="a TPU"),
        pytest.param([], ["/gone/libcuda.so.1 (deleted)"], False, id="a driver that was replaced"),
    ],
)
def test_a_runtime_is_known_by_its_devices(open_files, mapped_files, is_started):
    assert _gpu_runtime.is_started(open_files, mapped_files) == is_started
