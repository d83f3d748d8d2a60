"""A firmware image on the engine: what only a simulator can do with it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from ladderlab import _engine
from ladderlab.core.arguments import thread_count
from ladderlab.core.arrays import Rows
from ladderlab.core.errors import SimulationError, warn
from ladderlab.core.window import Window
from ladderlab.firmware.calling import PREFIX
from ladderlab.firmware.constructors import constructors
from ladderlab.firmware.foreign import ForeignProgram
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.protocol import Status, decode_replies, encode_requests, request_count
from ladderlab.rigs.base import Inputs, Replies
from ladderlab.rigs.sim import strays
from ladderlab.rigs.sim.caller import Caller, Spans
from ladderlab.rigs.sim.engine import Call, Job, More, Outcomes, Recording, load_image
from ladderlab.rigs.sim.other_rams import OtherRams
from ladderlab.rigs.sim.records import Audit, Dependence, Fault, Faulted
from ladderlab.rigs.sim.secret_places import derived_by_setup, given_secrets
from ladderlab.rigs.trigger import trigger_for

BUFFERS = PREFIX + "buffers"
"""Where targets/common/own/any_call.c has the buffers."""
BOOT_CYCLES = 10_000_000
_CONSTRUCTOR_CYCLES = 50_000_000
_NOWHERE = 1
"""No instruction has an odd address."""
_CALL_CYCLES = 10_000
"""The harness calls the function under test within so many cycles of the trigger's rise."""
_SLOW_INSTRUCTION = 8
"""No stretch of code takes more cycles than this for each instruction, on average."""
OWN_CODE_FACTOR = 4
"""Outside code may be built without optimization."""


class Simulator:
    """An image on the engine. It runs from the reset vector once, and every run starts from that snapshot.

    Another toolchain's image is not booted: its function is called, with its data in place.
    """

    def __init__(self, firmware: Firmware, timing: str | None = None, jobs: int | None = None) -> None:
        chip, program = firmware.target.chip, firmware.program
        self.firmware = firmware
        self.timing = firmware.timing_name(timing)
        self.jobs = thread_count(jobs)
        self.limit = firmware.target.core.cycle_limit
        if firmware.own:
            self.limit *= OWN_CODE_FACTOR
        self._is_called = isinstance(program, ForeignProgram)
        more = More()
        if isinstance(program, ForeignProgram):
            layout, (flash, *others) = program.memory, program.memory.flashes
            memories = {"flash": flash, "ram": program.ram}
            more = More(others, layout.other_rams, layout.other_code, layout.peripherals)
            chip = {**chip, **{name: [memory.start, len(memory)] for name, memory in memories.items()}}
            stack, ram, buffers = program.stack, program.ram_segments, program.stack.stop
        else:
            stack, ram = range(program.symbol("__stack_limit"), program.symbol("__stack_top")), []
            buffers = program.symbol(BUFFERS) if program.has(BUFFERS) else -(-stack.start // 8) * 8
        self.ram = range(chip["ram"][0], sum(chip["ram"]))
        self.stack_top = stack.stop
        self.scratch = -(-stack.start // 8) * 8
        """The start of the RAM that the firmware's data leaves free."""
        self._engine = load_image(
            chip,
            program.segments,
            self.timing,
            ram=ram,
            more=more,
            stack_limit=stack.start,
            declassified=program.symbol("declassified") if program.has("declassified") else None,
        )
        self.caller = Caller(firmware, self.registers, buffers, self.stack_top)
        if self._is_called:
            self._construct()
        else:
            with self._explained():
                self._engine.boot(BOOT_CYCLES)

    def _construct(self) -> None:
        """A constructor that fails may be for a part of the product that the function does not need."""
        program = self.firmware.program
        for address in constructors(program, self.firmware.target.core):
            try:
                self._engine.keep(
                    Job(Call(address, (), self.stack_top, (), (0, 0)), 1, _CONSTRUCTOR_CYCLES, 1)
                )
            except _engine.Failure as failure:
                _, at, message = failure.args
                name = program.locate(address).function
                warn(
                    f"the constructor {name} is left out, since it failed in {program.locate(at)}: {message}"
                )

    @property
    def registers(self) -> list[tuple[str, int]]:
        """The name and the width of each register."""
        return self._engine.registers

    def live(self) -> _engine.Live:
        """A booted machine of its own, which keeps its state from one `exchange` to the next."""
        return self._engine.live()

    def at_entry(self, inputs: Inputs) -> _engine.Live:
        """A machine of its own that is about to enter the function under test, with the first input."""
        job = self.job(inputs[:1])
        if isinstance(start := job.start, Call):
            with self._explained():
                return self._engine.begin(job)
        machine = self.live()
        machine.exchange(start[0].tobytes(), 1)
        entry, last = self.firmware.program.symbol(self.firmware.function), machine.cycles + self.limit
        with self._explained():
            while machine.pc != entry and machine.cycles < last:
                machine.step()
        return machine

    def run_on(self, machine: _engine.Live, cycles: int) -> None:
        """Let one of `live`'s machines go on for so many cycles, or a few more."""
        last, step = machine.cycles + cycles, machine.step
        with self._explained():
            while (left := last - machine.cycles) > 0:
                for _ in range(-(-left // _SLOW_INSTRUCTION)):
                    step()
                if machine.cycles == last - left:  # a call has returned
                    break

    def cycles_to_trigger(self, inputs: Inputs) -> int:
        """How long the first input's run takes until the trigger rises for all of it, as a `Fault` counts."""
        entry = self.firmware.program.symbol(self.firmware.function)
        after_rise = int(np.argmax(self.program_counters(self.job(inputs[:1]), 0, _CALL_CYCLES) == entry))
        return self.at_entry(inputs).cycles - self.live().cycles - after_rise

    def job(self, inputs: Inputs, window: Window | None = None, *, finish: bool = True) -> Job:
        """A run on each input, with the trigger high for a window of steps, or else throughout."""
        if self._is_called:
            return Job(self.direct_call(inputs), len(inputs), self.limit, self.jobs)
        trigger, size = trigger_for(window, finish), self.firmware.operation.size("output")
        requests = encode_requests(inputs.keys, inputs.points, inputs.seeds, *trigger, size)
        return Job(requests, len(inputs), self.limit, self.jobs)

    def direct_call(self, inputs: Inputs) -> Call:
        """A call of the function under test on each input, without the harness around it."""
        return self.caller.call(inputs)

    def run(self, job: Job, recording: Recording | None = None) -> Outcomes:
        return self.checked(Outcomes(*self._engine.run(job, recording)))

    def checked(self, outcomes: Outcomes) -> Outcomes:
        """`outcomes`, unless a run failed."""
        for failure in outcomes.failures.values():
            raise self.error(*failure)
        return outcomes

    @property
    def variables(self) -> list[range]:
        """The RAM that the firmware's own data takes up."""
        program = self.firmware.program
        if isinstance(program, ForeignProgram):
            return program.memory.variables
        return [range(self.ram.start, self.scratch)]

    @cached_property
    def other_rams(self) -> OtherRams:
        program = self.firmware.program

        def used() -> list[int]:
            job = self.job(Inputs.extreme(self.firmware.operation)[:1])
            ((_, _, _, ram, *_),) = self._engine.audit(job, program.symbol(self.firmware.function), [], None)
            return list(ram)

        return OtherRams.among(program.memory.other_rams if isinstance(program, ForeignProgram) else (), used)

    def replies(self, outcomes: Outcomes) -> Replies:
        if self._is_called:
            strays.tell_of_writes(self.firmware, self._engine)
        key, point, size = self.firmware.operation.sizes
        if self._is_called:
            done = outcomes.finished
            status, outputs = (
                np.full(len(done), Status.GARBLED, np.uint8),
                np.zeros((len(done), size), np.uint8),
            )
            if done.any():
                status[done], outputs[done] = self.caller.reply(outcomes.replies[done])
            has_output = status == Status.OK
        else:
            requests = request_count(key, point)
            status, outputs, has_output = decode_replies(outcomes.replies, outcomes.lengths, size, requests)
        abandoned = ~outcomes.finished
        abandoned[list(outcomes.failures)] = False
        status[abandoned] = Status.STOPPED
        return Replies(status, outputs, has_output, outcomes.cycles)

    def call(
        self,
        function: str,
        arguments: Sequence[int] = (),
        memory: Mapping[int, Rows] | None = None,
        read: tuple[int, int] = (0, 0),
    ) -> tuple[Rows, NDArray[np.int64]]:
        """Call a function once for each row of `memory`. Gives the bytes `read`, and the cycles."""
        blocks = [(address, np.ascontiguousarray(rows)) for address, rows in (memory or {}).items()]
        call = Call(self.firmware.program.symbol(function), arguments, self.stack_top, blocks, read)
        outcomes = self.run(Job(call, len(blocks[0][1]) if blocks else 1, self.limit, self.jobs))
        return outcomes.replies, outcomes.cycles

    def program_counters(self, job: Job, skip: int, cycles: int) -> NDArray[np.uint32]:
        with self._explained():
            return self._engine.program_counters(job, skip, cycles)

    @property
    def has_placed_buffers(self) -> bool:
        """Whether a whole run has its buffers where `caller` has them, not in the main loop's variables."""
        return self._is_called or self.firmware.program.has(BUFFERS)

    @cached_property
    def secrets(self) -> dict[str, Spans]:
        """The address and the size of each copy of the "key", and of the "seed" if the code can get at it."""
        given = given_secrets(self.firmware, self.caller if self.has_placed_buffers else None)
        if not (self.firmware.own and self.firmware.own.setup):
            return given
        operation, ram = self.firmware.operation, self.ram.start
        derived = derived_by_setup(self.caller, operation, self.run_call, ram, self.other_rams)
        return {name: [*spans, *derived[name]] for name, spans in given.items()}

    def run_call(self, call: Call, runs: int, read_first: Sequence[tuple[int, int]] = ()) -> Outcomes:
        return self.run(Job(call, runs, self.limit, self.jobs, read_first))

    def chart(self, functions: Sequence[tuple[int, int]], tables: set[int]) -> _engine.Chart:
        """The flow of the code, given where its functions start and stop, and where data starts in it."""
        return self._engine.chart(functions, tables)

    def walk(self, inputs: Inputs, chart: _engine.Chart) -> _engine.Walk:
        """A walk of the first input, which has not begun."""
        with self._explained():
            return self._engine.walk(self.job(inputs), chart)

    def trace_secrets(self, inputs: Inputs) -> list[Audit]:
        program = self.firmware.program
        secrets = [span for spans in self.secrets.values() for span in spans]
        span = None
        if program.has("fault_span_begin") and program.has("fault_span_end"):
            span = (program.symbol("fault_span_begin"), program.symbol("fault_span_end"))
        audits = []
        entry = program.symbol(self.firmware.function)
        for found, complete, cycles, ram, registers, secret, row in self._engine.audit(
            self.job(inputs), entry, secrets, span
        ):
            outcome = Outcomes(*row)
            error = self.error(*outcome.failures[0]) if outcome.failures else None
            dependences = [Dependence(*dependence) for dependence in found]
            replies = self.replies(outcome)
            audits.append(Audit(dependences, complete, cycles, ram, registers, replies, error, secret))
        return audits

    def follow(self, job: Job, entry: int, marked: Sequence[range]) -> tuple[bool, set[str]]:
        """Mark these bytes when the first run first reaches `entry`, and follow the marks from there.

        It gives whether they reach the reply, and the kinds of `Dependence` that they cause on the way.
        """
        stretches = [(each.start, len(each)) for each in marked]
        # A span that never begins keeps the engine following until the run ends.
        ((found, *_, reaches, _),) = self._engine.audit(job.part(slice(1)), entry, stretches, (_NOWHERE,) * 2)
        return reaches, {Dependence(*each).kind for each in found}

    def inject(self, inputs: Inputs, faults: Sequence[Fault], limit: int | None = None) -> Faulted:
        """Run the first input once for each fault. A run that passes `limit` cycles has hung."""
        job = self.job(inputs[:1])._replace(limit=limit or self.limit)
        with self._explained():
            addresses, rows = self._engine.inject(job, faults)
        outcomes = Outcomes(*rows)
        return Faulted(
            addresses, self.replies(outcomes), {run: why[0] for run, why in outcomes.failures.items()}
        )

    def error(self, kind: str, address: int, message: str) -> SimulationError:
        """One of the engine's failures, with its place in the source."""
        where = self.firmware.program.locate(address)
        if kind == "cycle-limit":
            message += f" of {self.limit:,}, so it may be in an endless loop"
        elif kind == "opcode" and where.function == "abort":
            message = "it gave up, as on a failed assertion"
        elif kind == "missing" and self.timing != self.firmware.target.core.mac_timing:
            message += f". {self.firmware.target.core.missing_advice()}"
        elif self._is_called and (advice := strays.advice(self.firmware, address, message)):
            message += f". {advice}"
        return SimulationError(f"the firmware failed at {address:#x}, {where}: {message}", kind, address)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _engine.Failure as failure:
            raise self.error(*failure.args) from None


@lru_cache(maxsize=64)
def extreme_runs(firmware: Firmware, timing: str) -> Replies:
    """The whole runs of `Inputs.extreme`. They are made once, since every window of cycles needs them."""
    simulator = Simulator(firmware, timing, jobs=1)
    return simulator.replies(simulator.run(simulator.job(Inputs.extreme(firmware.operation))))
