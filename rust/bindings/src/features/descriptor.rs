use earmark_features::{Descriptor as Kernel, FilterBank};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

type Matrix<'py> = PyReadonlyArray2<'py, f64>;

fn bank(weights: Matrix) -> FilterBank {
    let weights = weights.as_array();
    FilterBank::new(&weights.iter().map(|&w| w as f32).collect::<Vec<_>>(), weights.ncols())
}

/// The settings of one descriptor, in bins and frames.
#[pyclass(frozen)]
pub struct Descriptor(pub Kernel);

#[pymethods]
impl Descriptor {
    #[staticmethod]
    #[pyo3(signature = (filters, floor, remove_noise=false, transform=None))]
    fn bands(filters: Matrix, floor: f32, remove_noise: bool, transform: Option<Matrix>) -> Self {
        let transform = transform.map(bank);
        Self(Kernel::Bands { filters: bank(filters), floor, remove_noise, transform })
    }

    #[staticmethod]
    fn correlation(filters: Matrix, floor: f32, radius: usize, lags: Vec<usize>) -> Self {
        Self(Kernel::Correlation { filters: bank(filters), floor, radius, lags })
    }
}
