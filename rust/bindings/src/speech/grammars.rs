use std::sync::Arc;

use earmark_speech as kernels;
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use super::{InputError, matrix, refuse};

type Floats<'py> = Bound<'py, PyArray1<f32>>;
type Level<'py> =
    (PyReadonlyArray2<'py, u32>, PyReadonlyArray1<'py, f32>, PyReadonlyArray1<'py, f32>);

#[pyclass(frozen)]
pub struct Ngrams(Arc<kernels::Ngrams>);

#[pymethods]
impl Ngrams {
    #[new]
    fn new(py: Python<'_>, levels: Vec<Level>, begin: u32, end: u32) -> PyResult<Self> {
        let copy = |(grams, log_probs, backoffs): &Level| {
            Ok(kernels::Level {
                grams: grams.as_slice()?.to_vec(),
                log_probs: log_probs.as_slice()?.to_vec(),
                backoffs: backoffs.as_slice()?.to_vec(),
            })
        };
        let levels = levels.iter().map(copy).collect::<PyResult<_>>()?;
        Ok(Self(Arc::new(py.detach(|| kernels::Ngrams::new(levels, begin, end)).map_err(refuse)?)))
    }

    fn counts(&self) -> Vec<usize> {
        self.0.counts()
    }

    fn level<'py>(
        &self,
        py: Python<'py>,
        order: usize,
    ) -> PyResult<(Bound<'py, PyArray2<u32>>, Floats<'py>, Floats<'py>)> {
        if !(1..=self.0.order()).contains(&order) {
            return Err(InputError::new_err(format!("the model has no {order}-grams")));
        }
        let level = py.detach(|| self.0.level(order));
        let values = (level.log_probs.into_pyarray(py), level.backoffs.into_pyarray(py));
        Ok((matrix(py, level.grams, order), values.0, values.1))
    }

    fn log_probs<'py>(&self, grams: PyReadonlyArray2<'py, u32>) -> PyResult<Floats<'py>> {
        let rows = grams.as_slice()?.chunks_exact(grams.shape()[1].max(1));
        let values: Vec<_> = grams.py().detach(|| rows.map(|gram| self.0.log_prob(gram)).collect());
        Ok(values.into_pyarray(grams.py()))
    }
}

#[pyclass(frozen)]
pub struct Acceptor(pub Arc<kernels::Acceptor>);

#[pymethods]
impl Acceptor {
    #[staticmethod]
    fn chain(words: Vec<u32>) -> Self {
        Self(Arc::new(kernels::Acceptor::chain(&words)))
    }
}

#[derive(FromPyObject)]
pub enum Grammar<'py> {
    Ngrams(PyRef<'py, Ngrams>),
    Acceptor(PyRef<'py, Acceptor>),
}

impl Grammar<'_> {
    pub fn shared(&self) -> Arc<dyn kernels::Grammar> {
        match self {
            Self::Ngrams(grammar) => grammar.0.clone(),
            Self::Acceptor(grammar) => grammar.0.clone(),
        }
    }
}
