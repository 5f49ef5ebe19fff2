//! CMU Sphinx's noise removal: each band is scaled by its share above a slowly rising floor.

use earmark_numeric::Simd;

use crate::Lanes;

const LARGEST_GAIN: f64 = 20.0;
/// Gains are averaged over this many bands on each side.
const SMOOTHING: usize = 4;

#[derive(Clone, Copy)]
struct Band {
    power: f64,
    noise: f64,
    floor: f64,
    peak: f64,
}

/// Follows `value` slowly upwards and quickly downwards.
fn track(envelope: &mut f64, value: f64) {
    *envelope += if value >= *envelope { 0.005 } else { 0.5 } * (value - *envelope);
}

impl Band {
    fn new(power: f64) -> Self {
        Self { power, noise: power / LARGEST_GAIN, floor: power / LARGEST_GAIN, peak: 0.0 }
    }

    fn gain(&mut self, energy: f64) -> f64 {
        self.power = 0.7 * self.power + 0.3 * energy;
        track(&mut self.noise, self.power);
        let signal = (self.power - self.noise).max(1.0);
        track(&mut self.floor, signal);
        self.peak *= 0.85;
        let masked = if signal < 0.85 * self.peak { 0.2 * self.peak } else { signal };
        self.peak = self.peak.max(signal);
        (masked.max(self.floor) / self.power).clamp(1.0 / LARGEST_GAIN, LARGEST_GAIN)
    }
}

#[derive(Default)]
pub struct NoiseRemoval {
    bands: Vec<Band>,
    /// Running totals of one frame's gains, from zero.
    totals: Vec<f64>,
}

impl NoiseRemoval {
    /// Each frame depends on the one before, so this stage goes lane by lane.
    pub fn apply<S: Simd>(&mut self, energies: &mut [Lanes<S>], n_frames: usize) {
        if self.bands.is_empty() {
            self.bands = energies.iter().map(|energy| Band::new(energy[0].into())).collect();
            self.totals = vec![0.0; energies.len() + 1];
        }
        for frame in 0..n_frames {
            for (i, (band, energy)) in self.bands.iter_mut().zip(&*energies).enumerate() {
                self.totals[i + 1] = self.totals[i] + band.gain(energy[frame].into());
            }
            for (i, energy) in energies.iter_mut().enumerate() {
                let (low, high) =
                    (i.saturating_sub(SMOOTHING), self.bands.len().min(i + SMOOTHING + 1));
                energy[frame] *=
                    (self.totals[high] - self.totals[low]) as f32 / (high - low) as f32;
            }
        }
    }
}
