//! Word search.
