use earmark_features::{self as kernels, Framing};
use numpy::ndarray::Array2;
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::descriptor::Descriptor;

pyo3::import_exception!(earmark.errors, InputError);

type Frames<'py> = PyResult<Bound<'py, PyArray2<f32>>>;

fn refuse(error: kernels::Error) -> PyErr {
    InputError::new_err(error.to_string())
}

fn finished() -> PyErr {
    InputError::new_err("this stream has finished; start a new one")
}

/// A matrix in row-major order, and its number of columns.
fn rows(matrix: &PyReadonlyArray2<f32>) -> (Vec<f32>, usize) {
    (matrix.as_array().iter().copied().collect(), matrix.shape()[1])
}

/// Runs `fill` without the GIL and wraps what it appends.
fn collect(
    py: Python<'_>,
    n_columns: usize,
    fill: impl FnOnce(&mut Vec<f32>) -> Result<(), kernels::Error> + Send,
) -> Frames<'_> {
    let mut values = vec![];
    py.detach(|| fill(&mut values)).map_err(refuse)?;
    let frames = Array2::from_shape_vec((values.len() / n_columns, n_columns), values);
    Ok(frames.expect("kernels append whole frames").into_pyarray(py))
}

#[pyclass]
pub struct Analyser(Option<kernels::Analyser>);

#[pymethods]
impl Analyser {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are the fields of a framing")]
    fn new(
        window: PyReadonlyArray1<f32>,
        hop: usize,
        fft_size: usize,
        lead: usize,
        pre_emphasis: f32,
        masking: f32,
        sphinx: bool,
        descriptors: Vec<PyRef<Descriptor>>,
    ) -> PyResult<Self> {
        let window = window.as_array().to_vec();
        let framing = Framing { window, hop, fft_size, lead, pre_emphasis, masking, sphinx };
        let descriptors = descriptors.iter().map(|descriptor| descriptor.0.clone()).collect();
        Ok(Self(Some(kernels::Analyser::new(framing, descriptors).map_err(refuse)?)))
    }

    fn push<'py>(&mut self, samples: PyReadonlyArray1<'py, f32>) -> Frames<'py> {
        let (kernel, values) = (self.0.as_mut().ok_or_else(finished)?, samples.as_slice()?);
        collect(samples.py(), kernel.n_columns(), |frames| kernel.push(values, frames))
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> Frames<'py> {
        let kernel = self.0.take().ok_or_else(finished)?;
        collect(py, kernel.n_columns(), |frames| {
            kernel.finish(frames);
            Ok(())
        })
    }
}

#[pyclass]
pub struct Resampler(Option<kernels::Resampler>);

#[pymethods]
impl Resampler {
    #[new]
    fn new(taps: PyReadonlyArray2<f32>, step: usize, period: usize) -> PyResult<Self> {
        let (taps, n_taps) = rows(&taps);
        Ok(Self(Some(kernels::Resampler::new(taps, n_taps, step, period).map_err(refuse)?)))
    }

    fn push<'py>(
        &mut self,
        samples: PyReadonlyArray1<'py, f32>,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let (kernel, values) = (self.0.as_mut().ok_or_else(finished)?, samples.as_slice()?);
        let mut output = vec![];
        samples.py().detach(|| kernel.push(values, &mut output));
        Ok(output.into_pyarray(samples.py()))
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let mut output = vec![];
        self.0.take().ok_or_else(finished)?.finish(&mut output);
        Ok(output.into_pyarray(py))
    }
}

/// A stream from frames of `n_features` columns to frames.
macro_rules! stage {
    ($name:ident($n_features:ident, $($argument:ident: $kind:ty),*) => $kernel:expr) => {
        #[pyclass]
        pub struct $name {
            kernel: Option<kernels::$name>,
            n_features: usize,
        }

        #[pymethods]
        impl $name {
            #[new]
            fn new($n_features: usize, $($argument: $kind),*) -> PyResult<Self> {
                Ok(Self { kernel: Some($kernel.map_err(refuse)?), n_features: $n_features })
            }

            fn push<'py>(&mut self, frames: PyReadonlyArray2<'py, f32>) -> Frames<'py> {
                let kernel = self.kernel.as_mut().ok_or_else(finished)?;
                let (found, wanted) = (frames.shape()[1], self.n_features);
                if found != wanted {
                    let message = format!("frames have {found} columns, not {wanted}");
                    return Err(InputError::new_err(message));
                }
                let values = frames.as_array().to_slice();
                let values = values.ok_or_else(|| PyValueError::new_err("not C-contiguous"))?;
                collect(frames.py(), kernel.n_columns(), |output| {
                    kernel.push(values, output);
                    Ok(())
                })
            }

            fn finish<'py>(&mut self, py: Python<'py>) -> Frames<'py> {
                let kernel = self.kernel.take().ok_or_else(finished)?;
                collect(py, kernel.n_columns(), |output| {
                    kernel.finish(output);
                    Ok(())
                })
            }
        }
    };
}

stage!(Deltas(n_features, filters: Vec<Vec<f32>>) => kernels::Deltas::new(filters, n_features));
stage!(
    Normaliser(n_features, before: usize, after: usize, variance_floor: Option<f32>)
        => kernels::Normaliser::new(n_features, before, after, variance_floor)
);
stage!(Smoother(n_features, rate: f32) => kernels::Smoother::new(n_features, rate));
stage!(
    Network(n_features, layers: Vec<PyReadonlyArray2<f32>>)
        => kernels::Network::new(n_features, layers.iter().map(rows).collect())
);
