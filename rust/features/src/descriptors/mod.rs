//! What can be measured on a batch of frames. Every descriptor shares the batch's one spectrum.

mod bands;
mod change;

use earmark_numeric::Simd;

use crate::{Error, FilterBank, Lanes, require};

/// Frequencies are in bins and lags in frames. A `floor` is added to energies before the logarithm.
#[derive(Clone, Debug)]
pub enum Descriptor {
    /// Log energies of filters or, given a `transform`, weighted sums of them such as cepstra.
    Bands { filters: FilterBank, floor: f32, remove_noise: bool, transform: Option<FilterBank> },
    /// For each lag, the correlation between the fine spectrum now and then. The fine spectrum is
    /// the log energies less their mean over `radius` bands on each side.
    Correlation { filters: FilterBank, floor: f32, radius: usize, lags: Vec<usize> },
}

pub(crate) struct Batch<'a, S: Simd> {
    pub power: &'a [Lanes<S>],
    /// How many lanes hold new frames.
    pub n_frames: usize,
}

/// A descriptor with its state.
pub(crate) trait Meter<S: Simd>: Send + Sync {
    fn measure(&mut self, simd: S, batch: &Batch<S>, columns: &mut [Lanes<S>]);
}

impl Descriptor {
    pub fn n_columns(&self) -> usize {
        match self {
            Self::Bands { filters, transform, .. } => {
                transform.as_ref().unwrap_or(filters).n_outputs()
            }
            Self::Correlation { lags, .. } => lags.len(),
        }
    }

    pub(crate) fn meter<S: Simd>(self, simd: S, n_bins: usize) -> Result<Box<dyn Meter<S>>, Error> {
        let bank = |filters: FilterBank, floor: f32| {
            require(filters.n_inputs == n_bins, "filters need one weight for each bin")?;
            require(filters.n_outputs() > 0, "a filter bank needs a filter")?;
            require(floor.is_normal() && floor > 0.0, "the floor must be positive")?;
            Ok(bands::LogBank::new(simd, filters, floor))
        };
        Ok(match self {
            Self::Bands { filters, floor, remove_noise, transform } => {
                let fits = transform.as_ref().is_none_or(|t| t.n_inputs == filters.n_outputs());
                require(fits, "a transform needs one weight for each filter")?;
                Box::new(bands::Bands::new(bank(filters, floor)?, remove_noise, transform))
            }
            Self::Correlation { filters, floor, radius, lags } => {
                Box::new(change::Correlation::new(bank(filters, floor)?, radius, lags))
            }
        })
    }
}
