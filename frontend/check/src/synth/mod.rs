//! Bodies that nobody wrote.

mod derive;
mod entry;

pub(crate) use derive::derived_body;
pub(crate) use entry::{entry_body, report_failures};
