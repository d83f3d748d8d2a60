//! `Walk`, one run with marked data, and `Chart`, the flow of the code that it runs on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use machine::{Chart, Flow, Line, Spot, Stretch, Walk};
use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::jobs::{PyJob, columns};
use crate::simulator::raise;

#[pyclass(name = "Chart", module = "ladderlab._engine", frozen)]
pub struct PyChart(pub Arc<Chart>);

#[pymethods]
impl PyChart {
    #[getter]
    fn flows(&self) -> Vec<&'static str> {
        Flow::NAMES.to_vec()
    }

    /// Each stretch of code as its start, and a row for every even address: the index of its flow, the flow's
    /// operand, its length, and its block's end.
    fn lines<'py>(&self, py: Python<'py>) -> PyResult<Vec<(u32, Bound<'py, PyArray2<u32>>)>> {
        let table = |Stretch { start, entries }: &Stretch<Line>| {
            let numbers = entries.iter().flat_map(|line| [line.flow.numbers(), [line.length, line.end]]);
            Ok((*start, PyArray1::from_iter(py, numbers.flatten()).reshape([entries.len(), 4])?))
        };
        self.0.stretches.iter().map(table).collect()
    }
}

/// The addresses to which a computed jump on a forced walk may go.
#[pyclass(name = "Landings", module = "ladderlab._engine", frozen)]
struct PyLandings(Arc<BTreeSet<u32>>);

#[pymethods]
impl PyLandings {
    #[new]
    fn new(addresses: BTreeSet<u32>) -> Self {
        Self(Arc::new(addresses))
    }
}

/// The start, the ways, whether marked data chose, and the cycles of some choices.
type PySite = (u32, Vec<u32>, bool, Vec<u64>);
/// The spot, the kind, how often it was met, and the cycle at which it first was.
type PyFinding = (Spot, &'static str, u64, u64);

#[pyclass(name = "Walk", module = "ladderlab._engine")]
pub struct PyWalk(pub Box<dyn Walk>);

#[pymethods]
impl PyWalk {
    fn mark(&mut self, address: u32, size: u32, marked: bool) {
        self.0.mark(address, size, marked);
    }

    fn ram(&self) -> (u32, Vec<u8>) {
        self.0.ram()
    }

    fn enter(&mut self, py: Python, entry: u32) -> PyResult<bool> {
        py.detach(|| self.0.enter(entry)).map_err(raise)
    }

    fn run(&mut self, py: Python, until: u64, depth: usize) -> PyResult<&'static str> {
        Ok(py.detach(|| self.0.run(until, depth)).map_err(raise)?.name())
    }

    fn fork(&self) -> Self {
        Self(self.0.fork())
    }

    fn force(&mut self, way: u32, always: bool, landings: &PyLandings) {
        self.0.force(way, always, landings.0.clone());
    }

    fn watch_pointers(&mut self) {
        self.0.watch_pointers();
    }

    fn finish<'py>(&mut self, py: Python<'py>, job: PyJob) -> PyResult<(bool, Bound<'py, PyTuple>)> {
        let job = job.job()?;
        let (is_marked, outcome) = py.detach(|| self.0.finish(&job)).map_err(raise)?;
        Ok((is_marked, columns(py, vec![outcome])?))
    }

    #[getter]
    fn cycles(&self) -> u64 {
        self.0.cycles()
    }

    #[getter]
    fn depth(&self) -> usize {
        self.0.depth()
    }

    #[getter]
    fn spot(&self) -> Spot {
        self.0.spot()
    }

    fn sites(&self) -> Vec<(Spot, PySite)> {
        let sites = self.0.trail().sites.iter().cloned();
        sites.map(|site| (site.spot, (site.start, site.ways, site.marked, site.cycles))).collect()
    }

    fn findings(&self) -> Vec<PyFinding> {
        let findings = self.0.trail().findings.iter();
        findings.map(|(&(spot, kind), met)| (spot, kind.name(), met.times, met.cycle)).collect()
    }

    fn made(&self) -> BTreeMap<Spot, Spot> {
        self.0.trail().made.clone()
    }

    fn stacks(&self) -> BTreeMap<u64, Vec<u32>> {
        self.0.trail().stacks.clone()
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<PyChart>()?;
    module.add_class::<PyLandings>()?;
    module.add_class::<PyWalk>()
}
