//! An allowed git call is the same with the shim as without it.
