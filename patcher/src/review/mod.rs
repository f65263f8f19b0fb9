//! Shows how the generated code differs between two revisions of a fork.
