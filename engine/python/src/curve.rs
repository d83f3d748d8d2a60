//! Rows of keys and points, passed end to end in one `bytes`.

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

/// The curve of the big-endian `p` and `b`, if `points` are rows of uncompressed points for it.
fn weierstrass(p: &[u8], b: &[u8], points: &[u8]) -> PyResult<curve::Weierstrass> {
    curve::Weierstrass::new(p, b).filter(|curve| points.len().is_multiple_of(curve.point_bytes())).ok_or_else(
        || PyValueError::new_err("expected an odd p of up to 32 bytes, and a b and points of its size"),
    )
}

#[pyfunction]
fn weierstrass_multiples<'py>(
    py: Python<'py>,
    p: &[u8],
    b: &[u8],
    keys: &[u8],
    key_bytes: usize,
    points: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    let curve = weierstrass(p, b, points)?;
    let points = points.chunks(curve.point_bytes());
    if key_bytes == 0 || points.len().checked_mul(key_bytes) != Some(keys.len()) {
        return Err(PyValueError::new_err("expected as many keys as points"));
    }
    let pairs = keys.chunks(key_bytes).zip(points);
    let outputs: Vec<u8> = py.detach(|| pairs.flat_map(|(key, point)| curve.multiple(key, point)).collect());
    Ok(PyBytes::new(py, &outputs))
}

#[pyfunction]
fn weierstrass_points<'py>(
    py: Python<'py>,
    p: &[u8],
    b: &[u8],
    random: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    let curve = weierstrass(p, b, random)?;
    Ok(PyBytes::new(py, &py.detach(|| curve.next_points(random.chunks(curve.point_bytes())))))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(x25519_many, module)?)?;
    module.add_function(wrap_pyfunction!(weierstrass_multiples, module)?)?;
    module.add_function(wrap_pyfunction!(weierstrass_points, module)?)?;
    module.add_function(wrap_pyfunction!(random_points, module)?)
}
