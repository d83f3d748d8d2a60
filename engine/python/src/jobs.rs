//! Jobs and recordings as Python describes them, and their outcomes as it takes them.

use std::sync::Mutex;

use lanes::Level;
use machine::{Failure, Job, Model, Outcome, Probe, Recording, Rows, Sink, Start, Term};
use moments::Moments;
use numpy::{
    PyArray1, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::moments::PyMoments;

pub fn invalid(message: impl Into<String>) -> PyErr {
    PyValueError::new_err(message.into())
}

fn rows<'a>(array: &'a PyReadonlyArray2<u8>, runs: usize) -> PyResult<Rows<'a>> {
    if array.shape()[0] != runs || !array.is_c_contiguous() {
        return Err(invalid("an array must have one contiguous row for each run"));
    }
    Ok(Rows { bytes: array.as_slice()?, width: array.shape()[1] })
}

#[derive(FromPyObject)]
enum PyStart<'py> {
    Call {
        function: u32,
        arguments: Vec<u32>,
        stack_top: u32,
        memory: Vec<(u32, PyReadonlyArray2<'py, u8>)>,
        read: (u32, u32),
        results: Vec<usize>,
        setup: Option<(u32, (u32, u32))>,
    },
    Serial(PyReadonlyArray2<'py, u8>),
}

#[derive(FromPyObject)]
pub struct PyJob<'py> {
    start: PyStart<'py>,
    runs: usize,
    limit: u64,
    threads: usize,
    read_first: Vec<(u32, u32)>,
}

impl PyJob<'_> {
    pub fn job(&self) -> PyResult<Job<'_>> {
        let start = match &self.start {
            PyStart::Serial(requests) => Start::Serial(rows(requests, self.runs)?),
            PyStart::Call { function, arguments, stack_top, memory, read, results, setup } => {
                if arguments.len() > 9 {
                    return Err(invalid("no core has more than nine registers for arguments"));
                }
                let memory = memory.iter().map(|(address, array)| Ok((*address, rows(array, self.runs)?)));
                Start::Call {
                    function: *function,
                    arguments: arguments.clone(),
                    stack_top: *stack_top,
                    memory: memory.collect::<PyResult<_>>()?,
                    read: *read,
                    results: results.clone(),
                    setup: *setup,
                }
            }
        };
        Ok(Job {
            start,
            runs: self.runs,
            limit: self.limit,
            threads: self.threads,
            read_first: &self.read_first,
        })
    }
}

#[derive(FromPyObject)]
pub struct PyProbe {
    terms: Vec<(String, i32, f64)>,
    levels: [f64; 6],
    taps: Vec<f64>,
    pulse: Vec<i16>,
    sigma: f32,
    correlation: f32,
    jitter: f64,
    jitter_period: u64,
}

impl PyProbe {
    pub fn probe(&self) -> PyResult<Probe> {
        let noise_fits = (0.0..5e5).contains(&self.sigma) && (0.0..1.0).contains(&self.correlation);
        if !noise_fits || !(0.0..1e6).contains(&self.jitter) || self.jitter_period == 0 {
            return Err(invalid("the noise or the jitter is out of range"));
        }
        let terms = self.terms.iter().map(|(name, offset, weight)| Term::named(name, *offset, *weight));
        let terms = terms.collect::<Result<Vec<_>, _>>().map_err(invalid)?.concat();
        Ok(Probe {
            model: Model::new(self.levels, &terms, &self.taps).map_err(invalid)?,
            pulse: self.pulse.clone(),
            sigma: self.sigma,
            correlation: self.correlation,
            jitter: self.jitter,
            jitter_period: self.jitter_period,
        })
    }
}

struct IntoArray<'a>(Vec<Mutex<&'a mut [i16]>>);

impl Sink for IntoArray<'_> {
    fn take(&self, runs: &[usize], first: usize, rows: &[&[i16]]) {
        for (&run, row) in runs.iter().zip(rows) {
            let mut trace = self.0[run].lock().expect("one thread has each row");
            let (place, rest) = trace[first..].split_at_mut(row.len());
            place.copy_from_slice(row);
            // The processor does not foresee this many streams by itself.
            lanes::prefetch(&rest[..rest.len().min(row.len())]);
        }
    }
}

struct IntoMoments<'a> {
    moments: &'a Moments,
    sets: &'a [u8],
}

impl Sink for IntoMoments<'_> {
    fn take(&self, runs: &[usize], first: usize, mut rows: &[&[i16]]) {
        for alike in runs.chunk_by(|&a, &b| self.sets[a] == self.sets[b]) {
            let (these, rest) = rows.split_at(alike.len());
            let set = self.sets[alike[0]].into();
            self.moments.add(set, first, these);
            if first == 0 {
                self.moments.count(set, these.len() as u64);
            }
            rows = rest;
        }
    }

    fn set_of(&self, run: usize) -> u8 {
        self.sets[run]
    }
}

#[derive(FromPyObject)]
enum PySink<'py> {
    Moments(Bound<'py, PyMoments>, PyReadonlyArray1<'py, u8>),
    Array(PyReadwriteArray2<'py, i16>),
}

#[derive(FromPyObject)]
pub struct PyRecording<'py> {
    probe: PyProbe,
    skip: u64,
    cycles: u64,
    seeds: PyReadonlyArray2<'py, u8>,
    finish: bool,
    sink: PySink<'py>,
}

/// Calls `work` with the recording of `runs` runs that Python described, if it did.
pub fn with_recording<R>(
    described: Option<PyRecording>,
    runs: usize,
    work: impl FnOnce(Option<&Recording>) -> R,
) -> PyResult<R> {
    let Some(PyRecording { probe, skip, cycles, seeds, finish, mut sink }) = described else {
        return Ok(work(None));
    };
    let probe = probe.probe()?;
    let samples = probe.samples(cycles);
    let sink: Box<dyn Sink> = match &mut sink {
        PySink::Array(traces) => {
            if traces.shape() != [runs, samples] || samples == 0 || !traces.is_c_contiguous() {
                return Err(invalid("the traces have another shape than the recording"));
            }
            Box::new(IntoArray(traces.as_slice_mut()?.chunks_mut(samples).map(Mutex::new).collect()))
        }
        PySink::Moments(moments, sets) => {
            let (moments, sets) = (&moments.get().inner, sets.as_slice()?);
            let known = sets.iter().all(|&set| usize::from(set) < moments.sets());
            if moments.samples() != samples || sets.len() != runs || !known {
                return Err(invalid("the sums have another shape than the recording"));
            }
            Box::new(IntoMoments { moments, sets })
        }
    };
    let (seeds, level) = (rows(&seeds, runs)?, Level::best());
    Ok(work(Some(&Recording { probe: &probe, skip, cycles, seeds, finish, sink: &*sink, level })))
}

/// Kind, address and message.
pub type PyFailure = (&'static str, u32, String);

pub fn failure(failure: Failure) -> PyFailure {
    (failure.kind.name(), failure.pc, failure.message)
}

/// The fields of `rigs.engine.Outcomes`.
pub fn columns(py: Python, outcomes: Vec<Outcome>) -> PyResult<Bound<PyTuple>> {
    let width = outcomes.iter().map(|outcome| outcome.reply.len()).max().unwrap_or(0);
    let mut replies = vec![0; outcomes.len() * width];
    for (run, outcome) in outcomes.iter().enumerate() {
        replies[run * width..][..outcome.reply.len()].copy_from_slice(&outcome.reply);
    }
    let column = |field: fn(&Outcome) -> i64| PyArray1::from_iter(py, outcomes.iter().map(field));
    let failures =
        outcomes.iter().enumerate().filter_map(|(run, o)| Some((run, failure(o.failure.clone()?))));
    (
        PyArray1::from_vec(py, replies).reshape([outcomes.len(), width])?,
        column(|outcome| outcome.reply.len() as i64),
        column(|outcome| outcome.returned.into()),
        column(|outcome| outcome.cycles as i64),
        column(|outcome| outcome.lowest_stack.into()),
        PyArray1::from_iter(py, outcomes.iter().map(|outcome| outcome.finished)),
        failures.collect::<std::collections::BTreeMap<_, _>>(),
    )
        .into_pyobject(py)
}
