"""The analogue side: radar modules between the DAC's outputs and the ADC's inputs."""

from collections.abc import Mapping, Sequence

from ..errors import Violation
from ..hardware.board import Hands
from ..rig_file import Emulator, Module, Reflector, RigFile
from .dac8532 import EmulatedDac8532
from .objects import reflectors_of
from .rail import EmulatedRail
from .scene import Echo, PointScene, ReplayedScene, along_line

_SUPPLY = 5.0  # V: the IF outputs stay between 0 and this
_CALIBRATION_AMPLITUDE = 0.1  # V at 1 m


class EmulatedModule:
    def __init__(self, module: Module, world: Emulator) -> None:
        self.settings = module
        self.output = "AB".index(module.dac)
        self.pol: str = module.pol[0]
        self.on = module.enable is None
        table = world.tuning or module.tuning or ((0.7, 24.0e9), (2.5, 24.25e9))
        self._volts, self._hertz = zip(*table, strict=True)

    def frequency(self, volts: float) -> float:
        return along_line(volts, self._volts, self._hertz).real


class EmulatedBench(Hands):
    def __init__(self, settings: RigFile, world: Emulator, dac: EmulatedDac8532, rail: EmulatedRail) -> None:
        self._settings, self._world, self._dac, self._rail = settings, world, dac, rail
        self._range_offset = settings.sweep.range_offset if world.range_offset is None else world.range_offset
        self.modules = [EmulatedModule(module, world) for module in settings.modules]
        self._wired = {
            number: module
            for module in self.modules
            for number in (*module.settings.channels, module.settings.monitor)
            if number is not None
        }
        self.unpowered = self.untuned = False
        """Faults: the modules have no supply, or no tuning voltage."""
        self.arrange("")

    def arrange(self, scene: str, objects: Sequence[tuple[str, float]] = (), empty: bool = False) -> None:
        if self._world.replay:
            self._show(ReplayedScene(self._settings, self._world, scene, empty))
        else:
            reflectors = reflectors_of(scene, objects) if self._world.reflectors is None else self._world.reflectors
            self._show(PointScene(() if empty else reflectors, self._range_offset))

    def place_reflector(self, distance: float) -> None:
        reflector = Reflector(x=self._position, y=distance, amplitude=_CALIBRATION_AMPLITUDE)
        self._show(PointScene([reflector], self._range_offset))

    def turn_module(self, pol: str) -> None:
        self.modules[0].pol = pol

    def push_carriage_home(self) -> None:
        self._rail.put_at(0.0)

    def pins_changed(self, levels: Mapping[int, bool]) -> None:
        for module in self.modules:
            if enable := module.settings.enable:
                module.on = levels[enable.pin] == enable.level(True)
                if module.on:
                    self.check_tuning(module)
        if sum(module.on for module in self.modules) > 1:
            raise Violation("two modules transmit at once")

    def check_tuning(self, module: EmulatedModule) -> None:
        volts, (low, high) = self._dac.volts(module.output), module.settings.limits
        if not low - 1e-9 <= volts <= high + 1e-9:
            raise Violation(f"{module.settings.name} is on at {volts:.3f} V, outside its limits")

    def mean_volts(self, channel: int, start: float, end: float) -> float:
        """The mean level of an ADC input between two times, over every tuning voltage that stood between them."""
        module = self._wired.get(channel)
        if module is None:
            return 0.0
        total, until = 0.0, end
        for settled, tuning in reversed(self._dac.history[module.output]):
            if settled < until:
                total += (until - max(settled, start)) * self._level(module, channel, tuning)
                until = settled
                if settled <= start:
                    break
        return total / (end - start)

    def _level(self, module: EmulatedModule, channel: int, tuning: float) -> float:
        settings = module.settings
        if channel == settings.monitor:
            return tuning
        if not module.on or self.unpowered:
            return 0.0
        view = module.pol, self._rail.position
        if view != self._view:
            self._view: tuple[str, float] | None = view
            self._echo: Echo = self._scene.echo(module.pol, self._position)
        echo = settings.gain * self._echo(module.frequency(0.0 if self.untuned else tuning))
        return min(_SUPPLY, max(0.0, settings.offset + (echo.real if channel == settings.i else echo.imag)))

    @property
    def _position(self) -> float:
        return self._rail.position - self._settings.rail.backlash

    def _show(self, scene: PointScene | ReplayedScene) -> None:
        self._scene, self._view = scene, None
