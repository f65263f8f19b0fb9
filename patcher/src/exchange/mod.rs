//! Moves patches into a fork from other tools, and out again.
