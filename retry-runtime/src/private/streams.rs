//! Refuses a reader, a writer, an iterator or a stream that attempts would share. See `probes`.

use super::arguments::UnchangedBetweenAttempts;
use super::probes::levels;
use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, io};

#[diagnostic::on_unimplemented(
    message = "attempts would share this `{Self}`, so a retry would skip what was read from it, or repeat what was written to it",
    label = "a retry would go on from where the failed attempt left this",
    note = "open it inside the body, or collect the data there and use it afterwards",
    note = "if the body rewinds or resumes it, say so with `resumes = [name]`"
)]
pub trait Fresh {}

levels!(<T> Shared, Counted, Cloned, Reader, Writer, TextWriter, Items, TokioReader, TokioWriter, AsyncReader, AsyncWriter, AsyncItems, Harmless);
levels!(<T> Lent, LentReader, LentWriter, LentHarmless);
levels!(<T> Captured, CapturedReader, CapturedHarmless);

impl<T> Shared<T> {
    pub fn of(_: &T) -> Self {
        Self::NEW
    }
}

impl<T> Lent<T> {
    pub fn of(_: &T) -> Self {
        Self::NEW
    }
}

macro_rules! refused {
    ($($level:ident: $kind:path),*) => {$(
        impl<T: $kind> $level<T> {
            pub fn check(&self)
            where
                T: Fresh,
            {
            }
        }
    )*};
}

macro_rules! allowed {
    ($([$($parameters:tt)*] $level:ty),*) => {$(
        impl<$($parameters)*> $level {
            pub fn check(&self) {}
        }
    )*};
}

refused! {
    Reader: io::Read, Writer: io::Write, TextWriter: fmt::Write, Items: Iterator,
    AsyncReader: futures_io::AsyncRead, AsyncWriter: futures_io::AsyncWrite, AsyncItems: futures_core::Stream,
    LentReader: io::Read, LentWriter: io::Write
}
#[cfg(all(feature = "tokio", not(target_os = "unknown")))]
refused! { TokioReader: tokio::io::AsyncRead, TokioWriter: tokio::io::AsyncWrite }

// Each attempt has its own copy of what is `Clone`. A `String` is far more often state than output.
allowed! {
    [] Shared<&mut String>, [] Shared<&[u8]>, [T: Clone] Cloned<T>, [T] Harmless<T>,
    [] Lent<&[u8]>, [T] LentHarmless<T>
}

/// The copies of these share one position.
impl<'a, T> Counted<&'a T>
where
    &'a T: io::Write,
{
    pub fn check(&self)
    where
        &'a T: Fresh,
    {
    }
}

impl<T> Counted<Arc<T>>
where
    Arc<T>: io::Read,
{
    pub fn check(&self)
    where
        Arc<T>: Fresh,
    {
    }
}

/// An `Option`'s content, as if it stood alone.
pub fn content<T>(_: &Option<T>) -> &T {
    unreachable!("only called under `if false`")
}

/// What a block does to a variable with `&mut`.
pub fn lent<T>(_: &T) -> &&mut T {
    unreachable!("only called under `if false`")
}

/// A block makes no copies, so it may only look at an iterator or a reader that is `Clone`.
impl<T> Captured<T> {
    pub fn of(_: &T) -> Self {
        Self::NEW
    }
}

impl<T: Iterator + Clone> Captured<T> {
    pub fn freeze<'a>(&self, _: &'a T) -> UnchangedBetweenAttempts<'a> {
        UnchangedBetweenAttempts(PhantomData)
    }
}

impl<T: io::Read + Clone> CapturedReader<T> {
    pub fn freeze<'a>(&self, _: &'a T) -> UnchangedBetweenAttempts<'a> {
        UnchangedBetweenAttempts(PhantomData)
    }
}

impl<T> CapturedHarmless<T> {
    pub fn freeze(&self, _: &T) {}
}
