"""The probability that a look of several pulses, added in power, crosses the threshold. Powers are over the noise's."""

from dataclasses import dataclass

import numpy as np
import scipy.special

from echoform.contracts import Array

_SCORES = np.linspace(-4.5, 8, 36)  # the clutter's local power is sampled at these quantiles of a normal distribution
_WEIGHTS = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()
_LEVELS = np.linspace(-60, 40, 101)  # dB of the signal over the threshold


def swerling_1(snr: Array, threshold: Array, pulses: int) -> Array:
    """For an echo that is steady through a look and Rayleigh between looks. `threshold` is on the sum of the powers.

    With n = pulses - 1, u = pulses snr / (1 + pulses snr) and P the regularized incomplete gamma function, it is
    1 - P(n, T) + u^-n P(n, uT) exp(-(1 - u) T) (Swerling, Probability of Detection for Fluctuating Targets, 1954).
    """
    n, rest = pulses - 1, 1 / (1 + pulses * snr)
    rest, total = np.broadcast_arrays(rest, threshold)
    x = (1 - rest) * total
    weak, logarithm = x < n, np.empty(x.shape)
    # For a weak echo u^-n overflows and P underflows, so there P is written as Kummer's function.
    series = np.log(scipy.special.hyp1f1(1, pulses, x[weak]))
    logarithm[weak] = series + n * np.log(total[weak]) - total[weak] - scipy.special.gammaln(pulses)
    logarithm[~weak] = -(rest * total)[~weak]
    if not n:
        return np.asarray(np.exp(logarithm))
    logarithm[~weak] += np.log(scipy.special.gammainc(n, x[~weak])) - n * np.log1p(-rest[~weak])
    return np.asarray(scipy.special.gammaincc(n, threshold) + np.exp(logarithm))


@dataclass(frozen=True)
class Detector:
    """For each of some ranges, a table of the probability against the signal.

    The clutter is steady through a look, as the target is, so the two add up to one Swerling 1 echo. Its local power
    has a gamma distribution. The threshold gives exactly the rate of false alarms, as an ideal CFAR would.
    """

    signal_db: Array
    """(range, level)"""
    probability: Array
    """(range, level)"""

    @classmethod
    def of(cls, clutter: Array, shape: Array, pulses: int, false_alarm: float) -> "Detector":
        """From the clutter's mean power (range,) and the shape of its K distribution (range,)."""
        quantiles = scipy.special.gammainccinv(shape[:, None], scipy.special.ndtr(-_SCORES))
        local = (clutter / shape)[:, None] * quantiles
        low, high = np.full(len(clutter), 1e-3), 50 * pulses * (1 + local[:, -1])
        while (high > 1.0001 * low).any():
            middle = np.sqrt(low * high)
            too_low = swerling_1(local, middle[:, None], pulses) @ _WEIGHTS > false_alarm
            low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
        signal_db = 10 * np.log10(high / pulses)[:, None] + _LEVELS
        by_level = [swerling_1(local + 10 ** (one[:, None] / 10), high[:, None], pulses) for one in signal_db.T]
        return cls(signal_db, (np.array(by_level) @ _WEIGHTS).T)

    def at(self, place: int, signal_db: Array) -> Array:
        return np.asarray(np.interp(signal_db, self.signal_db[place], self.probability[place]))
