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
    /// The pair of samples that each point starts from, and their weights. These are halved, which
    /// pays for the separation. Padding is any pair with weights of zero.
    sources: Vec<(u32, [f32; 2])>,
    fours: Vec<Vec<[Twiddle; 3]>>,
    /// A last radix-2 pass, if the length needs one.
    twos: Vec<Twiddle>,
    separation: Vec<Twiddle>,
    points: Vec<Complex<S>>,
}

impl<S: Simd> Fft<S> {
    pub fn new(simd: S, window: &[f32], size: usize) -> Self {
        let n = size / 2;
        let source = |point: usize| {
            let pair = point.reverse_bits() >> (usize::BITS - n.ilog2());
            let weights =
                [0, 1].map(|i| window.get(2 * pair + i).map_or(0.0, |weight| weight / 2.0));
            (pair.min((window.len() - 1) / 2) as u32, weights)
        };
        let pass = |span| (0..span).map(|k| [2, 1, 3].map(|m| twiddle(m * k, 4 * span))).collect();
        let n_twos = if n.ilog2() % 2 == 1 { n / 2 } else { 0 };
        Self {
            sources: (0..n).map(source).collect(),
            fours: (1..n.ilog2() / 2).map(|stage| pass(4usize.pow(stage))).collect(),
            twos: (0..n_twos).map(|k| twiddle(k, n)).collect(),
            separation: (0..=n / 2).map(|k| twiddle(k, size)).collect(),
            points: vec![Complex(splat(simd, 0f32), splat(simd, 0f32)); n],
        }
    }

    /// Writes the `size / 2 + 1` squared magnitudes of `(samples - mean) * window`.
    ///
    /// `samples` is padded to an even length.
    #[simd]
    pub fn power(&mut self, simd: S, samples: &[Lanes<S>], mean: Lanes<S>, power: &mut [Lanes<S>]) {
        let (zero, pairs) = (splat(simd, 0f32), samples.as_chunks::<2>().0);
        let groups = self.points.as_chunks_mut::<4>().0;
        for (group, sources) in groups.iter_mut().zip(self.sources.as_chunks::<4>().0) {
            let mut inputs = [Complex(zero, zero); 4];
            for (input, &(pair, weights)) in inputs.iter_mut().zip(sources) {
                let [even, odd] = pairs[pair as usize];
                *input = Complex((even - mean) * weights[0], (odd - mean) * weights[1]);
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
        let (lows, highs) = power[..=n].split_at_mut(n / 2);
        let (front, back) = self.points.split_at(n / 2);
        (lows[0], highs[n / 2]) = separate(front[0], front[0], self.separation[0]);
        highs[0] = separate(back[0], back[0], self.separation[n / 2]).0;
        let outputs = lows[1..].iter_mut().zip(highs[1..n / 2].iter_mut().rev());
        let inputs = front[1..].iter().zip(back[1..].iter().rev());
        for (((low, high), (&a, &b)), &turn) in outputs.zip(inputs).zip(&self.separation[1..]) {
            (*low, *high) = separate(a, b, turn);
        }
    }
}

/// The powers of bins `k` and `n - k`, from the points at those places.
#[inline(always)]
fn separate<S: Simd>(low: Complex<S>, high: Complex<S>, turn: Twiddle) -> (Lanes<S>, Lanes<S>) {
    let even = Complex::<S>(low.0 + high.0, low.1 - high.1);
    let odd = Complex(low.1 + high.1, high.0 - low.0).turned(turn);
    ((even + odd).power(), (even - odd).power())
}
