//! The IR, its text form and its verifier.
