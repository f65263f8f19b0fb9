//! Checks a fork's patches from a pristine baseline.
