//! Descriptors of one frame's form, in frequency or in time.

use earmark_numeric::{Select, Simd, SimdBase, SimdFloat, exp, ln, simd, splat};

use super::bands::Levels;
use super::{Batch, Meter};
use crate::{FilterBank, Lanes};

pub struct Shape<S: Simd> {
    pub levels: Levels<S>,
    pub exponent: f32,
    pub positions: Vec<f32>,
}

impl<S: Simd> Meter<S> for Shape<S> {
    #[simd]
    fn measure(&mut self, simd: S, batch: &Batch<S>, columns: &mut [Lanes<S>]) {
        self.levels.update(simd, batch);
        let [mut total, mut first, mut second, mut logs] = [splat(simd, 0f32); 4];
        let mut peak = splat(simd, f32::NEG_INFINITY);
        for (&level, &position) in self.levels.values.iter().zip(&self.positions) {
            let log = level * self.exponent;
            let weight = exp::<S, f32>(simd, log);
            (total, logs, peak) = (total + weight, logs + log, peak.max(log));
            first = weight.mul_add(position, first);
            second = weight.mul_add(position * position, second);
        }
        let count = self.positions.len() as f32;
        let (log_total, centroid) = (ln::<S, f32>(simd, total), first / total);
        let spread = (second / total - centroid * centroid).max(0.0).sqrt();
        let log_mean = log_total - count.ln();
        let (flatness, crest) = (logs / count - log_mean, peak - log_mean);
        columns.copy_from_slice(&[log_total, centroid, spread, flatness, crest]);
    }
}

pub struct Pitch<S: Simd> {
    pub levels: Levels<S>,
    pub templates: FilterBank,
    pub pitches: Vec<f32>,
    pub matches: Vec<Lanes<S>>,
}

impl<S: Simd> Meter<S> for Pitch<S> {
    #[simd]
    fn measure(&mut self, simd: S, batch: &Batch<S>, columns: &mut [Lanes<S>]) {
        self.levels.update(simd, batch);
        let mut norm = splat(simd, 0f32);
        for level in &mut self.levels.values {
            *level = exp::<S, f32>(simd, *level * 0.25);
            norm = level.mul_add(*level, norm);
        }
        self.templates.apply(simd, &self.levels.values, &mut self.matches);
        let (mut best, mut pitch) = (splat(simd, f32::NEG_INFINITY), splat(simd, 0f32));
        for (&found, &candidate) in self.matches.iter().zip(&self.pitches) {
            pitch = found.simd_gt(best).select(splat(simd, candidate), pitch);
            best = best.max(found);
        }
        columns.copy_from_slice(&[pitch, best / norm.sqrt()]);
    }
}

pub struct Waveform {
    pub len: usize,
    pub floor: f32,
}

impl<S: Simd> Meter<S> for Waveform {
    #[simd]
    fn measure(&mut self, simd: S, batch: &Batch<S>, columns: &mut [Lanes<S>]) {
        let samples = &batch.samples[batch.samples.len().saturating_sub(self.len)..];
        let [mut total, mut peak, mut crossings, mut before] = [splat(simd, 0f32); 4];
        for &sample in samples {
            let sample = sample - batch.mean;
            (total, peak) = (sample.mul_add(sample, total), peak.max(sample.abs()));
            crossings = (sample * before).simd_lt(-self.floor).select(crossings + 1.0, crossings);
            before = sample;
        }
        let level = ln::<S, f32>(simd, total / samples.len() as f32 + self.floor);
        let crest = ln::<S, f32>(simd, peak.mul_add(peak, self.floor)) - level;
        columns.copy_from_slice(&[level, crest, crossings / samples.len() as f32]);
    }
}
