//! Names, types, effects, patterns, borrows and kernel rules.
