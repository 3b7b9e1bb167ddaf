"""Naming the objects in a scan, with exported models and no training libraries."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from echoform.contracts import Array, InputError
from echoform.contracts.exported import IS_UNKNOWN, PROBABILITY, ExportedModel, quiet_onnxruntime
from echoform.contracts.plugins import install_hint
from echoform.signal.rail import Removal, piece_positions, without_background

from .fitting import CHANNELS
from .order import Plan
from .record import UNKNOWN, Verdict
from .rig_file import RigFile, span

_POSITION_TOLERANCE = 1e-4  # m


class OnnxModel:
    """A file from `orchestrator export MODEL FILE.onnx`."""

    def __init__(self, path: Path, threshold: float | None = None) -> None:
        try:
            onnxruntime = quiet_onnxruntime()
        except ImportError:
            raise InputError(f"a model needs onnxruntime. {install_hint('serve')}") from None
        self.path = path
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # idle worker threads spin, and would pre-empt the sweeps
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base class
            raise InputError(f"{path}: cannot read an ONNX model ({error})") from None
        try:
            self.about = ExportedModel.from_metadata(self._session.get_modelmeta().custom_metadata_map)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        if self.about.kind != "scans":
            raise self.refusal(self.about.kind, "the scans of a rail radar")
        self.threshold = self.about.threshold if threshold is None else threshold
        position = np.array(self.about.expects.coordinates["position"], dtype=float)
        self.position = position - position[0]
        self.background: Removal = self.about.expects.attributes["background_removed"]

    def check_rig(self, settings: RigFile) -> None:
        """Refuse a model that was trained on another sort of radar."""
        expects, swept = self.about.expects, settings.sweep.frequencies()
        frequency = np.array(expects.coordinates["frequency"], dtype=float)
        if len(frequency) != len(swept) or np.abs(frequency - swept).max() > swept[1] - swept[0]:
            raise self.refusal(f"{len(frequency)} points of {span(frequency)}", f"{len(swept)} of {span(swept)}")
        if expects.is_complex != settings.is_complex:
            raise self.refusal(CHANNELS[expects.is_complex], CHANNELS[settings.is_complex])
        self.pol_rows(settings.polarizations)

    def pol_rows(self, measured: Sequence[str]) -> list[int]:
        """Where the model's polarizations are among those measured."""
        wanted = self.about.expects.pols
        if wanted == ("unknown",) and len(measured) == 1:
            return [0]
        if not set(wanted) <= set(measured):
            raise self.refusal(" and ".join(wanted), " and ".join(measured))
        return [measured.index(pol) for pol in wanted]

    def outputs(self, signal: Array) -> dict[str, Array]:
        """By name, from (sample, pol, sweep, position) with the background already removed."""
        pairs = np.stack([signal.real, signal.imag], axis=-1) if self.about.expects.is_complex else signal
        values = self._session.run(None, {self.about.expects.array: np.ascontiguousarray(pairs, np.float32)})
        return {output.name: value for output, value in zip(self._session.get_outputs(), values, strict=True)}

    def verdicts(self, signal: Array) -> list[Verdict]:
        verdicts, outputs = [], self.outputs(signal)
        unfamiliar = outputs.get(IS_UNKNOWN, np.zeros(len(signal), dtype=bool))  # a file of version 1 has none
        for row, is_unfamiliar in zip(outputs[PROBABILITY], unfamiliar, strict=True):
            likeliest, confidence = self.about.classes[row.argmax()], float(row.max())
            label = UNKNOWN if is_unfamiliar or confidence < self.threshold else likeliest
            verdicts.append(
                Verdict(label=label, likeliest=likeliest, confidence=confidence, positions=signal.shape[-1])
            )
        return verdicts

    def refusal(self, trained_on: str, given: str) -> InputError:
        return InputError(f"{self.path.name} was trained on {trained_on}, not on {given}")


class Recogniser:
    """The model for whole pieces of a scan and, for feedback scans, one for a few positions of each."""

    def __init__(self, full: OnnxModel, coarse: OnnxModel | None = None) -> None:
        self.full, self.coarse = full, coarse
        self.models = [full] if coarse is None else [full, coarse]
        self.coarse_columns = np.arange(len(full.position))
        """Which of a piece's positions the coarse model sees."""
        if coarse is None:
            return
        apart = np.abs(coarse.position[:, None] - full.position)
        self.coarse_columns = apart.argmin(axis=1)
        if apart.min(axis=1).max() > _POSITION_TOLERANCE or len(coarse.position) >= len(full.position):
            raise InputError(f"{coarse.path.name} must be trained on some of {full.path.name}'s positions: use `every`")
        if coarse.about.classes != full.about.classes:
            raise InputError(f"{coarse.path.name} and {full.path.name} were trained on different classes")
        if "mean" in (coarse.background, full.background):
            raise InputError(
                "a feedback scan cannot remove the mean of positions that it may never visit. "
                "Train both models with background: measured or none"
            )

    def pieces(self, plan: Plan) -> NDArray[np.intp]:
        """(piece, position) indices into the scan, cut as the `segment` stage cuts them. It must suit the models."""
        for model in self.models:
            model.pol_rows(plan.pol)
        width = len(self.full.position)
        count = len(plan.labels) or max(1, plan.positions // width)
        if count * width > plan.positions:
            raise self.full.refusal(f"{width} positions for each object", f"{plan.positions} for {count}")
        if np.abs(np.arange(width) * plan.step - self.full.position).max() > _POSITION_TOLERANCE:
            raise self.full.refusal(f"steps of {self.full.position[1]:g} m", f"{plan.step:g} m")
        return piece_positions(plan.positions, count, width)

    def run(self, plan: Plan, empty: Array | None, measure: Callable[[list[int]], Array]) -> list[Verdict]:
        """A verdict for each piece. `measure` adds these positions, and gives the (pol, sweep, position) so far.

        `empty` is the signal of the day's empty scene, if a model needs it.
        """

        def judge(model: OnnxModel, pieces: NDArray[np.intp], signal: Array) -> list[Verdict]:
            echoes = without_background(signal, model.background, empty)[model.pol_rows(plan.pol)]
            return model.verdicts(np.moveaxis(echoes[..., pieces], -2, 0))

        pieces = self.pieces(plan)
        if self.coarse is None or not plan.feedback:
            return judge(self.full, pieces, measure(list(range(plan.positions))))
        few = pieces[:, self.coarse_columns]
        verdicts = judge(self.coarse, few, measure(few.ravel().tolist()))
        if unsure := [piece for piece, verdict in enumerate(verdicts) if verdict.label == UNKNOWN]:
            rest = pieces[unsure]
            for piece, verdict in zip(unsure, judge(self.full, rest, measure(rest.ravel().tolist())), strict=True):
                verdicts[piece] = verdict
        return verdicts
