//! `Moments`: exact streaming sums, and from them Welch's t and the variances of classes.

use moments::{MAX_TRACES, Moments, Variances, table_variances};
use numpy::ndarray::ArrayView2;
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

fn rows_of<'a>(traces: &'a ArrayView2<i16>) -> PyResult<Vec<&'a [i16]>> {
    let rows: Option<Vec<&[i16]>> = traces.outer_iter().map(|row| row.to_slice()).collect();
    rows.ok_or_else(|| PyValueError::new_err("each trace must be contiguous"))
}

type Pair<'py> = (Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<f64>>);

/// The variances between and within classes that `fill` computes.
fn variances_by(py: Python<'_>, samples: usize, fill: impl FnOnce(Variances) + Send) -> Pair<'_> {
    let (mut between, mut within) = (vec![0.0; samples], vec![0.0; samples]);
    py.detach(|| fill(Variances { between: &mut between, within: &mut within }));
    (PyArray1::from_vec(py, between), PyArray1::from_vec(py, within))
}

/// For each sample, the variance of the classes' means and the mean of their variances.
/// Trace i is of class `classes[i]`, which is below the number of traces.
#[pyfunction]
fn class_variances<'py>(
    py: Python<'py>,
    traces: PyReadonlyArray2<i16>,
    classes: PyReadonlyArray1<u32>,
    jobs: usize,
) -> PyResult<Pair<'py>> {
    require(traces.data().is_aligned(), "the traces must be aligned")?;
    let (traces, classes) = (traces.as_array(), classes.as_slice()?);
    require(traces.nrows() == classes.len(), "each trace needs one class")?;
    require(classes.len() as u64 <= MAX_TRACES, "the sums hold at most 4,294,967,295 traces")?;
    let count = classes.iter().max().map_or(0, |&last| last as usize + 1);
    require(count <= classes.len(), "there are more classes than traces")?;
    let mut sorted = vec![Vec::new(); count];
    for (row, &class) in rows_of(&traces)?.into_iter().zip(classes) {
        sorted[class as usize].push(row);
    }
    Ok(variances_by(py, traces.ncols(), |out| table_variances(&sorted, out, jobs)))
}

#[pymethods]
impl PyMoments {
    #[new]
    #[pyo3(signature = (samples, sets=2, order=1))]
    fn new(samples: u32, sets: u16, order: usize) -> PyResult<Self> {
        require(sets <= 256, "there are at most 256 sets")?;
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
        let rows = rows_of(&traces)?;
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

    /// What `class_variances` gives, with each set that has a trace as a class.
    fn variances<'py>(&self, py: Python<'py>) -> Pair<'py> {
        variances_by(py, self.inner.samples(), |out| self.inner.variances(out))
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
    module.add_function(wrap_pyfunction!(class_variances, module)?)?;
    module.add_class::<PyMoments>()
}
