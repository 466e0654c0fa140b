//! Puts a by-value argument back after an attempt, without knowing its type. See `probes`.
//!
//! ```text
//! let spare = Argument::of(&x).spare(&x);
//! attempt(async { .. x .. }).await;
//! match spare.take() { Ok(fresh) => x = fresh, Err(original) => original.keep() }
//! ```
//!
//! For a `Clone` type `keep` returns `!`, so the borrow checker sees `x` assigned on every path and
//! lets the body consume it. For any other type it returns `()`, and the body can only borrow `x`.

use super::probes::levels;
use std::marker::PhantomData;

levels!(<T> Argument, NotClone, Plain);

impl<T> Argument<T> {
    pub fn of(_: &T) -> Self {
        Self::NEW
    }
}

impl<T: Clone> Argument<T> {
    pub fn spare(&self, argument: &T) -> Spare<T> {
        Spare(argument.clone())
    }

    pub fn freeze(&self, _: &T) {}

    /// Runs of a hedged body each get a clone, or else share a reference.
    pub fn share(&self, argument: &T) -> T {
        argument.clone()
    }
}

/// An alias can hide a `&mut`, and what is behind one is shared between attempts.
impl<T: ?Sized> NotClone<&mut T> {
    pub fn freeze(&self, _: &&mut T) {}
}

impl<T> Plain<T> {
    pub fn spare(&self, _: &T) -> Self {
        Self::NEW
    }

    pub fn take(self) -> Result<T, Self> {
        Err(self)
    }

    pub fn keep(self) {}

    pub fn share<'a>(&self, argument: &'a T) -> &'a T {
        argument
    }

    pub fn outlive_drop(&self) {}

    pub fn freeze<'a>(&self, _: &'a T) -> UnchangedBetweenAttempts<'a> {
        UnchangedBetweenAttempts(PhantomData)
    }
}

pub struct Spare<T>(T);

pub enum Replaced {}

impl<T> Spare<T> {
    #[expect(clippy::unnecessary_wraps, reason = "the same form as for other types")]
    pub fn take(self) -> Result<T, Replaced> {
        Ok(self.0)
    }

    pub fn outlive_drop(&self)
    where
        T: PlainData,
    {
    }

    pub fn into_inner(self) -> T {
        self.0
    }
}

impl Replaced {
    pub fn keep(self) -> ! {
        match self {}
    }
}

/// Holds a shared borrow until the attempt ends, and is `Send` whatever it borrows.
pub struct UnchangedBetweenAttempts<'a>(pub(super) PhantomData<&'a ()>);

impl Drop for UnchangedBetweenAttempts<'_> {
    fn drop(&mut self) {}
}

#[diagnostic::on_unimplemented(
    message = "this argument is `mut`, so each attempt needs its own copy, but `{Self}` is not `Clone`",
    label = "a retry would see what the last attempt left in it",
    note = "make it inside the body, implement `Clone`, or take `&mut {Self}` to share it between attempts"
)]
pub trait FreshCopy: Clone {}

#[diagnostic::do_not_recommend]
impl<T: Clone> FreshCopy for T {}

pub fn fresh_copy<T: FreshCopy>(argument: &T) -> Spare<T> {
    Spare(argument.clone())
}

#[diagnostic::on_unimplemented(
    message = "the body drops this `{Self}`, but a copy lives on for the next attempt, so whatever waits for the drop would hang",
    label = "a channel would stay open, or a guard held",
    note = "make it inside the body, or take it by reference and drop it after the call"
)]
pub trait PlainData {}

macro_rules! plain_data {
    ($($plain:ty),*; $($holder:ty),*) => {
        $(#[diagnostic::do_not_recommend] impl PlainData for $plain {})*
        $(#[diagnostic::do_not_recommend] impl<T: PlainData> PlainData for $holder {})*
    };
}
plain_data!(String, std::path::PathBuf, bool, char, u8, u16, u32, u64, usize, i32, i64, f32, f64; Vec<T>, Box<T>, Option<T>);
