//! `ladderlab._engine`: thin bindings, private to the package.

mod curve;
mod moments;

use pyo3::prelude::*;

#[pymodule]
fn _engine(module: &Bound<PyModule>) -> PyResult<()> {
    curve::register(module)?;
    moments::register(module)
}
