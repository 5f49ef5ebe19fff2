//! Samples to frames.
