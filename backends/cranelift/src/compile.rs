//! From a module to its pieces, in parallel.

use crate::debug::{self, Layout};
use crate::landing;
use crate::translate::{Translation, translate};
use crate::{Code, Contents, Piece, Relocation, RelocationTarget, Visibility};
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{ExternalName, LibCall};
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, Context, FinalizedRelocTarget};
use cranelift_frontend::FunctionBuilderContext;
use object::elf;
use rayon::prelude::*;
use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use tine_backend::{Error, Level, Request};
use tine_ir::{FuncId, Function, Global, Linkage, Module, Site, Symbol, Verified};
use tine_targets::{Arch, Os};

pub trait CodeCache: Sync {
    /// The code of a function with this fingerprint, from an earlier build or else from `compile`.
    /// For one request, the fingerprint decides the code. It holds no table index and no line.
    fn code(
        &self,
        function: &Function,
        fingerprint: &[u8],
        compile: &mut dyn FnMut() -> Result<Code, Error>,
    ) -> Result<Code, Error>;
}

pub struct NoCache;

impl CodeCache for NoCache {
    fn code(
        &self,
        _: &Function,
        _: &[u8],
        compile: &mut dyn FnMut() -> Result<Code, Error>,
    ) -> Result<Code, Error> {
        compile()
    }
}

pub struct Compiled {
    pub pieces: Vec<Piece>,
    /// The functions that have no piece, each with an [`Error::Unsupported`]. If there are any,
    /// no piece is local, so that another back end's code can refer to it.
    pub unsupported: Vec<(FuncId, Error)>,
}

/// Cranelift, set up for one request.
pub struct Compiler<'a> {
    request: &'a Request,
    isa: OwnedTargetIsa,
}

/// A function's code, with its layout if its module is described.
type Generated = Result<(Code, Option<Layout>), Error>;

thread_local! {
    /// Kept from one function to the next, for the memory that they have grown.
    static CONTEXTS: RefCell<(Context, FunctionBuilderContext)> =
        RefCell::new((Context::new(), FunctionBuilderContext::new()));
}

/// Compiles a module's functions in parallel.
pub fn compile_pieces(
    module: &Verified,
    request: &Request,
    cache: &dyn CodeCache,
) -> Result<Compiled, Error> {
    let compiler = Compiler { request, isa: machine(request, module.debug.is_some())? };
    let functions: Vec<_> = module.functions.iter().filter(|(_, it)| it.body.is_some()).collect();
    let compile = |(id, function)| (id, compiler.code(module, function, Some(cache)));
    compiler.collect(module, functions.into_par_iter().map(compile).collect(), |_| true)
}

impl<'a> Compiler<'a> {
    pub fn new(request: &'a Request) -> Result<Compiler<'a>, Error> {
        Ok(Compiler { request, isa: machine(request, false)? })
    }

    pub fn request(&self) -> &Request {
        self.request
    }

    /// Compiles, on this thread, those of a module's definitions whose symbols are wanted.
    pub fn pieces(
        &self,
        module: &Verified,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Compiled, Error> {
        let functions = module.functions.iter();
        let functions = functions.filter(|(_, it)| it.body.is_some() && is_wanted(&it.name));
        let codes = functions.map(|(id, function)| (id, self.code(module, function, None)));
        self.collect(module, codes.collect(), &is_wanted)
    }

    fn code(
        &self,
        module: &Module,
        function: &Function,
        cache: Option<&dyn CodeCache>,
    ) -> Generated {
        let _activity = tine_ir::Activity::begin("generating code for", &function.name);
        // A debugger must find each trap's call inside its function's lines.
        let lands = landing::is_possible(self.request.target.arch) && module.debug.is_none();
        match self.attempt(module, function, cache, lands) {
            Err(Error::Internal(_)) if lands => self.attempt(module, function, cache, false),
            generated => generated,
        }
    }

    fn attempt(
        &self,
        module: &Module,
        function: &Function,
        cache: Option<&dyn CodeCache>,
        lands: bool,
    ) -> Generated {
        let (isa, arch) = (&*self.isa, self.request.target.arch);
        CONTEXTS.with_borrow_mut(|(context, scratch)| {
            context.clear();
            let into = &mut context.func;
            let made = translate(module, function, self.request, lands, isa, into, scratch)?;
            let Some(cache) = cache.filter(|_| module.debug.is_none()) else {
                let code = generate(context, isa, arch, function, &made)?;
                let compiled = context.compiled_code().filter(|_| module.debug.is_some());
                return Ok((code, compiled.map(|it| Layout::of(it, isa, made.notes))));
            };
            let mut fingerprint = Recorder(vec![]);
            (&context.func.stencil, &made.names, &made.landings).hash(&mut fingerprint);
            let mut compile = || generate(context, isa, arch, function, &made);
            Ok((cache.code(function, &fingerprint.0, &mut compile)?, None))
        })
    }

    fn collect(
        &self,
        module: &Module,
        codes: Vec<(FuncId, Generated)>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Compiled, Error> {
        let alone = self.request.self_contained && codes.iter().all(|(_, code)| code.is_ok());
        let visibility = |linkage: &Linkage| match linkage {
            Linkage::Exported => Visibility::Exported,
            _ if alone => Visibility::Local,
            _ => Visibility::Hidden,
        };
        let mut compiled = Compiled { pieces: vec![], unsupported: vec![] };
        let mut layouts = vec![];
        for (id, mut code) in codes {
            layouts.extend(code.iter_mut().filter_map(|it| Some((id, it.1.take()?))));
            let function = &module.functions[id];
            match code {
                Ok((code, _)) => compiled.pieces.push(Piece {
                    name: function.name.clone(),
                    visibility: visibility(&function.linkage),
                    contents: Contents::Instructions,
                    section: function.attributes.section.clone(),
                    // Constant pools lie among the instructions, and hold vectors.
                    align: function.attributes.align.unwrap_or(1).max(16),
                    code,
                }),
                Err(error @ Error::Unsupported { .. }) => compiled.unsupported.push((id, error)),
                Err(error) => return Err(error),
            }
        }
        let globals = module.globals.values().filter(|global| is_wanted(&global.name));
        compiled.pieces.extend(globals.filter_map(|global| {
            data(module, global, self.request.target.arch, visibility(&global.linkage))
        }));
        if let Some(described) = &module.debug {
            let (isa, arch) = (&*self.isa, self.request.target.arch);
            compiled.pieces.extend(debug::pieces(module, described, &layouts, isa, arch)?);
        }
        Ok(compiled)
    }
}

fn machine(request: &Request, is_described: bool) -> Result<OwnedTargetIsa, Error> {
    let target = &request.target;
    if target.os != Os::Linux {
        let message = format!("Cranelift compiles for Linux, and `{}` is a board", target.name);
        return Err(Error::Rejected { message, site: Site::NONE });
    }
    let internal = |error: &dyn std::fmt::Display| Error::Internal(format!("Cranelift: {error}"));
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", if request.level == Level::Quick { "none" } else { "speed" }),
        ("enable_verifier", "false"),
        ("unwind_info", if is_described { "true" } else { "false" }),
        ("preserve_frame_pointers", if is_described { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("is_pic", if request.pic { "true" } else { "false" }),
    ] {
        flags.set(name, value).map_err(|error| internal(&error))?;
    }
    let builder = isa::lookup(target.triple()).map_err(|error| internal(&error))?;
    builder.finish(settings::Flags::new(flags)).map_err(|error| internal(&error))
}

fn generate(
    context: &mut Context,
    isa: &dyn TargetIsa,
    arch: Arch,
    function: &Function,
    Translation { names, landings, .. }: &Translation,
) -> Result<Code, Error> {
    let unsupported = |what: String| Error::Unsupported {
        function: function.name.clone(),
        what,
        site: function.site,
    };
    match context.compile(isa, &mut Default::default()).map_err(|error| error.inner) {
        Ok(_) => {}
        Err(CodegenError::Unsupported(what)) => return Err(unsupported(format!("`{what}`"))),
        Err(CodegenError::ImplLimitExceeded | CodegenError::CodeTooLarge) => {
            return Err(unsupported("a very large frame or body".into()));
        }
        Err(error) => return Err(Error::Internal(format!("in `{}`: {error}", function.name))),
    }
    let compiled = context.compiled_code().expect("it has just been compiled");
    let mut code = Code { bytes: compiled.code_buffer().to_vec(), ..Code::default() };
    let mut targets = vec![None; names.len()];
    for relocation in compiled.buffer.relocs() {
        let unknown = || Error::Internal(format!("in `{}`: {relocation:?}", function.name));
        let target = match &relocation.target {
            FinalizedRelocTarget::Func(offset) => RelocationTarget::Inside(*offset),
            FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
                let index = context.func.params.user_named_funcs()[*name].index as usize;
                *targets[index].get_or_insert_with(|| code.symbol(&names[index]))
            }
            FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => {
                code.symbol(routine(*call).ok_or_else(unknown)?)
            }
            FinalizedRelocTarget::ExternalName(_) => return Err(unknown()),
        };
        let kind = relocation_kind(relocation.kind, arch).ok_or_else(unknown)?;
        let (offset, addend) = (u64::from(relocation.offset), relocation.addend);
        code.relocations.push(Relocation { offset, kind, target, addend });
    }
    let lost = || Error::Internal(format!("in `{}`, a check's branch is lost", function.name));
    landing::add(&mut code, compiled, landings, names, arch).ok_or_else(lost)?;
    Ok(code)
}

fn routine(call: LibCall) -> Option<&'static str> {
    Some(match call {
        LibCall::CeilF32 => "ceilf",
        LibCall::CeilF64 => "ceil",
        LibCall::FloorF32 => "floorf",
        LibCall::FloorF64 => "floor",
        LibCall::TruncF32 => "truncf",
        LibCall::TruncF64 => "trunc",
        LibCall::FmaF32 => "fmaf",
        LibCall::FmaF64 => "fma",
        _ => return None,
    })
}

fn relocation_kind(kind: Reloc, arch: Arch) -> Option<u32> {
    Some(match kind {
        Reloc::Abs8 => Relocation::address_kind(arch),
        Reloc::X86PCRel4 => elf::R_X86_64_PC32,
        Reloc::X86CallPCRel4 | Reloc::X86CallPLTRel4 => elf::R_X86_64_PLT32,
        Reloc::X86GOTPCRel4 => elf::R_X86_64_GOTPCREL,
        Reloc::Arm64Call => elf::R_AARCH64_CALL26,
        Reloc::Aarch64AdrPrelPgHi21 => elf::R_AARCH64_ADR_PREL_PG_HI21,
        Reloc::Aarch64AddAbsLo12Nc => elf::R_AARCH64_ADD_ABS_LO12_NC,
        Reloc::Aarch64AdrGotPage21 => elf::R_AARCH64_ADR_GOT_PAGE,
        Reloc::Aarch64Ld64GotLo12Nc => elf::R_AARCH64_LD64_GOT_LO12_NC,
        Reloc::RiscvCallPlt => elf::R_RISCV_CALL_PLT,
        Reloc::RiscvGotHi20 => elf::R_RISCV_GOT_HI20,
        Reloc::RiscvPCRelHi20 => elf::R_RISCV_PCREL_HI20,
        Reloc::RiscvPCRelLo12I => elf::R_RISCV_PCREL_LO12_I,
        _ => return None,
    })
}

fn data(module: &Module, global: &Global, arch: Arch, visibility: Visibility) -> Option<Piece> {
    let value = global.value.as_ref()?;
    let mut code = Code::default();
    let contents = if global.mutable && global.section.is_none() && value.is_zero() {
        Contents::Zeros(module.types.size(global.ty))
    } else {
        let image = value.image(global.ty, &module.types);
        code.bytes = image.bytes;
        for (offset, symbol) in image.addresses {
            let name = match symbol {
                Symbol::Function(id) => &module.functions[id].name,
                Symbol::Global(id) => &module.globals[id].name,
            };
            code.add_address(arch, offset, name);
        }
        if global.mutable { Contents::Variable } else { Contents::Constant }
    };
    let (name, section) = (global.name.clone(), global.section.clone());
    let align = global.align.max(module.types.align(global.ty));
    Some(Piece { name, visibility, contents, section, align, code })
}

/// Keeps the bytes that `Hash` gives it, for a stronger hash than `Hasher` allows.
struct Recorder(Vec<u8>);

impl Hasher for Recorder {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("only the bytes are wanted")
    }
}
