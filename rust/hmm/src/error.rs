use earmark_numeric::Real;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("row {row} holds {value}; remove or fill it")]
    NotFinite { row: usize, value: f64 },
    #[error("the covariance of state {state}, component {component} is not positive definite")]
    NotPositiveDefinite { state: usize, component: usize },
    #[error("no path can emit row {row}: each state within reach gives it zero probability")]
    Impossible { row: usize },
    #[error("no path can end at row {row}: no state with an exit is within reach by then")]
    CannotEnd { row: usize },
    #[error(
        "the paths have not fused for {n_frames} frames, as happens without a loop or with \
         identical states; set max_delay, or decode the whole sequence at once"
    )]
    NeverFuses { n_frames: usize },
    #[error("interrupted")]
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Called between blocks of a long job, which stops at its first error.
pub type Pulse<'a> = &'a mut dyn FnMut() -> Result<()>;

/// Refuses NaN, plus infinity and values below `lowest`. The first row is numbered `first_row`.
#[inline(always)]
pub(crate) fn check_values<F: Real>(
    values: &[F],
    width: usize,
    first_row: usize,
    lowest: F,
) -> Result<()> {
    let fine = |value: F| (value >= lowest) & (value <= F::MAX);
    // Without an early exit, this compiles to vector instructions.
    if values.iter().fold(true, |all, &value| all & fine(value)) {
        return Ok(());
    }
    let at = values.iter().position(|&value| !fine(value)).unwrap_or_default();
    Err(Error::NotFinite { row: first_row + at / width, value: values[at].wide() })
}

/// Refuses frames that are not finite.
#[inline(always)]
pub fn check_frames<F: Real>(frames: &[F], width: usize, first_row: usize) -> Result<()> {
    check_values(frames, width, first_row, -F::MAX)
}
