//! Compiles every Rust snippet in the manual.
