"""The feed-forward probe: thousands of small networks, trained a block at a time."""

import logging
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import LambdaCallback
from pytorch_lightning.plugins.environments import LightningEnvironment  # type: ignore[attr-defined]
from threadpoolctl import threadpool_limits

from ...compute.devices import select_device
from ...compute.memory import require_memory
from ...core.errors import ObjectloreError
from ...core.progress import track_progress
from ...core.types import FloatArray, IntArray
from ..splits import Splits
from .module import StackedFFN, draw_initial_weights

# The element count of a block's first layer and activations. With fewer, Lightning's overhead dominates.
_BLOCK_ELEMENTS = {"cpu": 6_000_000, "cuda": 100_000_000, "mps": 20_000_000}
# On a CPU, blocks train in threads, so that one computes while another runs Python code. More threads
# would contend for the GIL.
_MAX_WORKERS = 4
# While a trainer sets up, it patches torch's DataLoader class, which two may not do at once.
_TRAINER_SETUP_LOCK = threading.Lock()


def train(networks: StackedFFN, device: torch.device) -> None:
    """Fit `networks` on `device` with a Lightning trainer. It may be called from several threads."""
    with ExitStack() as setup:
        setup.enter_context(_TRAINER_SETUP_LOCK)
        trainer = pl.Trainer(
            accelerator=device.type,
            devices=[device.index or 0] if device.type == "cuda" else 1,
            max_epochs=1,
            barebones=True,
            callbacks=[LambdaCallback(on_train_start=lambda *_: setup.close())],
            # Under SLURM, Lightning would otherwise take this for one rank of a distributed job.
            plugins=[LightningEnvironment()],
        )
        trainer.fit(networks)


def compute_ffn_votes(
    vectors: FloatArray,
    labels: IntArray,
    class_count: int,
    splits: Splits,
    *,
    hidden: int,
    lr: float,
    epochs: int,
    repeats: int,
    seed: int,
    device: str,
    block: int | None = None,
    accelerate: bool = True,
) -> tuple[FloatArray, list[float]]:
    """Return each test row's proportion of votes for each class, and the mean training loss of each epoch.

    `vectors` has the shape (rows, width), and the votes (test rows, class_count). For each of `repeats` and
    each of `splits`, one network is trained and votes on that split's test rows. `block` networks train at
    once. Raises `ObjectloreError` if training diverges.
    """
    torch_device = select_device(device)
    x, y = torch.tensor(vectors[: len(labels)], dtype=torch.float32), torch.tensor(labels)
    row_count, width = x.shape
    new_x = torch.tensor(vectors[splits.test_rows], dtype=torch.float32) if splits.tests_new_rows else None
    # A unit that is dead on the labelled rows may be active on new ones, so none may be pruned for those.
    accelerate = accelerate and new_x is None
    split_indices, test_splits = np.unique(splits.indices[splits.test_rows], return_inverse=True)
    jobs = [(repeat, split) for repeat in range(repeats) for split in range(len(split_indices))]
    block = block or max(1, _BLOCK_ELEMENTS.get(torch_device.type, 0) // (hidden * (width + row_count)))
    if torch_device.type == "cpu":
        # Four bytes each for the weights, their gradients, Adam's two moments and some activations.
        required_bytes = 4 * min(block, len(jobs)) * hidden * (4 * width + 3 * row_count)
        description = f"A block of networks with measure.hidden={hidden}"
        require_memory(required_bytes, description, "Lower that, or measure.block.")

    def train_block(chunk: list[tuple[int, int]]) -> tuple[torch.Tensor, torch.Tensor]:
        chunk_splits = np.array([split for _, split in chunk])
        training_masks = torch.tensor(splits.training_masks[split_indices[chunk_splits]])
        weights = draw_initial_weights([(seed, *job) for job in chunk], width, hidden, class_count)
        networks = StackedFFN(x, y, training_masks, weights, lr, epochs, accelerate)
        train(networks, torch_device)
        with torch.no_grad():
            logits = networks.cpu()(new_x)
        if not logits.isfinite().all():
            raise ObjectloreError(f"Training diverged at measure.lr={lr}. Use a smaller rate.")
        # The trainer and the module form a reference cycle, which would delay freeing their tensors.
        networks.trainer.optimizers[0].state.clear()
        losses, networks.preactivations = networks.losses.clone(), None
        for tensor in (*networks.parameters(), *networks.buffers()):
            tensor.grad, tensor.data = None, torch.empty(0)
        # Of shape (networks, rows, classes).
        predictions = torch.nn.functional.one_hot(logits.argmax(dim=1), class_count)
        test_masks = torch.tensor(test_splits == chunk_splits[:, None])
        return (predictions * test_masks[..., None]).sum(dim=0), losses

    chunks = [jobs[start : start + block] for start in range(0, len(jobs), block)]
    votes = torch.zeros(len(test_splits), class_count)
    losses = torch.zeros(epochs, dtype=torch.float64)
    with (
        _suppress_lightning_output(),
        _start_worker_pool(torch_device) as pool,
        track_progress(len(jobs), f"Training {len(jobs):,} networks") as advance,
    ):
        for chunk, (block_votes, block_losses) in zip(chunks, pool.map(train_block, chunks), strict=True):
            votes += block_votes
            losses += block_losses
            advance(len(chunk))
    return votes.double().numpy() / repeats, (losses / len(jobs)).tolist()


@contextmanager
def _start_worker_pool(device: torch.device) -> Iterator[ThreadPoolExecutor]:
    """Yield a thread pool whose workers divide torch's threads among them."""
    thread_count = torch.get_num_threads()
    worker_count = min(thread_count, _MAX_WORKERS) if device.type == "cpu" else 1
    torch.set_num_threads(worker_threads := thread_count // worker_count)
    pool = ThreadPoolExecutor(worker_count, initializer=torch.set_num_threads, initargs=(worker_threads,))
    try:
        with threadpool_limits(1, user_api="blas"):  # each thread of the fused update calls it by itself
            yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(thread_count)


@contextmanager
def _suppress_lightning_output() -> Iterator[None]:
    """A trainer would log the hardware and warn about data loaders, once for every block."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
