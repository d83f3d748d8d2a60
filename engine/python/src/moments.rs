//! `Moments`: exact streaming sums, and Welch's t from them.

use moments::{MAX_TRACES, Moments};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

#[pyclass(frozen, name = "Moments", module = "ladderlab._engine")]
pub struct PyMoments {
    pub inner: Moments,
}

fn require(condition: bool, message: &'static str) -> PyResult<()> {
    if condition { Ok(()) } else { Err(PyValueError::new_err(message)) }
}

#[pymethods]
impl PyMoments {
    #[new]
    #[pyo3(signature = (samples, sets=2, order=1))]
    fn new(samples: u32, sets: u8, order: usize) -> PyResult<Self> {
        require(order == 1 || order == 2, "the order must be 1 or 2")?;
        Ok(Self { inner: Moments::new(samples as usize, sets.into(), order) })
    }

    #[getter]
    fn samples(&self) -> usize {
        self.inner.samples()
    }

    #[getter]
    fn order(&self) -> usize {
        self.inner.order()
    }

    #[getter]
    fn counts(&self) -> Vec<u64> {
        self.inner.counts()
    }

    /// Add trace i to set `sets[i]`. The rows may lie anywhere, but each must be contiguous.
    #[pyo3(signature = (traces, sets, jobs=1))]
    fn update(
        &self,
        py: Python,
        traces: PyReadonlyArray2<i16>,
        sets: PyReadonlyArray1<u8>,
        jobs: usize,
    ) -> PyResult<()> {
        require(traces.data().is_aligned(), "the traces must be aligned")?;
        let (traces, sets) = (traces.as_array(), sets.as_array().to_vec());
        require(
            traces.dim() == (sets.len(), self.inner.samples()),
            "the traces have another shape than the sums",
        )?;
        require(sets.iter().all(|&set| usize::from(set) < self.inner.sets()), "there is no such set")?;
        let total = self.inner.counts().iter().sum::<u64>() + sets.len() as u64;
        require(total <= MAX_TRACES, "the sums hold at most 4,294,967,295 traces")?;
        let rows: Option<Vec<&[i16]>> = traces.outer_iter().map(|row| row.to_slice()).collect();
        let rows = rows.ok_or_else(|| PyValueError::new_err("each trace must be contiguous"))?;
        py.detach(|| self.inner.update(&rows, &sets, jobs));
        Ok(())
    }

    fn merge(&self, py: Python, other: &PyMoments) -> PyResult<()> {
        py.detach(|| self.inner.merge(&other.inner)).map_err(PyValueError::new_err)
    }

    /// Call `write` with the state, a megabyte at a time.
    fn write(&self, py: Python, write: &Bound<PyAny>) -> PyResult<()> {
        self.inner.write(|bytes| write.call1((PyBytes::new(py, bytes),)).map(drop))
    }

    fn merge_bytes(&self, py: Python, state: PyReadonlyArray1<u8>) -> PyResult<()> {
        let state = state.as_slice()?;
        py.detach(|| self.inner.merge_bytes(state)).map_err(PyValueError::new_err)
    }

    /// Welch's t of the sets `groups[0]` against the sets `groups[1]`, over the samples `start:stop`.
    #[pyo3(signature = (order, groups=[vec![0], vec![1]], start=0, stop=None, jobs=1))]
    fn t<'py>(
        &self,
        py: Python<'py>,
        order: usize,
        groups: [Vec<usize>; 2],
        start: usize,
        stop: Option<usize>,
        jobs: usize,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let stop = stop.unwrap_or(self.inner.samples());
        require(start <= stop && stop <= self.inner.samples(), "these sums have no such sample")?;
        let result = PyArray1::zeros(py, stop - start, false);
        let mut borrowed = result.readwrite();
        let out = borrowed.as_slice_mut()?;
        py.detach(|| self.inner.t(order, [&groups[0], &groups[1]], start, out, jobs))
            .map_err(PyValueError::new_err)?;
        Ok(result)
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("CERTAIN_T", moments::CERTAIN)?;
    module.add_class::<PyMoments>()
}
