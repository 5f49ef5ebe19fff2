mod descriptor;
mod streams;

use pyo3::prelude::*;

#[pymodule]
pub mod features {
    #[pymodule_export]
    use super::descriptor::Descriptor;
    #[pymodule_export]
    use super::streams::{Analyser, Deltas, Network, Normaliser, Resampler, Smoother};
}
