//! Moved to `builds`.
