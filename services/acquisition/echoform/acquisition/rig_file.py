"""The rig file: everything that software cannot find out about one rail radar."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from echoform.contracts import InputError, InputPath, Parameters
from echoform.contracts.units import Hertz, Metres, Seconds, Volts

ISM_BAND = (24.0e9, 24.25e9)  # Hz
MAX_POINTS = 16_384
MAX_POSITIONS = 10_000
MAX_AVERAGES = 256
MAX_HALF_STEPS_PER_SECOND = 500  # a loaded 28BYJ-48 stalls above this
MAX_PULSES_PER_SECOND = 10_000  # steps are timed in Python, and start without a ramp
_SPI0_PINS = (7, 8, 9, 10, 11)


def _in_case(spell: Callable[[str], str]) -> BeforeValidator:
    return BeforeValidator(lambda value: spell(value) if isinstance(value, str) else value)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(names)) < len(names):
        raise ValueError("name each polarization once")
    return names


def _rising_table(rows: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    ordered = tuple(sorted(rows))
    if len(ordered) == 1:
        raise ValueError("a tuning table needs at least two rows")
    for (volts, hertz), (next_volts, next_hertz) in pairwise(ordered):
        if volts == next_volts or hertz >= next_hertz:
            raise ValueError(f"the frequency must rise with the voltage, and does not at {next_volts:g} V")
    if ordered and ordered[0][1] < 1e9:
        raise ValueError(f"{ordered[0][1]:g} Hz is not a radar frequency: write rows such as [1.2 V, 24.05 GHz]")
    return ordered


Pin = Annotated[int, Field(ge=0, le=27, strict=True)]
AdcInput = Annotated[int, Field(ge=0, le=7, strict=True)]
Polarization = Annotated[Literal["HH", "VV"], _in_case(str.upper)]
Polarizations = Annotated[
    tuple[Polarization, ...], Field(min_length=1), BeforeValidator(_listed), AfterValidator(_distinct)
]
Tuning = Annotated[tuple[tuple[Volts, Hertz], ...], AfterValidator(_rising_table)]


class Line(Parameters):
    pin: Pin
    """BCM number."""
    active: Annotated[Literal["high", "low"], _in_case(str.lower)]
    """The level that means "on", or "pressed"."""

    def level(self, on: bool) -> bool:
        return on == (self.active == "high")


class Converter(Parameters):
    """An ADS1256 and a DAC8532 on one SPI bus. The pins default to Waveshare's High-Precision AD/DA board."""

    dac_reference: Volts = Field(ge=1, le=5.5)
    """The DAC's full scale, set by the VREF jumper."""
    adc_reference: Volts = Field(2.5, ge=0.5, le=2.6)
    rate: Literal[30000, 15000, 7500, 3750, 2000, 1000, 500, 100] = 30000
    """The ADC's samples per second. Slower is quieter, and leaves the Pi more time for each read."""
    spi: str = Field("/dev/spidev0.0", pattern=r"^/dev/spidev[0-9]{1,2}\.[0-9]$")
    spi_clock: Hertz = Field(1.8e6, ge=1e5, le=1.92e6)
    drdy: Pin = 17
    reset: Pin = 18
    power_down: Pin = 27
    adc_select: Pin = 22
    dac_select: Pin = 23

    @model_validator(mode="after")
    def _read_fits_in_a_conversion(self) -> Self:
        if 40 / self.spi_clock > (1 / self.rate + 150e-6) / 2:
            raise ValueError(f"an spi_clock of {self.spi_clock:g} Hz is too slow for a rate of {self.rate}")
        return self


class Module(Parameters):
    """One radar module, such as an IVS-362."""

    pol: Polarizations
    """HH or VV. Both, as a list, for a module that the operator turns."""
    limits: tuple[Volts, Volts]
    """The lowest and highest tuning voltage that the module may be given."""
    tuning: Tuning
    """Rows of [voltage, frequency], measured on this very module. Nothing transmits while it is empty."""
    enable: Line | None
    """The pin that switches the module on. With `null` it cannot be switched off, only tuned into the band."""
    i: AdcInput
    """The ADC input of IF1."""
    q: AdcInput | None = None
    """The ADC input of IF2. Without it, scans have one real channel."""
    dac: Annotated[Literal["A", "B"], _in_case(str.upper)] = "A"
    monitor: AdcInput | None = None
    """An ADC input wired to the tuning voltage, which is then verified before the module is switched on."""
    offset: Volts = 2.5
    """The level at which the IF outputs rest. It is subtracted from every sample."""
    gain: float = Field(1.0, gt=0)
    """Of any amplifier before the ADC. Samples are divided by it, so that changing it changes no model's input."""
    clips: tuple[Volts, Volts] = (0.05, 4.95)
    """The IF levels at and beyond which a sample counts as clipped."""

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        if not 0 <= self.limits[0] < self.limits[1]:
            raise ValueError("limits must be [lowest, highest], from 0 V up")
        if self.clips[0] >= self.clips[1]:
            raise ValueError("clips must be [lowest, highest]")
        return self

    @property
    def name(self) -> str:
        return f"the {'/'.join(self.pol)} module"

    @property
    def channels(self) -> tuple[int, ...]:
        return (self.i,) if self.q is None else (self.i, self.q)

    def volts_for(self, frequency: NDArray[np.float64]) -> NDArray[np.float64]:
        """The tuning voltage for each frequency in Hz. The table is never extrapolated."""
        if not self.tuning:
            raise InputError(f"{self.name} has no tuning table. Measure one, and write it in the rig file as 'tuning'")
        volts, hertz = np.array(self.tuning).T
        if frequency.min() < hertz[0] - 1 or frequency.max() > hertz[-1] + 1:
            raise InputError(f"the sweep covers {span(frequency)}, but {self.name}'s tuning table only {span(hertz)}")
        needed = np.interp(frequency, hertz, volts)
        if needed.min() < self.limits[0] - 1e-9 or needed.max() > self.limits[1] + 1e-9:
            raise InputError(
                f"the sweep needs {needed.min():.3f} to {needed.max():.3f} V, "
                f"outside {self.name}'s limits of {self.limits[0]:g} to {self.limits[1]:g} V"
            )
        return needed

    @property
    def parking_volts(self) -> float:
        """The allowed voltage that comes nearest to the middle of the ISM band."""
        if not self.tuning:
            return self.limits[0]
        volts, hertz = np.array(self.tuning).T
        return float(np.clip(np.interp(np.mean(ISM_BAND), hertz, volts), *self.limits))


def span(frequency: NDArray[np.float64], digits: int = 6) -> str:
    return f"{frequency.min() / 1e9:.{digits}g} to {frequency.max() / 1e9:.{digits}g} GHz"


def leaves_band(center: float, bandwidth: float) -> bool:
    return center - bandwidth / 2 < ISM_BAND[0] or center + bandwidth / 2 > ISM_BAND[1]


class FrequencySweep(Parameters):
    center: Hertz = Field(24.125e9, gt=0)
    bandwidth: Hertz = Field(200e6, ge=1e6)
    """The default leaves 25 MHz for drift at each edge of the ISM band."""
    points: int = Field(1024, ge=8, le=MAX_POINTS)
    allow_out_of_band: bool = False
    """Permit a sweep outside 24.00 to 24.25 GHz. That takes a licence or a screened room."""
    flyback: Seconds = Field(0.01, ge=0, le=1)
    """The pause after the voltage jumps back to the start of the sweep."""
    settle: Seconds = Field(10e-6, ge=10e-6, le=0.1)
    """The pause after each voltage step."""
    range_offset: Metres = 0.0
    """The radar's internal delay, as `acquisition calibrate` reports it."""

    def frequencies(self) -> NDArray[np.float64]:
        """(points,) in Hz, rising."""
        return np.linspace(self.center - self.bandwidth / 2, self.center + self.bandwidth / 2, self.points)

    @model_validator(mode="after")
    def _stays_in_band(self) -> Self:
        if not self.allow_out_of_band and leaves_band(self.center, self.bandwidth):
            raise ValueError(
                f"a sweep of {span(self.frequencies())} leaves the ISM band, 24 to 24.25 GHz. Narrow it or, with a "
                "licence or a screened room, set 'allow_out_of_band: true'"
            )
        return self


class StepDirection(Parameters):
    """An A4988, a DRV8825 or the like."""

    step: Pin
    direction: Pin
    enable: Line


class Rail(Parameters):
    travel: Metres = Field(gt=0, le=20)
    """How far the carriage can go from its home switch or start mark."""
    steps_per_mm: float = Field(gt=0, le=10_000)
    """Half steps for `coils`, pulses for `driver`."""
    speed_mm_per_s: float = Field(gt=0)
    coils: tuple[Pin, Pin, Pin, Pin] | None = None
    """IN1 to IN4 of a ULN2003, for a four-coil motor such as the 28BYJ-48."""
    driver: StepDirection | None = None
    reverse: bool = False
    """Set it if the carriage runs the wrong way."""
    home: Line | None = None
    """A switch at the start of the rail. Without one, the operator is asked to put the carriage there."""
    backlash: Metres = Field(0.002, ge=0, le=0.05)
    """At least the drive's slack. Every position is approached forwards over this distance."""
    settle: Seconds = Field(0.2, ge=0, le=60)
    """The pause after a move, for vibration to die."""

    @model_validator(mode="after")
    def _has_one_motor_that_keeps_up(self) -> Self:
        if (self.coils is None) == (self.driver is None):
            raise ValueError("give either 'coils' or 'driver'")
        most = MAX_HALF_STEPS_PER_SECOND if self.coils else MAX_PULSES_PER_SECOND
        if self.speed_mm_per_s * self.steps_per_mm > most:
            raise ValueError(f"speed_mm_per_s may be {most / self.steps_per_mm:.3g} at most: {most} steps a second")
        if self.backlash >= self.travel:
            raise ValueError("backlash must be less than travel")
        return self

    @property
    def reach(self) -> float:
        """The farthest position in metres. Position 0 lies `backlash` from home."""
        return self.travel - self.backlash


class ScanDefaults(Parameters):
    """The scan that is taken unless its order says otherwise."""

    start: Metres = Field(0.0, ge=0)
    step: Metres = Field(0.01, gt=0)
    positions: int = Field(60, ge=1, le=MAX_POSITIONS)
    averages: int = Field(1, ge=1, le=MAX_AVERAGES)
    """Frequency sweeps at each position."""


Fault = Literal[
    "drdy high", "drdy low", "dead adc", "frozen adc", "brown-out", "pre-empted read",
    "dead module", "open tuning wire", "dead home switch", "slipping",
]  # fmt: skip


class Reflector(Parameters):
    x: Metres
    """Along the rail."""
    y: Metres = Field(gt=0)
    """In front of it."""
    amplitude: Volts = 0.03
    """Its IF amplitude at 1 m, on the antenna's axis."""


class Emulator(Parameters):
    """The world of an emulated rig, where it differs from what the rest of the rig file believes."""

    replay: InputPath | None = None
    """A scans dataset to stand in front of the radar, in place of `reflectors`."""
    sample: str | None = None
    """The id of the sample to replay. By default the one named as the scene, or else the first of its sort."""
    reflectors: tuple[Reflector, ...] | None = None
    """The same for every scene. By default each label stands for an object of its own sort."""
    noise: Volts = Field(10e-6, ge=0)
    """Rms, in each conversion."""
    carriage: Metres = Field(0.05, ge=0)
    """Where the carriage stands at first."""
    slack: Metres = Field(0.0, ge=0)
    """The drive's true backlash."""
    tuning: Tuning = ()
    """The modules' true tuning table."""
    range_offset: Metres | None = None
    """The true internal delay, for `reflectors`."""
    dac_reference: Volts | None = None
    """The DAC's true full scale."""
    adc_stays_halted: bool = True
    """Whether SYNC holds while the ADC is deselected, as the driver needs. If not, it converts again at once."""
    call_time: Seconds = Field(0.0, ge=0)
    """Virtual time that each SPI or GPIO call costs."""
    pace: float = Field(0.0, ge=0)
    """Real seconds for each virtual second: 1 runs at the speed of hardware, 0 as fast as it can."""
    fault: Fault | None = None
    fault_after: int = Field(0, ge=0)
    """The number of conversions that go well first."""


class RigFile(Parameters):
    """One rail radar. It is emulated if, and only if, it has an `emulator` section."""

    converter: Converter
    modules: tuple[Module, ...] = Field(min_length=1, max_length=2)
    rail: Rail
    sweep: FrequencySweep = FrequencySweep()
    scan: ScanDefaults = ScanDefaults()
    emulator: Emulator | None = None

    @model_validator(mode="before")
    @classmethod
    def _empty_emulator_section_counts(cls, values: Any) -> Any:
        """A bare `emulator:` line must not start real hardware."""
        bare = isinstance(values, dict) and values.get("emulator", {}) is None
        return {**values, "emulator": {}} if bare else values

    @model_validator(mode="after")
    def _modules_can_sweep(self) -> Self:
        if len(self.modules) == 2:
            first, second = self.modules
            if sorted(first.pol + second.pol) != ["HH", "VV"] or first.dac == second.dac:
                raise ValueError(
                    "with two modules, one must be HH and the other VV, and one must be on dac A and the other on B"
                )
            if first.enable is None or second.enable is None:
                raise ValueError("two modules each need an 'enable' pin, or they would jam each other")
            if len(first.channels) != len(second.channels):
                raise ValueError("give 'q' for both modules or for neither")
        for module in self.modules:
            if module.limits[1] > self.converter.dac_reference:
                raise ValueError(f"{module.name}'s limits go above the dac_reference")
            if module.tuning:
                module.volts_for(self.sweep.frequencies())
        return self

    @model_validator(mode="after")
    def _nothing_is_wired_twice(self) -> Self:
        pins = self.pins()
        for pin, count in Counter(pins.values()).items():
            users = " and ".join(name for name in pins if pins[name] == pin)
            if count > 1 or pin in _SPI0_PINS:
                raise ValueError(f"pin {pin} is given to {users}{'' if count > 1 else ', but belongs to the SPI bus'}")
        inputs = Counter(number for module in self.modules for number in (*module.channels, module.monitor))
        for number, count in inputs.items():
            if number is not None and count > 1:
                raise ValueError(f"ADC input {number} is given to {count} signals")
        return self

    def pins(self) -> dict[str, int]:
        """Every GPIO pin in use, by its place in the file."""
        converter = ("drdy", "reset", "power_down", "adc_select", "dac_select")
        pins = {f"converter.{name}": getattr(self.converter, name) for name in converter}
        pins |= {f"modules.{n}.enable": module.enable.pin for n, module in enumerate(self.modules) if module.enable}
        pins |= {f"rail.coils.{n}": pin for n, pin in enumerate(self.rail.coils or ())}
        if driver := self.rail.driver:
            pins |= {"rail.driver.step": driver.step, "rail.driver.direction": driver.direction}
            pins["rail.driver.enable"] = driver.enable.pin
        if self.rail.home:
            pins["rail.home"] = self.rail.home.pin
        return pins

    @property
    def polarizations(self) -> tuple[str, ...]:
        return tuple(sorted(pol for module in self.modules for pol in module.pol))

    @property
    def is_complex(self) -> bool:
        """Whether scans hold I + jQ."""
        return self.modules[0].q is not None

    def module_for(self, pol: str) -> Module:
        for module in self.modules:
            if pol in module.pol:
                return module
        raise InputError(f"the rig measures {' and '.join(self.polarizations)}, not {pol}")
