//! What code needs in order to run with no runtime under it: no heap, no stack check and no
//! operating system.

use crate::edit;
use rustc_hash::FxHashMap;
use tine_ir::{
    Callee, FuncId, Function, Inst, InstKind, Linkage, Module, Op, Root, Runtime, Site,
    VerifyError, walk,
};

/// Something in a function that its destination can't do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub function: String,
    /// Completes "`function` uses ...".
    pub what: String,
    pub site: Site,
    /// The calls that lead there from a root, outermost first: each callee, and its call's site.
    pub calls: Vec<(String, Site)>,
}

impl Refusal {
    pub(crate) fn new(function: &Function, what: &str) -> Refusal {
        let name = function.name.clone();
        Refusal { function: name, what: what.into(), site: function.site, calls: vec![] }
    }

    pub(crate) fn at(self, site: Site) -> Refusal {
        if site == Site::NONE { self } else { Refusal { site, ..self } }
    }
}

#[derive(Clone, Debug)]
pub enum Error {
    Refused(Refusal),
    /// A pass's bug.
    Invalid(VerifyError),
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Error {
        Error::Refused(refusal)
    }
}

impl From<VerifyError> for Error {
    fn from(error: VerifyError) -> Error {
        Error::Invalid(error)
    }
}

/// Checks all that `roots` call, and leaves the module with no symbol for others to see. It takes
/// unoptimised IR, so that what is refused doesn't depend on the passes.
pub fn detach(module: &mut Module, roots: &[FuncId]) -> Result<(), Refusal> {
    // Where nothing allocates every cell is constant, so there are no owners to count.
    edit::each_body(module, |_, body| {
        let counts = |kind: &InstKind| {
            matches!(
                kind,
                InstKind::Retain(_) | InstKind::Release { .. } | InstKind::Let(_, Op::IsUnique(_))
            )
        };
        edit::replace(body, counts, |b, kind| {
            if let InstKind::Let(is_unique, _) = kind {
                b.push(InstKind::Let(is_unique, Op::Const(0)));
            }
        });
    });
    let mut search = Search { module, finished: FxHashMap::default() };
    roots.iter().try_for_each(|&root| search.visit(root))?;

    module.runtime = Runtime::default();
    for function in module.functions.values_mut().filter(|it| it.linkage == Linkage::Exported) {
        function.linkage = Linkage::Internal;
        function.signature.c_convention = false;
    }
    for global in module.globals.values_mut().filter(|it| it.linkage == Linkage::Exported) {
        global.linkage = Linkage::Internal;
    }
    Ok(())
}

struct Search<'a> {
    module: &'a Module,
    /// False while a function's callees are being visited.
    finished: FxHashMap<FuncId, bool>,
}

impl Search<'_> {
    fn visit(&mut self, id: FuncId) -> Result<(), Refusal> {
        let function = &self.module.functions[id];
        let Some(body) = &function.body else { return Ok(()) };
        self.finished.insert(id, false);
        let mut outcome = Ok(());
        walk(&body.block, &mut |inst| {
            if outcome.is_ok() {
                outcome = self.instruction(function, inst);
            }
        });
        self.finished.insert(id, true);
        outcome
    }

    fn instruction(&mut self, function: &Function, inst: &Inst) -> Result<(), Refusal> {
        let refuse = |what| Err(Refusal::new(function, what).at(inst.site));
        let mut uses_static = false;
        inst.kind.each_place(|place| {
            uses_static |=
                matches!(place.root, Root::Global(id) if self.module.globals[id].mutable);
        });
        match &inst.kind {
            InstKind::Let(_, Op::Allocate { .. })
            | InstKind::Free { .. }
            | InstKind::Unshare { .. } => refuse("the heap"),
            _ if uses_static => refuse("a static"),
            InstKind::Let(_, Op::SystemCall(_) | Op::StackPointer) => {
                refuse("the operating system")
            }
            InstKind::Let(_, Op::VolatileLoad(_)) | InstKind::VolatileStore { .. } => {
                refuse("a device register")
            }
            InstKind::Asm(_) => refuse("assembly"),
            InstKind::Launch { .. } => refuse("a kernel's launch"),
            InstKind::Call { callee: Callee::Indirect(..), .. } => refuse("an indirect call"),
            &InstKind::Call { callee: Callee::Direct(id), .. } => {
                let callee = &self.module.functions[id];
                match self.finished.get(&id) {
                    _ if callee.body.is_none() => refuse("an `extern fn`"),
                    Some(true) => Ok(()),
                    Some(false) => refuse("recursion"),
                    None => self.visit(id).map_err(|mut refusal| {
                        refusal.calls.insert(0, (callee.name.clone(), inst.site));
                        refusal
                    }),
                }
            }
            _ => Ok(()),
        }
    }
}
