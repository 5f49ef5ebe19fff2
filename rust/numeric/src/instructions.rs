//! The choice of vector instructions: the widest that the processor has, unless a test asks for less.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use fearless_simd::{Level, Simd, dispatch};

use crate::{Real, lanes};

static AVAILABLE: LazyLock<Vec<(&str, Level)>> = LazyLock::new(|| {
    let mut sets = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        let widest = Level::new();
        sets.extend(widest.as_avx512().map(|set| ("avx512", set.level())));
        sets.extend(widest.as_avx2().map(|set| ("avx2", set.level())));
    }
    sets.push(("baseline", Level::baseline()));
    sets
});
static CHOSEN: AtomicUsize = AtomicUsize::new(0);

/// The instruction set that new kernels use.
pub fn level() -> Level {
    AVAILABLE[CHOSEN.load(Ordering::Relaxed)].1
}

/// Names this processor's instruction sets, widest first. The baseline is SSE2 or NEON.
pub fn instruction_sets() -> Vec<&'static str> {
    AVAILABLE.iter().map(|set| set.0).collect()
}

/// Makes [`level`] return the named set. Returns false if the processor lacks it.
pub fn use_instruction_set(name: &str) -> bool {
    let found = AVAILABLE.iter().position(|set| set.0 == name);
    found.inspect(|&index| CHOSEN.store(index, Ordering::Relaxed)).is_some()
}

/// How many values of `F` one vector of `level` holds.
pub fn lanes_at<F: Real>(level: Level) -> usize {
    fn lanes_of<F: Real, S: Simd>(_: S) -> usize {
        lanes::<F, S>()
    }
    dispatch!(level, simd => lanes_of::<F, _>(simd))
}
