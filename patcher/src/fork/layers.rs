//! Upkeep of the stack: `layer new`, `rename`, `move`, `remove` and `squash`.
