"""The one training loop of all torch models."""

import io
import math
import time
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from echoform.contracts import InputError
from echoform.contracts.model import Fitted, Training
from echoform.contracts.randomness import generator

from .fine_tuning import keep_statistics, slow_inner_layers, start_from
from .inference import batches, place, running_on
from .recipe import Recipe

_RESIDENT_SHARE = 1 / 16  # of a GPU's free memory: four trainings share a GPU, and each needs space to work
_SECONDS_BETWEEN_SAVES_FROM_A_GPU = 10.0  # a save waits for the GPU once for each tensor


@dataclass
class _Progress:
    """With the weights and the optimiser, all that resuming needs. Epochs count within the phase."""

    phase: int = 0
    epoch: int = 0
    best_epoch: int = 0
    best_loss: float = math.inf
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    history: dict[str, list[float]] = field(default_factory=dict)
    seconds: float = 0.0
    cpu_seconds: float = 0.0


def fit_network(network: Recipe, training: Training) -> Fitted:
    with running_on(training.compute) as device:
        return Trainer(network, training, device).fit()


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def resident_bytes(device: torch.device) -> float:
    """How much data may stay on a GPU for a whole training."""
    return _RESIDENT_SHARE * torch.cuda.mem_get_info()[0] if device.type == "cuda" else 0.0


class Trainer:
    def __init__(self, network: Recipe, training: Training, device: torch.device) -> None:
        self.network, self.training, self.device = network, training, device
        self._seed("weights")
        self.module = network.build(training.expects, len(training.classes))
        network.prepare(self.module, training)
        self.is_fine_tuning = bool(training.parents) and network.starts_from_parent()
        self.by_class = start_from(training.parents[0], self.module, training.classes) if self.is_fine_tuning else set()
        place(self.module, device)
        self.train = [
            *network.tensors(training.train.inputs, training.expects),
            torch.from_numpy(training.train.labels),
        ]
        self.validation = network.tensors(training.validation.inputs, training.expects)
        # A batch that is copied to a GPU waits there for the step before it.
        if sum(tensor.nbytes for tensor in (*self.train, *self.validation)) <= resident_bytes(device):
            self.train, self.validation = ([one.to(device) for one in part] for part in (self.train, self.validation))
        self.bfloat16 = has_bfloat16(device) if network.precision == "auto" else network.precision == "bfloat16"
        self.progress, self._saved_at = _Progress(len(network.phases()) - 1 if self.is_fine_tuning else 0), -math.inf

    def fit(self) -> Fitted:
        saved, phases = self._load(), self.network.phases()
        for phase in range(self.progress.phase, len(phases)):
            self.network.begin_phase(self.module, phase)
            optimizer = self.network.optimizer(self.module)
            if self.is_fine_tuning:
                slow_inner_layers(optimizer, self.module, self.by_class)
            for group in optimizer.param_groups:
                group["initial_lr"] = group["lr"]
            if saved:
                self.module.load_state_dict(saved.pop("weights"))
                optimizer.load_state_dict(saved.pop("optimizer"))
            else:
                done = self.progress
                self.progress = _Progress(
                    phase, history=done.history, seconds=done.seconds, cpu_seconds=done.cpu_seconds
                )
            progress = self.progress
            while progress.epoch < phases[phase] and progress.epoch - progress.best_epoch < self.network.patience:
                self._run_epoch(optimizer, phases[phase])
                self._save(optimizer)
            self.module.load_state_dict(progress.best_weights)
        summary = {
            "parameter_count": sum(parameter.numel() for parameter in self.module.parameters()),
            "epochs": progress.epoch,
            "best_epoch": progress.best_epoch,
            "seconds": progress.seconds,
            "cpu_seconds": progress.cpu_seconds,
            **self.network.summarize(self.module),
        }
        state = {name: tensor.cpu().contiguous().numpy() for name, tensor in progress.best_weights.items()}
        return Fitted(state, progress.history, summary)

    def _run_epoch(self, optimizer: torch.optim.Optimizer, epochs: int) -> None:
        progress, started, cpu_started = self.progress, time.perf_counter(), time.process_time()
        measured = {"train_loss": float(self._learn(optimizer, epochs)) / len(self.training.train), **self._validate()}
        progress.epoch += 1
        if not all(map(math.isfinite, measured.values())):
            raise InputError(
                f"the loss stopped being finite in epoch {progress.epoch}: "
                "lower learning_rate, or normalise the data in the network's first layer"
            )
        # With no validation part, the last epoch counts as the best.
        if (loss := measured.get("validation_loss", -progress.epoch)) < progress.best_loss:
            progress.best_loss, progress.best_epoch = loss, progress.epoch
            progress.best_weights = {name: tensor.clone() for name, tensor in self.module.state_dict().items()}
        if len(self.network.phases()) > 1:
            measured["phase"] = progress.phase
        for name, value in measured.items():
            progress.history.setdefault(name, []).append(value)
        progress.seconds += time.perf_counter() - started
        progress.cpu_seconds += time.process_time() - cpu_started

    def _learn(self, optimizer: torch.optim.Optimizer, epochs: int) -> Tensor:
        """One pass over the training part, and its summed loss. No step reads a value back, which would wait for it."""
        # Seeded by epoch, so that a resumed run draws what an unbroken one would.
        self._seed("epoch", self.progress.phase, self.progress.epoch)
        self.module.train()
        if self.is_fine_tuning:
            keep_statistics(self.module)
        count = len(self.training.train)
        # Batches of even size: a last one of a single sample would break batch normalisation.
        steps = max(1, min(math.ceil(count / self.network.batch_size), count // 2))
        total = torch.zeros((), device=self.device)
        order = torch.randperm(count).to(self.train[0].device)
        for step, rows in enumerate(order.tensor_split(steps)):
            if self.network.schedule == "cosine":
                share = _warm_cosine((self.progress.epoch + (step + 0.5) / steps) / epochs)
                for group in optimizer.param_groups:
                    group["lr"] = group["initial_lr"] * share
            *batch, labels = (tensor.index_select(0, rows).to(self.device) for tensor in self.train)
            loss = self.network.loss(self._logits(*self.network.augment(batch, self.training.expects)), labels)
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            total += loss.detach() * len(rows)
        return total

    def _validate(self) -> dict[str, float]:
        if not len(self.training.validation):
            return {}
        self.module.eval()
        labels = torch.from_numpy(self.training.validation.labels)
        with torch.no_grad():
            pieces = [self._logits(*batch) for batch in batches(self.validation, self.network.batch_size, self.device)]
            logits = torch.cat(pieces).cpu()
        return {
            "validation_loss": float(nn.functional.cross_entropy(logits, labels)),
            "validation_accuracy": float((logits.argmax(1) == labels).double().mean()),
        }

    def _logits(self, *batch: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            logits: Tensor = self.module(*batch)
        if logits.shape != (wanted := (len(batch[0]), len(self.training.classes))):
            raise InputError(f"the network gave logits of shape {tuple(logits.shape)}, not (sample, class) = {wanted}")
        return logits.float()

    def _seed(self, *purpose: str | int) -> None:
        torch.manual_seed(int(generator(self.training.seed, *purpose).integers(2**63)))

    def _save(self, optimizer: torch.optim.Optimizer) -> None:
        pause = _SECONDS_BETWEEN_SAVES_FROM_A_GPU if self.device.type == "cuda" else 0.0
        if self.training.checkpoint and time.monotonic() - self._saved_at >= pause:
            state = {"weights": self.module.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save({**state, "progress": vars(self.progress)}, buffer := io.BytesIO())
            self.training.checkpoint.save(buffer.getvalue())
            self._saved_at = time.monotonic()

    def _load(self) -> dict[str, Any]:
        """The saved weights and optimiser, if any. Progress is put back at once."""
        content = self.training.checkpoint.load() if self.training.checkpoint else None
        if content is None:
            return {}
        saved: dict[str, Any] = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        self.progress = _Progress(**saved.pop("progress"))
        return saved


def _warm_cosine(elapsed: float, warm_up: float = 0.1) -> float:
    """The share of the learning rate once this share of the phase has passed."""
    if elapsed < warm_up:
        return elapsed / warm_up
    return 0.5 + 0.5 * math.cos(math.pi * (elapsed - warm_up) / (1 - warm_up))
