//! Power spectra of real frames, one frame a lane.
//!
//! Even and odd samples form one complex signal of half the length. It is transformed in place by
//! decimation in time, two radix-2 stages a pass, and the two halves are then separated.

use std::f64::consts::TAU;
use std::ops::{Add, Sub};

use earmark_numeric::{Simd, SimdFloat, simd, splat};

use crate::Lanes;

#[derive(Clone, Copy)]
struct Complex<S: Simd>(Lanes<S>, Lanes<S>);

type Twiddle = [f32; 2];

fn twiddle(step: usize, period: usize) -> Twiddle {
    let angle = -TAU * step as f64 / period as f64;
    [angle.cos() as f32, angle.sin() as f32]
}

impl<S: Simd> Add for Complex<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl<S: Simd> Sub for Complex<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1)
    }
}

impl<S: Simd> Complex<S> {
    #[inline(always)]
    fn turned(self, [cos, sin]: Twiddle) -> Self {
        Self(self.0.mul_sub(cos, self.1 * sin), self.0.mul_add(sin, self.1 * cos))
    }

    #[inline(always)]
    fn power(self) -> Lanes<S> {
        self.0.mul_add(self.0, self.1 * self.1)
    }
}

/// A four-point transform of inputs in bit-reversed order.
#[inline(always)]
fn butterfly<S: Simd>([a, b, c, d]: [Complex<S>; 4]) -> [Complex<S>; 4] {
    let (even, odd, sum, gap) = (a + b, a - b, c + d, c - d);
    let (second, fourth) =
        (Complex(odd.0 + gap.1, odd.1 - gap.0), Complex(odd.0 - gap.1, odd.1 + gap.0));
    [even + sum, second, even - sum, fourth]
}

pub struct Fft<S: Simd> {
    /// Halved, which pays for the separation, and padded with zeros.
    window: Vec<f32>,
    /// The even sample that each point starts from.
    sources: Vec<usize>,
    fours: Vec<Vec<[Twiddle; 3]>>,
    /// A last radix-2 pass, if the length needs one.
    twos: Vec<Twiddle>,
    separation: Vec<Twiddle>,
    points: Vec<Complex<S>>,
}

impl<S: Simd> Fft<S> {
    pub fn new(simd: S, window: &[f32], size: usize) -> Self {
        let n = size / 2;
        let mut window: Vec<f32> = window.iter().map(|weight| weight / 2.0).collect();
        window.resize(size, 0.0);
        let pass = |span| (0..span).map(|k| [2, 1, 3].map(|m| twiddle(m * k, 4 * span))).collect();
        let n_twos = if n.ilog2() % 2 == 1 { n / 2 } else { 0 };
        Self {
            window,
            sources: (0..n).map(|i| 2 * (i.reverse_bits() >> (usize::BITS - n.ilog2()))).collect(),
            fours: (1..n.ilog2() / 2).map(|stage| pass(4usize.pow(stage))).collect(),
            twos: (0..n_twos).map(|k| twiddle(k, n)).collect(),
            separation: (0..=n / 2).map(|k| twiddle(k, size)).collect(),
            points: vec![Complex(splat(simd, 0f32), splat(simd, 0f32)); n],
        }
    }

    /// Writes the `size / 2 + 1` squared magnitudes of `(samples - mean) * window`.
    #[simd]
    pub fn power(&mut self, simd: S, samples: &[Lanes<S>], mean: Lanes<S>, power: &mut [Lanes<S>]) {
        let zero = splat(simd, 0f32);
        let groups = self.points.as_chunks_mut::<4>().0;
        for (group, sources) in groups.iter_mut().zip(self.sources.as_chunks::<4>().0) {
            let mut inputs = [Complex(zero, zero); 4];
            for (input, &at) in inputs.iter_mut().zip(sources) {
                if at + 1 < samples.len() {
                    let weights = &self.window[at..at + 2];
                    input.0 = (samples[at] - mean) * weights[0];
                    input.1 = (samples[at + 1] - mean) * weights[1];
                } else if at < samples.len() {
                    input.0 = (samples[at] - mean) * self.window[at];
                }
            }
            *group = butterfly(inputs);
        }
        for twiddles in &self.fours {
            let span = twiddles.len();
            for block in self.points.chunks_exact_mut(4 * span) {
                let (front, back) = block.split_at_mut(2 * span);
                let ((a, b), (c, d)) = (front.split_at_mut(span), back.split_at_mut(span));
                let (b, d) = (&mut b[..span], &mut d[..span]);
                for (k, &[u, v, w]) in twiddles.iter().enumerate() {
                    [a[k], b[k], c[k], d[k]] =
                        butterfly([a[k], b[k].turned(u), c[k].turned(v), d[k].turned(w)]);
                }
            }
        }
        let n = self.points.len();
        let (front, back) = self.points.split_at_mut(n / 2);
        for ((a, b), &turn) in front.iter_mut().zip(back).zip(&self.twos) {
            let turned = b.turned(turn);
            (*a, *b) = (*a + turned, *a - turned);
        }
        let power = &mut power[..=n];
        for (k, &turn) in self.separation.iter().enumerate() {
            let (low, high) = (self.points[k], self.points[(n - k) & (n - 1)]);
            let even = Complex::<S>(low.0 + high.0, low.1 - high.1);
            let odd = Complex(low.1 + high.1, high.0 - low.0).turned(turn);
            (power[k], power[n - k]) = ((even + odd).power(), (even - odd).power());
        }
    }
}
