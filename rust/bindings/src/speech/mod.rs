mod grammars;
mod search;
mod tied;

use numpy::ndarray::Array2;
use numpy::{Element, IntoPyArray, PyArray2};
use pyo3::prelude::*;

pyo3::import_exception!(earmark.errors, InputError);

fn refuse(error: earmark_speech::Invalid) -> PyErr {
    InputError::new_err(error.to_string())
}

fn check_columns(shape: &[usize], wanted: usize, what: &str) -> PyResult<()> {
    let message = || format!("expected {wanted} {what} a frame, but there are {}", shape[1]);
    (shape[1] == wanted).then_some(()).ok_or_else(|| InputError::new_err(message()))
}

fn matrix<T: Element>(py: Python<'_>, values: Vec<T>, n_columns: usize) -> Bound<'_, PyArray2<T>> {
    let shape = (values.len() / n_columns, n_columns);
    Array2::from_shape_vec(shape, values).expect("rows are whole").into_pyarray(py)
}

#[pymodule]
pub mod speech {
    #[pymodule_export]
    const FILLER: u32 = earmark_speech::FILLER;

    #[pymodule_export]
    use super::grammars::{Acceptor, Ngrams};
    #[pymodule_export]
    use super::search::{Hypotheses, Lexicon, Search, Triphones, WordGraph};
    #[pymodule_export]
    use super::tied::TiedMixtures;
}
