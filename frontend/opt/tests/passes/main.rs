//! The passes, tested as text in and text out, and against the interpreter.

mod counts;
mod differential;
mod generate;
mod loops;
mod text;
