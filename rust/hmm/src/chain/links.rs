//! One step along the arcs, `out[j] = ⊕_i row[i] ⊗ a[i][j]`, for each of the three recursions.
//!
//! Arcs are laid out so that they cost about what they number:
//!
//! - A *band* is a well-filled diagonal near the main one, such as the self-loops of left-right
//!   models. It reads the row shifted.
//! - A *panel* is a few vectors of destinations with the sources that reach any of them. It
//!   broadcasts each source. A dense matrix is all panels.
//!
//! Beside bands, panels cover only the destinations that need them, packed together. Their results
//! are scattered to a row of their own, which the bands then read as one band more.

use std::ops::Range;

use earmark_numeric::*;

use super::Arc;

/// How far a band may lie from the main diagonal.
const MARGIN: usize = 16;

/// Below this, a probability in a scaled row is no longer known to full relative precision.
pub const fn reliable<F: Real>() -> f64 {
    if F::BITS == 32 { 1e-10 } else { 1e-90 }
}

/// Below this, a factor cannot change a reliable probability, and may be taken for zero.
pub const fn negligible<F: Real>() -> f64 {
    reliable::<F>() * reliable::<F>() * F::EPSILON * 0.1
}

/// A value for each state, with the room around it that [`Links::follow`] needs:
/// a margin, the states, a margin, and the scattered results of the panels.
#[derive(Debug)]
pub struct Row<F> {
    values: Aligned<F>,
    stride: usize,
}

impl<F: Real> Row<F> {
    pub fn new(stride: usize) -> Self {
        Self { values: Aligned::filled(2 * (MARGIN + stride), F::ZERO), stride }
    }

    #[inline(always)]
    pub fn states(&self) -> &[F] {
        &self.values[MARGIN..][..self.stride]
    }

    #[inline(always)]
    pub fn states_mut(&mut self) -> &mut [F] {
        &mut self.values[MARGIN..][..self.stride]
    }
}

#[derive(Debug)]
struct Panel {
    n_vectors: usize,
    sources: Range<usize>,
    /// `[source][destination]`, from here on.
    first_weight: usize,
}

#[derive(Debug)]
pub struct Links<F> {
    /// Where in a [`Row`] each band's first source is. Their weights come first, `[vector][band]`.
    bands: Vec<usize>,
    /// The destinations of the panels, in order.
    targets: Vec<u32>,
    panels: Vec<Panel>,
    sources: Vec<u32>,
    weights: Aligned<F>,
    log_weights: Aligned<F>,
}

impl<F: Real> Links<F> {
    pub fn new(n_states: usize, lanes: usize, arcs: &[Arc]) -> Self {
        let stride = n_states.next_multiple_of(lanes);
        let shift =
            |arc: &Arc| (MARGIN + arc.source as usize).wrapping_sub(arc.destination as usize);
        let mut bands = well_filled(n_states, arcs.iter().map(shift));
        let mut band_at = [None; 2 * MARGIN + 1];
        bands.iter().enumerate().for_each(|(band, &shift)| band_at[shift] = Some(band));
        let band_of = |arc: &Arc| band_at.get(shift(arc)).copied().flatten();
        let loose = || arcs.iter().filter(|arc| band_of(arc).is_none());

        let mut is_target = vec![bands.is_empty(); n_states];
        loose().for_each(|arc| is_target[arc.destination as usize] = true);
        let targets: Vec<u32> = (0..n_states as u32).filter(|&j| is_target[j as usize]).collect();
        let mut place = vec![0; n_states];
        targets.iter().enumerate().for_each(|(at, &j)| place[j as usize] = at);
        let mut by_vector = vec![Vec::new(); targets.len().div_ceil(lanes)];
        loose().for_each(|arc| by_vector[place[arc.destination as usize] / lanes].push(arc));

        let scatters = !bands.is_empty() && !targets.is_empty();
        bands.extend(scatters.then_some(2 * MARGIN + stride));
        let mut weights = vec![0.0; bands.len() * stride];
        let mut set_band = |band: usize, j: usize, weight: f64| {
            weights[(j / lanes * bands.len() + band) * lanes + j % lanes] = weight;
        };
        for (arc, band) in arcs.iter().filter_map(|arc| Some((arc, band_of(arc)?))) {
            set_band(band, arc.destination as usize, arc.probability);
        }
        if scatters {
            targets.iter().for_each(|&j| set_band(bands.len() - 1, j as usize, 1.0));
        }

        let (mut panels, mut sources, mut rest) = (Vec::new(), Vec::new(), &by_vector[..]);
        let mut rank = vec![0; n_states];
        while !rest.is_empty() {
            let (n_vectors, reaching) = widest_panel(rest);
            let (width, first_weight) = (n_vectors * lanes, weights.len());
            let first_target = (by_vector.len() - rest.len()) * lanes;
            reaching.iter().enumerate().for_each(|(at, &i)| rank[i as usize] = at);
            weights.resize(first_weight + reaching.len() * width, 0.0);
            for arc in rest[..n_vectors].iter().flatten() {
                let column = place[arc.destination as usize] - first_target;
                weights[first_weight + rank[arc.source as usize] * width + column] =
                    arc.probability;
            }
            panels.push(Panel {
                n_vectors,
                sources: sources.len()..sources.len() + reaching.len(),
                first_weight,
            });
            sources.extend(reaching);
            rest = &rest[n_vectors..];
        }
        let convert = |f: fn(f64) -> f64| {
            Aligned::from(&weights.iter().map(|&w| F::of(f(w))).collect::<Vec<F>>()[..])
        };
        let (weights, log_weights) =
            (convert(|w| if w < negligible::<F>() { 0.0 } else { w }), convert(f64::ln));
        Self { bands, targets, panels, sources, weights, log_weights }
    }

    /// Fills `out`, a whole number of vectors, from the states of `row`.
    #[inline(always)]
    pub fn follow<S: Simd, R: Recursion>(&self, simd: S, row: &mut Row<F>, out: &mut [F]) {
        let lanes = lanes::<F, S>();
        let weights = if R::LOGS { &self.log_weights[..] } else { &self.weights[..] };
        let mut at = 0;
        for panel in &self.panels {
            let (sources, weights) =
                (&self.sources[panel.sources.clone()], &weights[panel.first_weight..]);
            match panel.n_vectors {
                1 => {
                    follow_panel::<S, F, R, 1>(simd, row.states(), sources, weights, &mut out[at..])
                }
                2 => {
                    follow_panel::<S, F, R, 2>(simd, row.states(), sources, weights, &mut out[at..])
                }
                _ => {
                    follow_panel::<S, F, R, 4>(simd, row.states(), sources, weights, &mut out[at..])
                }
            }
            at += panel.n_vectors * lanes;
        }
        if self.bands.is_empty() {
            return;
        }
        let (scattered, values) = (2 * MARGIN + row.stride, &mut row.values[..]);
        for (&target, &value) in self.targets.iter().zip(&*out) {
            values[scattered + target as usize] = value;
        }
        for at in (0..out.len()).step_by(lanes) {
            let weights = &weights[at * self.bands.len()..];
            let [result] = R::reduce::<S, F, 1>(
                simd,
                self.bands.len(),
                #[inline(always)]
                |band| {
                    (
                        [load(simd, values, self.bands[band] + at)],
                        [load(simd, weights, band * lanes)],
                    )
                },
            );
            store::<S, F>(result, out, at);
        }
    }
}

/// The shifts of the diagonals that deserve a band: none if the matrix is mostly full.
fn well_filled(n_states: usize, shifts: impl ExactSizeIterator<Item = usize>) -> Vec<usize> {
    let mut counts = [0; 2 * MARGIN + 1];
    if 2 * shifts.len() <= n_states * n_states {
        shifts.filter(|&shift| shift <= 2 * MARGIN).for_each(|shift| counts[shift] += 1);
    }
    (0..counts.len()).filter(|&shift| 2 * counts[shift] > n_states).collect()
}

/// How many leading vectors share enough sources to make one panel, and those sources.
fn widest_panel(by_vector: &[Vec<&Arc>]) -> (usize, Vec<u32>) {
    let distinct = |mut sources: Vec<u32>| {
        sources.dedup();
        sources.sort_unstable();
        sources.dedup();
        sources
    };
    let sources_of = |arcs: &Vec<&Arc>| distinct(arcs.iter().map(|arc| arc.source).collect());
    let mut apart: Vec<Vec<u32>> = by_vector.iter().take(4).map(sources_of).collect();
    for n_vectors in [4, 2].into_iter().filter(|&n| n <= apart.len()) {
        let all = apart[..n_vectors].concat();
        let (cost_apart, together) = (all.len(), distinct(all));
        if 2 * n_vectors * together.len() <= 3 * cost_apart {
            return (n_vectors, together);
        }
    }
    (1, apart.swap_remove(0))
}

#[inline(always)]
fn follow_panel<S: Simd, F: Real, R: Recursion, const N: usize>(
    simd: S,
    row: &[F],
    sources: &[u32],
    weights: &[F],
    out: &mut [F],
) {
    let lanes = lanes::<F, S>();
    let results = R::reduce::<S, F, N>(
        simd,
        sources.len(),
        #[inline(always)]
        |at| {
            (
                [splat(simd, row[sources[at] as usize]); N],
                load_many::<S, F, N>(simd, weights, at * N * lanes),
            )
        },
    );
    for (n, result) in results.into_iter().enumerate() {
        store::<S, F>(result, out, n * lanes);
    }
}

type Vectors<F, S, const N: usize> = [Vector<F, S>; N];

/// How the arcs into a state combine. `term(i)` gives the values and the weights of the `i`th.
pub trait Recursion {
    const LOGS: bool;

    fn reduce<S: Simd, F: Real, const N: usize>(
        simd: S,
        n_terms: usize,
        term: impl Fn(usize) -> (Vectors<F, S, N>, Vectors<F, S, N>) + Copy,
    ) -> Vectors<F, S, N>;
}

/// The largest sum of logs.
pub struct Best;
/// The sum of products.
pub struct Total;
/// The sum of products, in logs.
pub struct LogTotal;

/// Folds even and odd terms apart, so that neither waits for the other.
#[inline(always)]
fn fold<V: Copy, const N: usize>(
    empty: V,
    n_terms: usize,
    term: impl Fn(usize) -> ([V; N], [V; N]),
    add: impl Fn(usize, V, V, V) -> V,
    merge: impl Fn(V, V) -> V,
) -> [V; N] {
    let (mut even, mut odd) = ([empty; N], [empty; N]);
    for pair in 0..n_terms / 2 {
        let (first, second) = (term(2 * pair), term(2 * pair + 1));
        for n in 0..N {
            even[n] = add(n, even[n], first.0[n], first.1[n]);
            odd[n] = add(n, odd[n], second.0[n], second.1[n]);
        }
    }
    if n_terms % 2 == 1 {
        let last = term(n_terms - 1);
        for (n, sum) in even.iter_mut().enumerate() {
            *sum = add(n, *sum, last.0[n], last.1[n]);
        }
    }
    for n in 0..N {
        even[n] = merge(even[n], odd[n]);
    }
    even
}

impl Recursion for Best {
    const LOGS: bool = true;

    #[inline(always)]
    fn reduce<S: Simd, F: Real, const N: usize>(
        simd: S,
        n_terms: usize,
        term: impl Fn(usize) -> (Vectors<F, S, N>, Vectors<F, S, N>) + Copy,
    ) -> Vectors<F, S, N> {
        fold(
            splat(simd, F::NEG_INFINITY),
            n_terms,
            term,
            #[inline(always)]
            |_, best, value, weight| best.max(value + weight),
            #[inline(always)]
            |a, b| a.max(b),
        )
    }
}

impl Recursion for Total {
    const LOGS: bool = false;

    #[inline(always)]
    fn reduce<S: Simd, F: Real, const N: usize>(
        simd: S,
        n_terms: usize,
        term: impl Fn(usize) -> (Vectors<F, S, N>, Vectors<F, S, N>) + Copy,
    ) -> Vectors<F, S, N> {
        fold(
            splat(simd, F::ZERO),
            n_terms,
            term,
            #[inline(always)]
            |_, sum, value, weight| value.mul_add(weight, sum),
            #[inline(always)]
            |a, b| a + b,
        )
    }
}

impl Recursion for LogTotal {
    const LOGS: bool = true;

    #[inline(always)]
    fn reduce<S: Simd, F: Real, const N: usize>(
        simd: S,
        n_terms: usize,
        term: impl Fn(usize) -> (Vectors<F, S, N>, Vectors<F, S, N>) + Copy,
    ) -> Vectors<F, S, N> {
        let mut peaks = Best::reduce::<S, F, N>(simd, n_terms, term);
        let sums = fold(
            splat(simd, F::ZERO),
            n_terms,
            term,
            #[inline(always)]
            |n, sum, value, weight| sum + exp::<S, F>(simd, value + weight - peaks[n]),
            #[inline(always)]
            |a, b| a + b,
        );
        for (peak, sum) in peaks.iter_mut().zip(sums) {
            *peak += ln::<S, F>(simd, sum);
        }
        peaks
    }
}
