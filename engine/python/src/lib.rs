//! `ladderlab._engine`: thin bindings, private to the package.

mod cores;
mod curve;
mod jobs;
mod moments;
mod simulator;
mod walk;

use pyo3::prelude::*;

#[pymodule]
fn _engine(module: &Bound<PyModule>) -> PyResult<()> {
    curve::register(module)?;
    moments::register(module)?;
    walk::register(module)?;
    simulator::register(module)
}
