//! Core errors as `uhdseg.errors` exceptions.

use pyo3::prelude::*;

pyo3::import_exception!(uhdseg.errors, InputError);

pub fn to_py_err(error: uhdseg_core::Error) -> PyErr {
    InputError::new_err(error.to_string())
}
