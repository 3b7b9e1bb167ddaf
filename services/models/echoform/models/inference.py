"""Running a torch module on a model's inputs."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from echoform.contracts.errors import GpuError
from echoform.contracts.model import Compute, Inputs, Scores, Signature


def tensors_of(inputs: Inputs, expects: Mapping[str, Signature]) -> list[Tensor]:
    """Each input's main array. They share memory with the inputs: copy before changing them."""
    tensors = []
    for kind, signature in expects.items():
        values = inputs[kind][signature.array]
        if np.iscomplexobj(values) and not signature.is_complex:
            values = np.abs(values)
        tensor = torch.from_numpy(np.require(values, np.complex64 if signature.is_complex else np.float32, ["C", "W"]))
        tensors.append(torch.view_as_real(tensor) if signature.is_complex else tensor)
    return tensors


@contextlib.contextmanager
def running_on(compute: Compute) -> Iterator[torch.device]:
    """The device. The caller's thread count and random state are as before afterwards."""
    if compute.gpu:
        try:
            torch.ones(1, device="cuda").sum().item()  # also fails on a GPU that this torch has no kernels for
        except (AssertionError, RuntimeError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise GpuError(f"torch {torch.__version__} cannot use the GPU: {reason}") from None
    threads = torch.get_num_threads()
    torch.set_num_threads(compute.threads or threads)
    try:
        with torch.random.fork_rng(devices=[torch.cuda.current_device()] if compute.gpu else []):
            yield torch.device("cuda" if compute.gpu else "cpu")
    finally:
        torch.set_num_threads(threads)


def place(module: nn.Module, device: torch.device) -> nn.Module:
    """Move the module, with 2-D convolutions in the layout that oneDNN and cuDNN run without reordering."""
    convolutions = [layer for layer in module.modules() if isinstance(layer, nn.Conv2d)]
    # In that layout, torch 2.13 crashes on a CPU in the backward pass of a narrow, strided 1 x 1 convolution.
    if not any(one.kernel_size == (1, 1) != one.stride and one.in_channels < 16 for one in convolutions):
        for layer in convolutions:
            layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)
    return module.to(device)


def batches(tensors: Sequence[Tensor], size: int, device: torch.device) -> Iterator[list[Tensor]]:
    for batch in zip(*(torch.split(tensor, size) for tensor in tensors), strict=True):
        yield [tensor.to(device, copy=True) for tensor in batch]


class WithEmbedding(nn.Module):
    """Gives a module's logits and the input of the last `nn.Linear` that it ran, if that has a row for each sample."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor | None]:
        seen: list[Tensor] = []
        linear = [layer for layer in self.module.modules() if isinstance(layer, nn.Linear)]
        with contextlib.ExitStack() as hooks:
            for layer in linear:
                hooks.enter_context(layer.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0])))
            logits = self.module(*inputs)
        has_embedding = seen and seen[-1].ndim > 1 and seen[-1].shape[0] == inputs[0].shape[0]
        return logits, seen[-1].flatten(1) if has_embedding else None


def score_samples(module: nn.Module, tensors: Sequence[Tensor], batch_size: int, compute: Compute) -> Scores:
    logits, embeddings = [], []
    with running_on(compute) as device, torch.no_grad():
        scorer = WithEmbedding(place(module, device))
        for batch in batches(tensors, batch_size, device):
            answers, embedding = scorer(*batch)
            logits.append(answers.cpu())
            embeddings += [] if embedding is None else [embedding.cpu()]
    return Scores(torch.cat(logits).numpy(), torch.cat(embeddings).numpy() if embeddings else None)
