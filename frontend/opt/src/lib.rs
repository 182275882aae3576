//! The analyses and passes that every back end shares.
