use fearless_simd::{Simd, SimdFloat, SimdFloatElement};

/// `f32` or `f64`.
pub trait Real: SimdFloatElement + Send + Sync + 'static {
    /// The processor's widest vector of this type.
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;

    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    const NEG_INFINITY: Self;
    const MAX: Self;
    const EPSILON: f64;
    /// Stored bits of the significand.
    const FRACTION_BITS: u32;
    const EXPONENT_BIAS: u32;

    /// Rounds `value` to this precision.
    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
}

macro_rules! real {
    ($float:ident, $vector:ident) => {
        impl Real for $float {
            type Vector<S: Simd> = S::$vector;

            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = $float::INFINITY;
            const NEG_INFINITY: Self = $float::NEG_INFINITY;
            const MAX: Self = $float::MAX;
            const EPSILON: f64 = $float::EPSILON as f64;
            const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
            const EXPONENT_BIAS: u32 = $float::MAX_EXP as u32 - 1;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $float
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                f64::from(self)
            }
        }
    };
}

real!(f32, f32s);
real!(f64, f64s);
