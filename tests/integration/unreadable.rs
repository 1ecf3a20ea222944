//! What would be sent and cannot be read is refused.
