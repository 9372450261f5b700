import time

import pytest
import torch

from objectlore import ObjectloreError
from objectlore.compute import kernels

pytestmark = pytest.mark.skipif(not kernels._HAS_ONEDNN, reason="this processor has one kernel")


@pytest.fixture(autouse=True)
def reset_kernel_choice(monkeypatch):
    monkeypatch.setattr(kernels, "_kernel", "torch")
    monkeypatch.setattr(kernels, "_measure_fastest_kernel", kernels._measure_fastest_kernel.__wrapped__)
    monkeypatch.delenv(kernels.KERNEL_VARIABLE, raising=False)


def test_faster_kernel_is_selected_and_cached(tmp_path, monkeypatch):
    def delay_kernel(kernel):
        for owner, function, name in (
            (kernels, "_apply_onednn_linear", "onednn"),
            (torch.nn.functional, "linear", "torch"),
        ):
            monkeypatch.setattr(owner, function, lambda *_, name=name: time.sleep(0.02 * (name == kernel)))

    delay_kernel("torch")
    assert kernels.choose_kernel(tmp_path / "a") == "onednn"
    delay_kernel("onednn")
    assert kernels.choose_kernel(tmp_path / "b") == "torch"
    assert kernels.choose_kernel(tmp_path / "a") == "onednn"


@pytest.mark.parametrize("kernel", ["torch", "onednn"])
def test_requested_kernel_supports_a_strided_bias(tmp_path, monkeypatch, kernel):
    monkeypatch.setenv(kernels.KERNEL_VARIABLE, kernel)
    assert kernels.choose_kernel(tmp_path) == kernel
    x, weight, bias = torch.randn(5, 8), torch.randn(6, 8), torch.randn(12)[::2]
    torch.testing.assert_close(kernels.apply_linear(x, weight, bias), x @ weight.T + bias)


def test_unknown_kernel_raises(tmp_path, monkeypatch):
    monkeypatch.setenv(kernels.KERNEL_VARIABLE, "mkl2")
    with pytest.raises(ObjectloreError, match="mkl2 names no kernel"):
        kernels.choose_kernel(tmp_path)


@pytest.mark.parametrize("has_bias", [False, True])
def test_a_vocabulary_sized_product_equals_the_unsplit_one(has_bias):
    generator = torch.Generator().manual_seed(0)
    x, weight, bias = (
        torch.randn(shape, generator=generator) for shape in ((2, 3, 8), (30_001, 8), (30_001,))
    )
    bias = bias if has_bias else None
    torch.testing.assert_close(
        kernels.apply_linear(x, weight, bias), torch.nn.functional.linear(x, weight, bias)
    )
