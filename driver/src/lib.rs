//! Files, cache, linking and launching.
