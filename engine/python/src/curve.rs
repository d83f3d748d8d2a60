//! Rows of 32 bytes, passed end to end in one `bytes`.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

fn rows(bytes: &[u8]) -> PyResult<&[curve::Bytes]> {
    match bytes.as_chunks() {
        (rows, []) => Ok(rows),
        _ => Err(PyValueError::new_err("expected rows of 32 bytes")),
    }
}

#[pyfunction]
fn x25519_many<'py>(py: Python<'py>, keys: &[u8], points: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    let (keys, points) = (rows(keys)?, rows(points)?);
    if keys.len() != points.len() {
        return Err(PyValueError::new_err("expected as many keys as points"));
    }
    let outputs: Vec<_> =
        py.detach(|| keys.iter().zip(points).map(|(key, point)| curve::x25519(*key, *point)).collect());
    Ok(PyBytes::new(py, outputs.as_flattened()))
}

#[pyfunction]
fn random_points<'py>(py: Python<'py>, random: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    let random = rows(random)?;
    Ok(PyBytes::new(py, py.detach(|| curve::random_points(random)).as_flattened()))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(x25519_many, module)?)?;
    module.add_function(wrap_pyfunction!(random_points, module)?)
}
