use earmark_speech::{self as kernels, Codebooks};
use numpy::{
    PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use super::{check_columns, refuse};

/// Weights, means and variances.
type Stream<'py> =
    (PyReadonlyArray2<'py, f32>, PyReadonlyArray3<'py, f32>, PyReadonlyArray3<'py, f32>);

#[pyclass(frozen)]
pub struct TiedMixtures(kernels::TiedMixtures);

#[pymethods]
impl TiedMixtures {
    #[new]
    fn new(
        streams: Vec<Stream>,
        codebook_of: PyReadonlyArray1<u32>,
        reach: f32,
        floor: f32,
    ) -> PyResult<Self> {
        let mut codebooks = Vec::new();
        for (weights, means, variances) in &streams {
            codebooks.push(Codebooks {
                n_features: means.shape()[2],
                means: means.as_slice()?,
                variances: variances.as_slice()?,
                weights: weights.as_slice()?,
            });
        }
        let n_gaussians = streams.first().map_or(0, |stream| stream.1.shape()[1]);
        let codebook_of = codebook_of.as_slice()?;
        let model = kernels::TiedMixtures::new(&codebooks, codebook_of, n_gaussians, reach, floor);
        Ok(Self(model.map_err(refuse)?))
    }

    fn log_likelihood<'py>(
        &self,
        frames: PyReadonlyArray2<'py, f32>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        check_columns(frames.shape(), self.0.n_features(), "features")?;
        let scores = PyArray2::zeros(frames.py(), [frames.shape()[0], self.0.n_senones()], false);
        let mut writable = scores.readwrite();
        let (values, filled) = (frames.as_slice()?, writable.as_slice_mut()?);
        frames.py().detach(|| self.0.log_likelihood(values, filled));
        Ok(scores)
    }
}
