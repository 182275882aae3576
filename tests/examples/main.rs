//! The programs in `examples/`, each against something written elsewhere.

mod compiler;
mod gunzip;
mod json;
mod program;
mod raytracer;
mod sha256sum;
mod word_count;
