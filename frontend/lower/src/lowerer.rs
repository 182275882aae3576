//! The module being built, and the queue of functions still to be written.

use crate::Options;
use crate::abi::Abi;
use crate::constant::Constants;
use crate::function::{self, Job};
use crate::repr::Reprs;
use crate::usage::Usage;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::rc::Rc;
use tine_check::Program;
use tine_check::def::{self, DefId, FunctionKind};
use tine_check::hir::{Body, ExprKind};
use tine_check::ty::{Ty, TyKind};
use tine_diagnostic::{Code, Diagnostic, Span};
use tine_ir as ir;
use tine_ir::{Evaluator, FuncId, Linkage, Module, Site};

/// The most values that a whole program may lower to.
pub const PROGRAM_VALUE_LIMIT: usize = 20_000_000;

/// The user's code that led here, where an error after instantiation is reported.
#[derive(Clone, Copy)]
pub struct Origin {
    pub def: DefId,
    pub span: Span,
}

impl Origin {
    pub fn of(def: DefId) -> Origin {
        Origin { def, span: Span { start: 0, end: 1 } }
    }
}

/// A function with all its type arguments.
pub struct Instance {
    pub id: FuncId,
    pub abi: Abi,
}

pub struct Lowerer<'p> {
    pub program: &'p Program,
    pub module: Module,
    pub options: Options,
    pub runs_tests: bool,
    /// Whether a trap releases what its frames own.
    pub unwinds: bool,
    pub origin: Origin,
    pub reprs: Reprs,
    pub growth: crate::growth::Growth,
    pub constants: Constants,
    pub description: crate::describe::Description,
    pub values_made: usize,
    /// Set past a limit on size, after which nothing more is lowered.
    pub gave_up: bool,
    errors: Vec<Diagnostic>,
    /// Whether constants are only declared, for someone else to compute.
    pub is_separate: bool,
    /// If it is wanted, the job of each function that has been written.
    pub written: Option<FxHashMap<FuncId, Job>>,
    pub queue: VecDeque<(FuncId, Job, Origin)>,
    instances: FxHashMap<(DefId, Vec<Ty>), Rc<Instance>>,
    by_name: FxHashMap<String, FuncId>,
    usages: FxHashMap<DefId, Rc<Usage>>,
    expandable: FxHashMap<DefId, bool>,
    site_definitions: FxHashMap<DefId, u32>,
}

pub fn instance_name(program: &Program, def: DefId, args: &[Ty]) -> String {
    let path = program.path(def);
    if args.is_empty() {
        return path.to_owned();
    }
    let args: Vec<_> = args.iter().map(|&arg| program.type_path(arg)).collect();
    format!("{path}[{}]", args.join(", "))
}

impl<'p> Lowerer<'p> {
    pub fn new(program: &'p Program, options: Options, runs_tests: bool) -> Self {
        Lowerer {
            program,
            module: Module::new(options.pointer_bytes),
            options,
            runs_tests,
            unwinds: false,
            origin: Origin::of(program.lang().list),
            reprs: Reprs::default(),
            growth: Default::default(),
            constants: Constants::default(),
            description: Default::default(),
            values_made: 0,
            gave_up: false,
            errors: vec![],
            is_separate: false,
            written: None,
            queue: VecDeque::new(),
            instances: FxHashMap::default(),
            by_name: FxHashMap::default(),
            usages: FxHashMap::default(),
            expandable: FxHashMap::default(),
            site_definitions: FxHashMap::default(),
        }
    }

    pub fn root(&mut self, def: DefId) -> Option<FuncId> {
        self.origin = Origin::of(def);
        if self.program.is_static(def) || self.program.is_const(def) {
            self.global(def, &[]);
            return None;
        }
        Some(self.instance(def, &[]).id)
    }

    fn write_queued(&mut self) {
        while !self.gave_up
            && let Some((id, job, origin)) = self.queue.pop_front()
        {
            self.origin = origin;
            self.written.iter_mut().for_each(|written| _ = written.insert(id, job.clone()));
            let body = function::write(self, id, job);
            self.count_function(id, body.values.len());
            self.values_made += body.values.len();
            self.module.functions[id].body = Some(body);
            if self.values_made > PROGRAM_VALUE_LIMIT {
                self.too_large("the program", PROGRAM_VALUE_LIMIT);
            }
        }
    }

    pub fn finish(mut self, evaluator: &dyn Evaluator) -> Result<Module, Vec<Diagnostic>> {
        self.complete(evaluator);
        if self.options.detail != crate::Detail::Nothing {
            self.module.debug = Some(std::mem::take(&mut self.description.debug).into());
        }
        if self.has_failed() { Err(self.errors) } else { Ok(self.module) }
    }

    pub fn has_failed(&self) -> bool {
        !self.errors.is_empty()
    }

    /// Writes every function that is wanted, and computes every constant.
    pub fn complete(&mut self, evaluator: &dyn Evaluator) {
        self.write_queued();
        let replacements = self.stdio_replacements();
        self.write_queued();
        for (replaced, with) in replacements {
            self.module.functions[replaced].body = self.module.functions[with].body.clone();
        }
        if self.errors.is_empty() {
            self.evaluate_constants(evaluator);
        }
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        if !self.errors.contains(&diagnostic) {
            self.errors.push(diagnostic);
        }
    }

    pub fn diagnostic(&self, code: Code, message: String, hint: &str) -> Diagnostic {
        Diagnostic::new(code, message, self.program.locate(self.origin.def, self.origin.span))
            .hint(hint)
    }

    pub fn error(&mut self, code: Code, message: String, hint: &str) {
        self.report(self.diagnostic(code, message, hint));
    }

    pub fn too_large(&mut self, what: &str, limit: usize) {
        if !std::mem::replace(&mut self.gave_up, true) {
            self.error(
                Code::TooLarge,
                format!("{what} grows past {limit} operations"),
                "generic and `@inline` functions, and those that take blocks, are copied for each \
                 use: move their bulk into plain functions",
            );
        }
    }

    pub fn body(&mut self, def: DefId) -> Option<&'p Body> {
        match self.program.body(def) {
            Ok(body) => Some(body),
            Err(errors) => {
                errors.into_iter().for_each(|error| self.report(error));
                None
            }
        }
    }

    pub fn usage(&mut self, def: DefId, body: &Body) -> Rc<Usage> {
        self.usages.entry(def).or_insert_with(|| Rc::new(Usage::of(body))).clone()
    }

    pub fn site(&mut self, def: DefId, span: Span) -> Site {
        let definition = *self.site_definitions.entry(def).or_insert_with(|| {
            self.module.definitions.insert_full(self.program.path(def).to_owned()).0 as u32
        });
        Site { definition, token: span.start, scope: 0 }
    }

    pub fn instance_name(&self, def: DefId, args: &[Ty]) -> String {
        instance_name(self.program, def, args)
    }

    /// Finds the function with this name, or queues `job` to write it.
    pub fn request(&mut self, name: String, signature: &ir::Signature, job: Job) -> FuncId {
        if let Some(&id) = self.by_name.get(&name) {
            return id;
        }
        let mut function = ir::Function::new(name, signature.clone());
        function.attributes.library = true;
        let id = self.declare(function);
        self.queue.push_back((id, job, self.origin));
        id
    }

    pub fn declare(&mut self, function: ir::Function) -> FuncId {
        let name = function.name.clone();
        let id = self.module.functions.push(function);
        self.by_name.insert(name, id);
        id
    }

    pub fn instance(&mut self, def: DefId, args: &[Ty]) -> Rc<Instance> {
        let shared = self.shared_argument(def, args).map(|ty| [ty]);
        let args = shared.as_ref().map_or(args, |it| it);
        if let Some(instance) = self.instances.get(&(def, args.to_vec())) {
            return instance.clone();
        }
        let _activity = ir::Activity::begin("lowering", self.program.path(def));
        let abi = self.abi_of(def, args);
        let id = self.declare_instance(def, args, &abi);
        let instance = Rc::new(Instance { id, abi });
        self.instances.insert((def, args.to_vec()), instance.clone());
        instance
    }

    /// To a list's slow paths a plain element is only bytes, so one instance serves all of a size.
    fn shared_argument(&mut self, def: DefId, args: &[Ty]) -> Option<Ty> {
        let lang = self.program.lang();
        let &element =
            args.first().filter(|_| [lang.list_unshare, lang.list_grow].contains(&def))?;
        let ir = self.is_listed_as_bytes(element).then(|| self.repr(element).ir)?;
        Some(Ty::array(Ty::byte(), self.module.types.size(ir) as usize))
    }

    fn declare_instance(&mut self, def: DefId, args: &[Ty], abi: &Abi) -> FuncId {
        let program = self.program;
        let (attributes, kind) = (program.attributes(def), program.signature(def).kind);
        let (name, linkage) = match &attributes.export {
            _ if kind == FunctionKind::Extern => (
                attributes.symbol.clone().unwrap_or_else(|| program.name(def).to_owned()),
                Linkage::Imported { library: attributes.library.clone() },
            ),
            Some(symbol) => (symbol.clone(), Linkage::Exported),
            None => (self.instance_name(def, args), Linkage::Internal),
        };
        let mut function = ir::Function::new(name, abi.signature.clone());
        function.site = self.site(def, Span::default());
        // The stack's bound must tell a handler's calls from those of the code that dispatches it.
        let is_handler = attributes.interrupt.is_some() || program.name(def) == "on_exception";
        let grown = (def == program.lang().list_grow).then(|| self.repr(args[0]).ir);
        function.attributes = ir::Attributes {
            no_inline: attributes.no_inline || attributes.naked || is_handler,
            never_returns: *abi.ty.result.kind() == TyKind::Never && !abi.has_status,
            cold: [program.lang().list_unshare, program.lang().list_grow].contains(&def),
            grows: grown.map(|element| self.module.types.size(element)),
            naked: attributes.naked,
            library: program.is_std(def),
            section: attributes.section.clone(),
            align: attributes.align,
            stack: attributes.stack,
            interrupt: attributes.interrupt.map(|interrupt| match interrupt {
                def::Interrupt::Timer => ir::Interrupt::Timer,
                def::Interrupt::Line(line) => ir::Interrupt::Line(line),
            }),
            kernel: None,
        };
        if kind == FunctionKind::Kernel {
            function.attributes.kernel = self.describe_kernel(def, args, abi, &function.name);
        }
        function.linkage = linkage;
        let known = self.by_name.get(&function.name).copied();
        let id = match known {
            // Several `extern fn`s may name one symbol, which may be one of ours.
            Some(id) if kind == FunctionKind::Extern => return id,
            Some(id) if matches!(self.module.functions[id].linkage, Linkage::Imported { .. }) => {
                self.module.functions[id] = function;
                id
            }
            Some(id) => {
                self.origin = Origin::of(def);
                let message = format!("two functions have the symbol `{}`", function.name);
                self.error(Code::DuplicateSymbol, message, "export one under another name");
                return id;
            }
            None => self.declare(function),
        };
        if kind != FunctionKind::Extern {
            self.queue.push_back((id, Job::Instance(def, args.to_vec()), self.origin));
        }
        id
    }

    fn describe_kernel(
        &mut self,
        def: DefId,
        args: &[Ty],
        abi: &Abi,
        name: &str,
    ) -> Option<ir::Kernel> {
        let group = self.body(def)?.grid.as_ref()?.group.clone();
        let mut signature = abi.signature.clone();
        let counts = self.module.types.intern(ir::TypeKind::Array(ir::Type::I64, 3));
        let ty = self.module.types.reference(counts);
        signature.params.push(ir::Param { ty, access: ir::Access::Out });
        let job = Job::PrepareKernel(def, args.to_vec());
        let prepare = self.request(format!("{name}#prepare"), &signature, job);
        let param_names = self.program.signature(def).param_names.clone();
        Some(ir::Kernel { group, param_names, prepare })
    }

    fn runtime_function(&mut self, path: &str) -> Option<FuncId> {
        let def = self.program.find(path).unwrap_or_else(|| panic!("`std` has no `{path}`"));
        Some(self.instance(def, &[]).id)
    }

    pub fn need_trap_report(&mut self) {
        self.module.runtime.trap = self.runtime_function(crate::abi::TRAP_REPORT);
    }

    pub fn need_heap(&mut self) {
        if self.module.runtime.allocate.is_none() && !self.options.traps_return {
            self.module.runtime.allocate = self.runtime_function("std.runtime.heap.allocate");
            self.module.runtime.free = self.runtime_function("std.runtime.heap.free");
        }
    }

    /// Whether calls of `def` are replaced by its body. One that would be for ever is called
    /// instead, and reaches its blocks through pointers.
    pub fn expands(&mut self, def: DefId) -> bool {
        if let Some(&expands) = self.expandable.get(&def) {
            return expands;
        }
        let expands = self.wants_expanding(def) && !self.reaches_itself(def);
        self.expandable.insert(def, expands);
        expands
    }

    fn wants_expanding(&self, def: DefId) -> bool {
        let signature = self.program.signature(def);
        let is_code = |ty: Ty| matches!(ty.kind(), TyKind::Block(_) | TyKind::Seq(_));
        signature.kind == FunctionKind::Plain
            && (self.program.attributes(def).inline
                || signature.ty.params.iter().any(|param| is_code(param.ty))
                || matches!(signature.ty.result.kind(), TyKind::Seq(_) | TyKind::Slice { .. }))
    }

    fn reaches_itself(&self, def: DefId) -> bool {
        let mut seen = FxHashSet::default();
        let mut pending = vec![def];
        while let Some(caller) = pending.pop() {
            if !self.program.has_body(caller) {
                continue;
            }
            for expr in self.program.body(caller).iter().flat_map(|body| &body.exprs) {
                if let ExprKind::Call { callee, .. } = expr.kind
                    && self.wants_expanding(callee)
                    && seen.insert(callee)
                {
                    pending.push(callee);
                }
            }
        }
        seen.contains(&def)
    }
}
