//! Tokens, layout, the lossless tree and error recovery.
