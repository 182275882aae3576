//! From checked definitions to IR.
