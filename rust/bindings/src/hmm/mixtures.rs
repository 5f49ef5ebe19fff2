use std::sync::Arc;

use earmark_hmm::{Mixtures as Bank, Moments, Occupancy};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use super::{Float, Precision, either, exception, fill, matrix, require, run};

#[pyclass(frozen, module = "earmark._core.hmm")]
pub struct Mixtures(pub(super) Precision<Arc<Bank<f32>>, Arc<Bank<f64>>>);

/// Counts, origins, and first and second moments, each flat.
pub type MomentArrays<'py> = [Bound<'py, PyArray1<f64>>; 4];

pub fn wrap_moments(py: Python, moments: Moments) -> MomentArrays {
    [moments.counts, moments.origins, moments.first, moments.second]
        .map(|sums| sums.into_pyarray(py))
}

#[pymethods]
impl Mixtures {
    #[new]
    fn new(
        weights: PyReadonlyArray2<f64>,
        means: PyReadonlyArray3<f64>,
        variances: PyReadonlyArrayDyn<f64>,
        single: bool,
    ) -> PyResult<Self> {
        let (shape, full) = (means.shape(), variances.ndim() == 4);
        let wanted = [shape[0], shape[1], shape[2], shape[2]];
        let agree = weights.shape() == &wanted[..2]
            && variances.shape() == &wanted[..3 + usize::from(full)];
        require(agree && !means.is_empty(), "parameters of matching shapes")?;
        let (weights, means, variances) =
            (weights.as_slice()?, means.as_slice()?, variances.as_slice()?);
        require(
            weights.chunks(shape[1]).all(|row| row.iter().any(|&weight| weight > 0.0)),
            "a component in each state",
        )?;
        let bank = match single {
            true => Bank::new(shape[0], weights, means, variances, full)
                .map(Arc::new)
                .map(Precision::Single),
            false => Bank::new(shape[0], weights, means, variances, full)
                .map(Arc::new)
                .map(Precision::Double),
        };
        bank.map(Self).map_err(exception)
    }

    fn log_likelihood<'py>(&self, frames: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        either!(&self.0, bank => {
            let rows = matrix(frames, bank.n_features())?;
            let (shape, rows) = ([rows.shape()[0], bank.n_states()], rows.as_slice()?);
            Ok(fill(frames.py(), shape, |out, pulse| bank.log_likelihood(rows, out, pulse))?.0)
        })
    }

    /// `occupancy` is a matrix of weights, or each frame's state as `uint32`.
    fn accumulate<'py>(
        &self,
        frames: &Bound<'py, PyAny>,
        occupancy: &Bound<'py, PyAny>,
    ) -> PyResult<(MomentArrays<'py>, f64)> {
        let (moments, total) = either!(&self.0, bank => accumulate(bank, frames, occupancy))?;
        Ok((wrap_moments(frames.py(), moments), total))
    }
}

fn accumulate<F: Float>(
    bank: &Bank<F>,
    frames: &Bound<PyAny>,
    occupancy: &Bound<PyAny>,
) -> PyResult<(Moments, f64)> {
    let rows = matrix::<F>(frames, bank.n_features())?;
    let (n_frames, rows) = (rows.shape()[0], rows.as_slice()?);
    if let Ok(states) = occupancy.extract::<PyReadonlyArray1<u32>>() {
        let states = states.as_slice()?;
        let known = states.iter().all(|&state| (state as usize) < bank.n_states());
        require(known && states.len() == n_frames, "a state for each frame")?;
        return run(frames.py(), |pulse| bank.accumulate(rows, Occupancy::Hard(states), pulse));
    }
    let weights = matrix::<F>(occupancy, bank.n_states())?;
    require(weights.shape()[0] == n_frames, "a row of weights for each frame")?;
    let weights = weights.as_slice()?;
    run(frames.py(), |pulse| bank.accumulate(rows, Occupancy::Soft(weights), pulse))
}
