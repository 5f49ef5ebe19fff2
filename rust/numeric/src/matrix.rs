//! Routines on small square matrices, stored by rows.

/// The inverse of the Cholesky factor: the lower-triangular `W` with `W C Wᵀ = I`.
///
/// Reads only the lower triangle. Gives `None` unless `covariance` is positive definite.
pub fn whitening(covariance: &[f64], size: usize) -> Option<Vec<f64>> {
    let mut factor = vec![0.0; size * size];
    let mut inverse = vec![0.0; size * size];
    for i in 0..size {
        for j in 0..=i {
            let known: f64 = (0..j).map(|k| factor[i * size + k] * factor[j * size + k]).sum();
            let rest = covariance[i * size + j] - known;
            factor[i * size + j] = if j < i { rest / factor[j * size + j] } else { rest.sqrt() };
        }
        let pivot = factor[i * size + i];
        if !pivot.is_normal() {
            return None;
        }
        let (above, row) = inverse.split_at_mut(i * size);
        row[i] = 1.0 / pivot;
        for (k, earlier) in above.chunks_exact(size).enumerate() {
            let weight = factor[i * size + k] / pivot;
            row.iter_mut().zip(&earlier[..=k]).for_each(|(value, term)| *value -= weight * term);
        }
    }
    Some(inverse)
}
