//! Any other executor. It has the system's clock, and doesn't tell its tasks apart.

pub(super) use super::portable::{Sleep, now};

pub(super) type TaskId = std::convert::Infallible;

pub(super) fn task_id() -> Option<TaskId> {
    None
}

pub(super) fn clock_id() -> u64 {
    0
}
