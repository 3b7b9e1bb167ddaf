"""A trained model as an ONNX graph: its first layers, its network, its temperature and its answer 'unknown'."""

import logging
import math
import warnings
from collections.abc import Mapping

import onnx
import torch
from torch import Tensor, nn

from echoform.contracts import Array, InputError
from echoform.contracts.exported import FAMILIARITY, IS_UNKNOWN, PROBABILITY
from echoform.contracts.model import Trained

from .familiarity import from_outputs
from .inference import WithEmbedding
from .network import Network
from .profiles.sequence_net import SequenceNet
from .scans.paper import Ensemble


def check_exportable(trained: Trained) -> None:
    if len(trained.expects) != 1:
        raise InputError(
            f"only models with one input can be exported to ONNX, and '{trained.plugin}' takes "
            f"{' and '.join(trained.expects)}. A stage that makes an input, such as `bp`, cannot go into the file"
        )
    if not isinstance(trained.classifier, Network | Ensemble | SequenceNet):
        raise InputError(f"only networks and their ensembles can be exported to ONNX, not '{trained.plugin}'")
    for member in trained.members:
        check_exportable(member)


def graph_of(
    trained: Trained, reference: Mapping[str, Array], threshold: float | None, examples: Mapping[str, Tensor]
) -> onnx.ModelProto:
    """`examples` are its inputs by name, with only the polarizations that the model uses."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)  # it names every optional library that is not installed
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Answers(trained, reference, threshold).eval(),
                ([x[[0, 0]] for x in examples.values()],),  # a batch of one would be taken for a constant size
                input_names=list(examples),
                output_names=[PROBABILITY, FAMILIARITY, IS_UNKNOWN],
                dynamic_shapes=[[{0: torch.export.Dim("sample")}] * len(examples)],
                optimize=False,  # it would drop the tiny terms that keep a blank input from giving NaN
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise InputError(f"torch cannot export '{trained.plugin}' to ONNX: {cause}") from None
    finally:
        log.setLevel(level)
    assert program is not None
    graph: onnx.ModelProto = program.model_proto
    if graph.graph.input[0].type.tensor_type.shape.dim[0].dim_value:
        raise InputError(
            f"'{trained.plugin}' cannot be exported to ONNX: its module fixes the number of samples. "
            "In its `forward`, write x.shape[0] in place of len(x)"
        )
    for further in graph.graph.input[1:]:  # with a default, it may be left out
        further.type.tensor_type.shape.dim[0].dim_param = "sample_or_one"
        zeros = torch.zeros_like(examples[further.name][:1]).numpy()
        graph.graph.initializer.append(onnx.numpy_helper.from_array(zeros, further.name))
    for node in graph.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    return graph


class _Answers(nn.Module):
    def __init__(self, trained: Trained, reference: Mapping[str, Array], threshold: float | None) -> None:
        super().__init__()
        ((kind, signature),) = trained.expects.items()
        used = trained.pols(kind)
        # The network was built for all polarizations of its training data, and ignores what stands for the others.
        self.sources = (
            [used.index(pol) if pol in used else 0 for pol in signature.pols] if used != signature.pols else []
        )
        self.scores, self.temperature = _scorer(trained), trained.temperature
        self.reference = nn.ParameterDict({name: torch.tensor(values) for name, values in reference.items()})
        self.threshold = -math.inf if threshold is None else threshold

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        values, *further = inputs
        if self.sources:
            values = torch.stack([values[:, source] for source in self.sources], dim=1)
        logits, embedding = self.scores(values, *further)
        familiarity = from_outputs(logits, embedding, dict(self.reference), torch)
        return torch.softmax(logits / self.temperature, dim=1), familiarity, familiarity < self.threshold


def _scorer(trained: Trained) -> nn.Module:
    """A module that gives the logits and the embedding that the model's `predict` gives."""
    if isinstance(trained.classifier, Network):
        return WithEmbedding(trained.classifier.restore(trained))
    return _Votes(trained) if isinstance(trained.classifier, Ensemble) else _OverLooks(trained)


class _Votes(nn.Module):
    def __init__(self, ensemble: Trained) -> None:
        super().__init__()
        self.members = nn.ModuleList(map(_scorer, ensemble.members))
        self.weights = ensemble.state["weight"].tolist()
        self.temperatures = [member.temperature for member in ensemble.members]

    def forward(self, values: Tensor) -> tuple[Tensor, None]:
        votes = [
            weight * torch.softmax(member(values)[0] / temperature, dim=1)
            for member, weight, temperature in zip(self.members, self.weights, self.temperatures, strict=True)
        ]
        return torch.log(torch.stack(votes).sum(0) + 1e-30), None


class _OverLooks(nn.Module):
    def __init__(self, sequence_net: Trained) -> None:
        super().__init__()
        self.member = _scorer(sequence_net.members[0])

    def forward(self, sequences: Tensor) -> tuple[Tensor, Tensor | None]:
        looks = sequences.transpose(1, 2)
        is_seen = looks.flatten(2).abs().amax(2) > 0
        weights = torch.cat([torch.ones_like(is_seen[:, :1]), is_seen[:, 1:]], dim=1).float()[:, :, None]

        def mean(values: Tensor) -> Tensor:
            return (values.reshape(-1, looks.shape[1], values.shape[1]) * weights).sum(1) / weights.sum(1)

        logits, embedding = self.member(looks.flatten(0, 1))
        return mean(logits), None if embedding is None else mean(embedding)
