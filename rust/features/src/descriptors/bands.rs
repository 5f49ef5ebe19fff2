//! Log filter energies and cepstra.

use earmark_numeric::{Simd, ln, simd, splat};

use super::{Batch, Meter};
use crate::noise::NoiseRemoval;
use crate::{FilterBank, Lanes};

/// A filter bank and its output for the latest batch.
pub struct LogBank<S: Simd> {
    filters: FilterBank,
    floor: f32,
    noise: Option<NoiseRemoval>,
    pub levels: Vec<Lanes<S>>,
}

impl<S: Simd> LogBank<S> {
    pub fn new(simd: S, filters: FilterBank, floor: f32) -> Self {
        Self { levels: vec![splat(simd, 0f32); filters.n_outputs()], filters, floor, noise: None }
    }

    #[simd]
    pub fn update(&mut self, simd: S, batch: &Batch<S>) {
        self.filters.apply(simd, batch.power, &mut self.levels);
        if let Some(noise) = &mut self.noise {
            noise.apply::<S>(&mut self.levels, batch.n_frames);
        }
        for level in &mut self.levels {
            *level = ln::<S, f32>(simd, *level + self.floor);
        }
    }
}

pub struct Bands<S: Simd> {
    bank: LogBank<S>,
    transform: Option<FilterBank>,
}

impl<S: Simd> Bands<S> {
    pub fn new(bank: LogBank<S>, remove_noise: bool, transform: Option<FilterBank>) -> Self {
        Self { bank: LogBank { noise: remove_noise.then(Default::default), ..bank }, transform }
    }
}

impl<S: Simd> Meter<S> for Bands<S> {
    #[simd]
    fn measure(&mut self, simd: S, batch: &Batch<S>, columns: &mut [Lanes<S>]) {
        self.bank.update(simd, batch);
        match &self.transform {
            Some(transform) => transform.apply(simd, &self.bank.levels, columns),
            None => columns.copy_from_slice(&self.bank.levels),
        }
    }
}
