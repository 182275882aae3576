//! The LLVM back end, for CPUs and PTX.
