//! When git cannot answer, nothing counts as clean or as safe to lose.
