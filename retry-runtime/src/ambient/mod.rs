//! What surrounds the code that is running: the attempts that enclose it, what they have seen, and
//! any `report` or `testing` wrapper. All of it is in the one thread-local of `stack`.

pub(crate) mod clock;
pub(crate) mod current;
pub(crate) mod judge;
pub(crate) mod keys;
pub(crate) mod scope;
pub(crate) mod seen;
pub(crate) mod stack;
#[cfg(test)]
mod tests;
pub(crate) mod writes;
