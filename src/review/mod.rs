//! A review's life as a pure state machine, and the journalled writes that end it.
