//! The Cranelift back end: the edit loop's code, for x86-64, aarch64 and riscv64.
//!
//! Each function compiles alone to a [`Piece`] that refers to everything else by name. The same
//! pieces go into the cache, into an object file or an executable, or straight into memory.

mod compile;
mod debug;
mod elf;
mod executable;
mod jit;
mod landing;
mod piece;
mod relocate;
pub mod stubs;
mod translate;

pub use compile::{CodeCache, Compiled, Compiler, NoCache, compile_pieces};
pub use debug::section_piece;
pub use elf::{Flavour, write_object};
pub use executable::write_executable;
pub use jit::Loaded;
pub use piece::{
    Code, Contents, Piece, Relocation, RelocationTarget, Visibility, as_bytes, undefined,
};

use tine_backend::{Artifact, Backend, Emit, Error, Request};
use tine_ir::{Site, Verified};

pub struct Cranelift;

impl Backend for Cranelift {
    fn compile(&self, module: &Verified, request: &Request) -> Result<Artifact, Error> {
        if request.emit != Emit::Object {
            let message = "Cranelift writes only objects".into();
            return Err(Error::Rejected { message, site: Site::NONE });
        }
        let compiled = compile_pieces(module, request, &NoCache)?;
        if let Some((_, error)) = compiled.unsupported.into_iter().next() {
            return Err(error);
        }
        let flavour = Flavour::linux(request.target.arch, request.pic);
        Ok(Artifact { bytes: write_object(&compiled.pieces, flavour)? })
    }
}
