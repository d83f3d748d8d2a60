//! `Simulator`, a loaded image, and `Live`, one machine that runs it.

use std::collections::BTreeSet;

use lanes::Level;
use machine::{AuditPlan, Chip, Glitch, Injection, Live, More, Simulator};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::jobs::{PyFailure, PyJob, PyProbe, PyRecording, columns, failure, invalid, with_recording};
use crate::walk::{PyChart, PyWalk};

pyo3::create_exception!(ladderlab._engine, Failure, pyo3::exceptions::PyException, "Kind, address, message.");

pub fn raise(error: machine::Failure) -> PyErr {
    Failure::new_err::<PyFailure>(failure(error))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct PyChip {
    core: String,
    timing: String,
    peripherals: String,
    flash: [u32; 2],
    ram: [u32; 2],
    trigger_pin: u32,
    stack_limit: u32,
    declassified: Option<u32>,
    /// The fields of `More`, in their order.
    more: [Vec<[u32; 2]>; 4],
}

#[pyclass(name = "Simulator", module = "ladderlab._engine")]
struct PySimulator(Box<dyn Simulator>);

#[pymethods]
impl PySimulator {
    #[new]
    fn new(chip: PyChip, flash: Vec<(u32, Vec<u8>)>, ram: Vec<(u32, Vec<u8>)>) -> PyResult<Self> {
        let range = |[start, size]: [u32; 2]| start..start.saturating_add(size);
        let PyChip { core, timing, peripherals, trigger_pin, stack_limit, declassified, .. } = chip;
        let (chip_flash, chip_ram) = (range(chip.flash), range(chip.ram));
        let more = {
            let [flash, ram, code, peripherals] = chip.more.map(|list| list.into_iter().map(range).collect());
            More { flash, ram, code, peripherals }
        };
        let chip = Chip {
            core,
            timing,
            peripherals,
            flash: chip_flash,
            ram: chip_ram,
            trigger_pin,
            stack_limit,
            declassified,
            more,
        };
        crate::cores::load(&chip, &flash, &ram).map(Self).map_err(invalid)
    }

    #[getter]
    fn registers(&self) -> Vec<(&'static str, u32)> {
        self.0.registers().to_vec()
    }

    fn boot(&mut self, py: Python, limit: u64) -> PyResult<()> {
        py.detach(|| self.0.boot(limit)).map_err(raise)
    }

    fn keep(&mut self, py: Python, job: PyJob) -> PyResult<()> {
        let job = first_run(&job)?;
        py.detach(|| self.0.keep(&job)).map_err(raise)
    }

    #[pyo3(signature = (job, recording=None))]
    fn run<'py>(
        &self,
        py: Python<'py>,
        job: PyJob,
        recording: Option<PyRecording>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let job = job.job()?;
        columns(
            py,
            with_recording(recording, job.runs, |recording| py.detach(|| self.0.run(&job, recording)))?,
        )
    }

    fn program_counters<'py>(
        &self,
        py: Python<'py>,
        job: PyJob,
        skip: u64,
        cycles: u64,
    ) -> PyResult<Bound<'py, PyArray1<u32>>> {
        let job = first_run(&job)?;
        Ok(PyArray1::from_vec(py, py.detach(|| self.0.program_counters(&job, skip, cycles)).map_err(raise)?))
    }

    fn audit<'py>(
        &self,
        py: Python<'py>,
        job: PyJob,
        entry: u32,
        secrets: Vec<(u32, u32)>,
        span: Option<(u32, u32)>,
    ) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        let job = job.job()?;
        let audits = py.detach(|| self.0.audit(&job, &AuditPlan { entry, secrets, span }));
        let convert = |audit: machine::Audit| {
            let findings: Vec<_> =
                audit.findings.iter().map(|&(pc, kind, count)| (pc, kind.name(), count)).collect();
            let outcome = columns(py, vec![audit.outcome])?;
            (findings, audit.complete, audit.span, audit.ram, audit.registers, audit.secret_output, outcome)
                .into_pyobject(py)
        };
        audits.into_iter().map(convert).collect()
    }

    /// Each function is its first address, and the one after its last.
    fn chart(&self, functions: Vec<(u32, u32)>, tables: BTreeSet<u32>) -> PyChart {
        PyChart(self.0.chart(functions.into_iter().map(|(start, stop)| start..stop).collect(), tables).into())
    }

    fn walk(&self, job: PyJob, chart: &PyChart) -> PyResult<PyWalk> {
        self.0.walk(&first_run(&job)?, chart.0.clone()).map(PyWalk).map_err(raise)
    }

    fn ignored_writes(&self) -> Vec<(u32, u32)> {
        self.0.ignored_writes()
    }

    /// Each fault is a cycle, a kind, a register's index or an address, and a bit.
    fn inject<'py>(
        &self,
        py: Python<'py>,
        job: PyJob,
        faults: Vec<(u64, String, u32, u32)>,
    ) -> PyResult<(Vec<u32>, Bound<'py, PyTuple>)> {
        let job = first_run(&job)?;
        let mut injections = Vec::new();
        for (cycle, kind, place, bit) in faults {
            let glitch = match kind.as_str() {
                "skip" => Some(Glitch::Skip),
                "register" => Some(Glitch::Register { index: place as usize, bit }),
                "memory" => Some(Glitch::Memory { address: place, bit }),
                _ => None,
            };
            let injection =
                glitch.map(|glitch| Injection { cycle, glitch }).filter(|it| self.0.can_inject(it));
            injections.push(
                injection.ok_or_else(|| invalid(format!("no {kind} fault fits {place:#x}, bit {bit}")))?,
            );
        }
        let (struck, outcomes) =
            py.detach(|| self.0.inject(&job, &injections)).map_err(raise)?.into_iter().unzip();
        Ok((struck, columns(py, outcomes)?))
    }

    fn live(&self) -> PyLive {
        PyLive(self.0.live())
    }

    fn begin(&self, job: PyJob) -> PyResult<PyLive> {
        self.0.begin(&first_run(&job)?).map(PyLive).map_err(raise)
    }
}

fn first_run<'a>(job: &'a PyJob) -> PyResult<machine::Job<'a>> {
    Some(job.job()?).filter(|job| job.runs > 0).ok_or_else(|| invalid("the job has no run"))
}

#[pyclass(name = "Live", module = "ladderlab._engine")]
struct PyLive(Box<dyn Live>);

#[pymethods]
impl PyLive {
    #[getter]
    fn pc(&self) -> u32 {
        self.0.pc()
    }

    #[setter]
    fn set_pc(&mut self, pc: u32) {
        self.0.set_pc(pc);
    }

    #[getter]
    fn cycles(&self) -> u64 {
        self.0.cycles()
    }

    #[getter]
    fn registers(&self) -> Vec<u32> {
        self.0.registers()
    }

    #[setter]
    fn set_registers(&mut self, values: Vec<u32>) {
        self.0.set_registers(&values);
    }

    fn read(&self, address: u32, size: u32) -> PyResult<Vec<u8>> {
        self.0.read(address, size).ok_or_else(|| invalid(format!("no memory at {address:#x}")))
    }

    fn write(&mut self, address: u32, data: &[u8]) -> PyResult<()> {
        self.0.write(address, data).ok_or_else(|| invalid(format!("no RAM at {address:#x}")))
    }

    fn step(&mut self) -> PyResult<()> {
        self.0.step().map_err(raise)
    }

    #[pyo3(signature = (data, limit, recording=None, skip=None))]
    fn exchange<'py>(
        &mut self,
        py: Python<'py>,
        data: &[u8],
        limit: u64,
        recording: Option<PyRecording>,
        skip: Option<u64>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let outcome = with_recording(recording, 1, |recording| {
            py.detach(|| self.0.exchange(data, limit, recording, skip))
        })?;
        columns(py, vec![outcome])
    }

    fn snapshot(&self) -> Self {
        Self(self.0.snapshot())
    }
}

#[pyfunction]
fn trace_samples(probe: PyProbe, cycles: u64) -> PyResult<usize> {
    Ok(probe.probe()?.samples(cycles))
}

/// The vector instructions in use.
#[pyfunction]
fn simd() -> &'static str {
    Level::best().of_word().map_or("scalar", Level::name)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("Failure", module.py().get_type::<Failure>())?;
    module.add_function(wrap_pyfunction!(trace_samples, module)?)?;
    module.add_function(wrap_pyfunction!(simd, module)?)?;
    module.add_class::<PyLive>()?;
    module.add_class::<PySimulator>()
}
