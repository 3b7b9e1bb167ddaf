"""The back-propagation (BP) network that turns windowed statistics into a feature sequence.

It is small enough for NumPy to fit in less time than torch takes to import.
"""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from echoform.contracts import Array
from echoform.contracts.randomness import generator

from .statistics import NAMES

STEPS, CHANNELS = 128, 7
State = dict[str, Array]

_LEVELS = slice(0, NAMES.index("deviation") + 1)  # the statistics that scale with amplitude
_MAXIMUM, _DEVIATION, _SMOOTHNESS = (NAMES.index(name) for name in ("maximum", "deviation", "smoothness"))
_FLOOR = 1e-3  # of the peak: levels 60 dB down count as nothing
_KERNEL, _BATCH, _BLOCK = 3, 64, 1024
_LEARNING_RATE, _HEAD_DECAY = 1e-2, 1e-3
_TRANSFORM = ("convolution", "context", "hidden_bias", "output", "output_bias")


def fit_bp(
    statistics: Array, label: Array, *, hidden: int = 32, epochs: int = 10, seed: int = 0
) -> tuple[State, list[float]]:
    """The transform and each epoch's training loss, from statistics (sample, pol, window, name) and their labels.

    A linear head classifies the sequence while it is learned, and is then thrown away.
    """
    classes, truth = np.unique(label, return_inverse=True)
    inputs = _without_amplitude(statistics)
    scaling = {
        "mean": inputs[:, 1:].mean(axis=(0, 1), dtype=np.float64).astype(np.float32),
        "scale": (inputs[:, 1:].std(axis=(0, 1), dtype=np.float64) + 1e-2).astype(np.float32),
    }
    inputs = (inputs - scaling["mean"]) / scaling["scale"]
    random = generator(seed, "bp")
    weights = initial_weights(inputs.shape[1] - 1, inputs.shape[2], hidden, len(classes), random)
    first, second = ({name: np.zeros_like(value) for name, value in weights.items()} for _ in range(2))
    batches, losses = -(-len(inputs) // _BATCH), []
    for epoch in range(epochs):
        losses.append(0.0)
        for step, rows in enumerate(np.array_split(random.permutation(len(inputs)), batches), epoch * batches + 1):
            loss, gradients = loss_and_gradients(weights, inputs[rows], truth[rows])
            losses[-1] += loss / batches
            gradients["head"] += _HEAD_DECAY * weights["head"]
            # Adam, with a rate that falls to zero.
            rate = _LEARNING_RATE * (1 - (step - 1) / (epochs * batches)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            for name, gradient in gradients.items():
                first[name] += 0.1 * (gradient - first[name])
                second[name] += 0.01 * (gradient * gradient - second[name])
                weights[name] -= rate * first[name] / (np.sqrt(second[name]) + 1e-8)
    return scaling | {name: weights[name] for name in _TRANSFORM}, losses


def apply_bp(state: Mapping[str, Array], statistics: Array) -> NDArray[np.float32]:
    """The sequence (sample, 128, 7), within -1..1 and running from near to far, of (sample, pol, window, name)."""
    windows = statistics.shape[2] - 1
    places = np.linspace(0, windows - 1, STEPS)
    interpolation = np.maximum(0, 1 - np.abs(places[:, None] - np.arange(windows))).astype(np.float32)
    sequence = np.empty((len(statistics), STEPS, CHANNELS), dtype=np.float32)
    for start in range(0, len(statistics), _BLOCK):
        inputs = (_without_amplitude(statistics[start : start + _BLOCK]) - state["mean"]) / state["scale"]
        sequence[start : start + _BLOCK] = interpolation @ _forward(state, inputs)[-1]
    return sequence


def initial_weights(windows: int, inputs: int, hidden: int, classes: int, random: np.random.Generator) -> State:
    weights = {
        "convolution": random.normal(0, (_KERNEL * inputs) ** -0.5, (_KERNEL * inputs, hidden)),
        "context": random.normal(0, 0.1 * inputs**-0.5, (inputs, hidden)),
        "hidden_bias": np.zeros(hidden),
        "output": random.normal(0, hidden**-0.5, (hidden, CHANNELS)),
        "output_bias": np.zeros(CHANNELS),
        "head": np.zeros((windows, CHANNELS, classes)),
        # A part of the head that all windows share lets it learn quickly what a range offset leaves unchanged.
        "shared_head": random.normal(0, 1 / windows, (CHANNELS, classes)),
        "head_bias": np.zeros(classes),
    }
    return {name: value.astype(np.float32) for name, value in weights.items()}


def loss_and_gradients(weights: State, inputs: Array, truth: Array) -> tuple[float, State]:
    """The head's mean cross-entropy on standardised inputs (sample, window, input), and its gradient by weight."""
    samples = np.arange(len(inputs))
    patches, hidden, sequence = _forward(weights, inputs)
    flat = sequence.reshape(len(inputs), -1)
    head = (weights["head"] + weights["shared_head"]).reshape(flat.shape[1], -1)
    logits = flat @ head + weights["head_bias"]
    logits -= logits.max(axis=1, keepdims=True)
    log_probability = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
    at_logits = np.exp(log_probability)
    at_logits[samples, truth] -= 1
    at_logits /= len(inputs)
    at_head = (flat.T @ at_logits).reshape(weights["head"].shape)
    at_output = (at_logits @ head.T * (1 - flat * flat)).reshape(-1, CHANNELS)
    at_hidden = at_output @ weights["output"].T * (hidden > 0)
    at_context = at_hidden.reshape(len(inputs), -1, hidden.shape[1]).sum(axis=1)
    return -float(log_probability[samples, truth].mean()), {
        "convolution": patches.T @ at_hidden,
        "context": inputs[:, 0].T @ at_context,
        "hidden_bias": at_context.sum(axis=0),
        "output": hidden.T @ at_output,
        "output_bias": at_output.sum(axis=0),
        "head": at_head,
        "shared_head": at_head.sum(axis=0),
        "head_bias": at_logits.sum(axis=0),
    }


def _forward(weights: Mapping[str, Array], inputs: Array) -> tuple[Array, Array, Array]:
    """Each window's neighbourhood and hidden layer, a row each, and the sequence (sample, window, channel)."""
    samples, windows = len(inputs), inputs.shape[1] - 1
    padded = inputs[:, np.clip(np.arange(1 - _KERNEL // 2, 1 + windows + _KERNEL // 2), 1, windows)]
    patches = sliding_window_view(padded, _KERNEL, axis=1).transpose(0, 1, 3, 2).reshape(samples, windows, -1).copy()
    # One product for each sample, so that its rounding does not depend on which others are in the block.
    hidden = patches @ weights["convolution"]
    hidden += inputs[:, :1] @ weights["context"] + weights["hidden_bias"]
    sequence = np.tanh(np.maximum(hidden, 0, out=hidden) @ weights["output"] + weights["output_bias"])
    return patches.reshape(samples * windows, -1), hidden.reshape(samples * windows, -1), sequence


def _without_amplitude(statistics: Array) -> NDArray[np.float32]:
    """(sample, window, pol x name): the statistics of the profile scaled to a peak of 1, with levels in logarithms."""
    values = statistics.transpose(0, 2, 1, 3).astype(np.float32, order="C")
    peak = np.maximum(values[:, 0, :, _MAXIMUM].max(axis=1), np.finfo(np.float32).tiny)
    levels = values[..., _LEVELS] / peak[:, None, None, None]
    values[..., _SMOOTHNESS] = levels[..., _DEVIATION] ** 2 / (1 + levels[..., _DEVIATION] ** 2)
    np.arcsinh(values, out=values)  # tames the long tails of kurtosis
    values[..., _LEVELS] = np.log(levels + np.float32(_FLOOR))
    return values.reshape(*values.shape[:2], -1)
