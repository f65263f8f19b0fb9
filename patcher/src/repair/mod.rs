//! Mends damaged patch files, and merges two branches' versions of one.
