"""Several small GRUs at once, for a CPU.

GRUs of a few units cost by the operation, whatever their width. So they run as one, with a backward pass that takes
three operations a step where autograd takes dozens.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn


def run_side_by_side(grus: Sequence[nn.GRU], sequence: Tensor) -> Tensor:
    """(sample, step, unit): each GRU on its own channels of (sample, step, channel), from a state of zeros."""
    joined = [_join(same_role) for same_role in zip(*(gru.parameters() for gru in grus), strict=True)]
    values = sequence.permute(1, 2, 0).contiguous()  # with samples last, each gate is one block of memory
    for start in range(0, len(joined), 4):
        input_weight, state_weight, input_bias, state_bias = joined[start : start + 4]
        driven = torch.baddbmm(input_bias[:, None], input_weight.expand(len(values), -1, -1), values)
        values = _Recurrence.apply(driven, state_weight, state_bias)  # type: ignore[no-untyped-call]
    return values.permute(2, 0, 1)


def _join(weights: Sequence[Tensor]) -> Tensor:
    """One bias, or one matrix that is block-diagonal within each of the three gates."""
    gates = zip(*(weight.chunk(3) for weight in weights), strict=True)
    if weights[0].ndim == 1:
        return torch.cat([piece for gate in gates for piece in gate])
    return torch.cat([torch.block_diag(*gate) for gate in gates])  # type: ignore[no-untyped-call]


class _Recurrence(torch.autograd.Function):
    """One layer's states (step, unit, sample), from its input's part of the gates (step, gate x unit, sample)."""

    @staticmethod
    def forward(context: Any, driven: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        steps, units = len(driven), weight.shape[1]
        gates, candidate = driven + bias[:, None], driven[:, 2 * units :].clone()
        reset, update, recalled = gates.chunk(3, dim=1)
        recalled[:] = bias[2 * units :, None]
        states = driven.new_zeros(steps + 1, units, driven.shape[2])
        by_step = (gates, gates[:, : 2 * units], reset, update, recalled, candidate, states[:-1], states[1:])
        for sums, gated, r, z, memory, new, before, after in zip(*by_step, strict=True):
            sums.addmm_(weight, before)
            gated.sigmoid_()
            torch.lerp(new.addcmul_(r, memory).tanh_(), before, z, out=after)
        context.save_for_backward(gates, candidate, states, weight)
        return states[1:]

    @staticmethod
    def backward(context: Any, *at_outputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        gates, candidate, states, weight = context.saved_tensors
        reset, update, recalled = gates.chunk(3, dim=1)
        # The slope of each state against its step's gates, for all steps at once.
        renewed = 1 - update
        by_candidate = renewed * (1 - candidate * candidate)
        by_recalled = by_candidate * reset
        by_reset, by_update = by_recalled * recalled * (1 - reset), (states[:-1] - candidate) * update * renewed
        slopes = torch.stack([by_reset, by_update, by_recalled], dim=1)
        at_gates, at_states = slopes.flatten(1, 2), torch.cat([torch.zeros_like(states[:1]), at_outputs[0]])
        by_step = list(zip(slopes, at_gates, update, at_states[:-1], at_states[1:], strict=True))
        transposed = weight.T
        for slope, at_sums, z, before, after in reversed(by_step):
            slope.mul_(after)
            before.addcmul_(z, after).addmm_(transposed, at_sums)
        at_weight, at_bias = (at_gates @ states[:-1].mT).sum(0), at_gates.sum((0, 2))
        slopes[:, 2] = by_candidate * at_states[1:]
        return at_gates, at_weight, at_bias
