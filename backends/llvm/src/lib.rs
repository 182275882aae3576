//! The LLVM back end, for CPUs and PTX.
//!
//! `translate` turns the IR into LLVM's, whatever the device; `cpu` adds what a processor needs.

mod cpu;
mod pipeline;
mod ptx;
mod serve;
mod translate;

pub use serve::serve;

use inkwell::builder::BuilderError;
use tine_backend::{Artifact, Backend, Emit, Error, Request};
use tine_ir::Verified;

pub struct Llvm;

impl Backend for Llvm {
    fn compile(
        &self,
        module: &Verified,
        request: &Request,
    ) -> std::result::Result<Artifact, Error> {
        let bytes = match &request.emit {
            Emit::Object | Emit::Assembly | Emit::LlvmIr => cpu::compile(module, request),
            Emit::Ptx { architecture } => ptx::compile(module, request, architecture),
            other => Err(Failure::internal(format!("LLVM was asked for {other:?}"))),
        };
        bytes.map(|bytes| Artifact { bytes }).map_err(|Failure(error)| error)
    }
}

/// An [`Error`] that inkwell's errors convert to.
pub(crate) struct Failure(pub Error);

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub fn internal(why: impl ToString) -> Failure {
        Failure(Error::Internal(why.to_string()))
    }
}

impl From<BuilderError> for Failure {
    fn from(error: BuilderError) -> Failure {
        Failure::internal(error)
    }
}

impl From<inkwell::values::InstructionValueError> for Failure {
    fn from(error: inkwell::values::InstructionValueError) -> Failure {
        Failure::internal(error)
    }
}
