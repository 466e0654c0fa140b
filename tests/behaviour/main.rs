//! The behaviour of the library, one module for each topic.

mod shapes;
