//! The trait that every back end implements.
