//! Lowers a program one function or constant at a time, each into a module that only declares the
//! rest. What comes out depends on the item alone, and not on what was lowered before it.

use crate::constant::MAY_RECURSE;
use crate::function::Job;
use crate::lowerer::Lowerer;
use crate::repr::Content;
use crate::{Options, abi};
use rustc_hash::FxHashSet;
use tine_check::Program;
use tine_check::def::DefId;
use tine_check::ty::{Ty, TyKind};
use tine_ir::{
    Builder, Callee, Constant, Copier, Evaluator, FuncId, Function, InstKind, Linkage, Module,
    Symbol,
};

/// A function or a global that can be lowered alone.
#[derive(Clone)]
pub struct Item(Work);

#[derive(Clone)]
enum Work {
    Instance(DefId, Vec<Ty>),
    /// A function that no definition declares. The module holds its declaration and nothing else.
    Made(Job, Option<Box<Module>>),
    Global(DefId, Vec<Ty>),
    MayRecurse(bool),
    /// Has this function's signature, and calls the C function with this name in its place.
    Forward(DefId, &'static str),
}

pub struct Fragment {
    pub module: Module,
    /// The items that it declares and that someone else must define.
    requests: Vec<(Symbol, Work)>,
}

impl Item {
    /// What [`crate::Roots::Main`] starts from.
    pub fn roots(program: &Program) -> Vec<Item> {
        let mut defs = program.exports();
        defs.retain(|&def| !crate::is_linked_on_demand(program, def));
        defs.extend(program.find(abi::TRAP_REPORT));
        defs.into_iter().filter_map(|def| Item::of(program, def)).collect()
    }

    /// At least [`crate::promises`], found without reading a body.
    pub fn promises(program: &Program) -> Vec<Item> {
        let defs = program.possible_promises().into_iter();
        let is_promise = |&def: &DefId| {
            let it = program.attributes(def);
            !program.is_function(def) || it.no_heap || it.no_trap || it.no_div
        };
        defs.filter(is_promise).filter_map(|def| Item::of(program, def)).collect()
    }

    /// `None` unless it is a function, a constant or a static that has a body and isn't generic.
    pub fn of(program: &Program, def: DefId) -> Option<Item> {
        if program.is_generic(def) || !program.has_body(def) {
            return None;
        }
        let is_value = program.is_const(def) || program.is_static(def);
        Some(Item(if is_value { Work::Global(def, vec![]) } else { Work::Instance(def, vec![]) }))
    }

    /// Each item asks for `intrinsic.may_recurse` as if it were false. Gives that symbol, and the
    /// item to put in its place where it is true.
    pub fn recursion() -> (&'static str, Item) {
        (MAY_RECURSE, Item(Work::MayRecurse(true)))
    }

    /// A function that stands in for `def` by calling C's `symbol`.
    pub fn forward(def: DefId, symbol: &'static str) -> Item {
        Item(Work::Forward(def, symbol))
    }

    /// The definition that it is, if it has no type arguments.
    pub fn definition(&self) -> Option<DefId> {
        match &self.0 {
            Work::Instance(def, args) | Work::Global(def, args) if args.is_empty() => Some(*def),
            _ => None,
        }
    }

    /// Its symbol, and whether that is exported.
    pub fn symbol(&self, program: &Program) -> (String, bool) {
        match &self.0 {
            Work::Instance(def, args) | Work::Global(def, args) => {
                match &program.attributes(*def).export {
                    Some(symbol) => (symbol.clone(), true),
                    None => (crate::lowerer::instance_name(program, *def, args), false),
                }
            }
            Work::Made(_, module) => {
                let module = module.as_ref().expect("an item has its declaration");
                (module.functions[FuncId::from_u32(0)].name.clone(), false)
            }
            Work::MayRecurse(false) => (MAY_RECURSE.into(), false),
            Work::MayRecurse(true) => (format!("{MAY_RECURSE}#true"), false),
            Work::Forward(def, symbol) => (format!("{}#{symbol}", program.path(*def)), false),
        }
    }

    /// The source module that it belongs with.
    pub fn home<'p>(&self, program: &'p Program) -> &'p str {
        self.0.home(program)
    }

    /// `None` if it has an error, or a kernel. Lowering the whole program says which, and where.
    pub fn lower(
        &self,
        program: &Program,
        options: &Options,
        runs_tests: bool,
        evaluator: &dyn Evaluator,
    ) -> Option<Fragment> {
        let mut lowerer = Lowerer::new(program, *options, runs_tests);
        lowerer.is_separate = true;
        let (id, job) = match &self.0 {
            Work::Instance(def, args) => {
                lowerer.instance(*def, args);
                let (id, job, _) = lowerer.queue.pop_back()?;
                (id, job)
            }
            Work::Made(job, module) => {
                let module = module.as_ref()?;
                lowerer.module.types = module.types.clone();
                let declared = module.functions.values().next()?.clone();
                (lowerer.declare(declared), job.clone())
            }
            Work::Global(def, args) => return lowerer.global_alone(*def, args, evaluator),
            Work::MayRecurse(answer) => {
                let id = lowerer.may_recurse();
                let global = &mut lowerer.module.globals[id];
                global.name = self.symbol(program).0;
                global.value = Some(Constant::Scalar((*answer).into()));
                return Some(Fragment { module: lowerer.module, requests: vec![] });
            }
            Work::Forward(def, symbol) => {
                return Some(lowerer.forwarding(*def, self.symbol(program).0, symbol));
            }
        };
        lowerer.module.functions[id].body = Some(crate::function::write(&mut lowerer, id, job));
        lowerer.need_trap_report();
        let has_kernel = lowerer.module.functions.values().any(|it| it.attributes.kernel.is_some());
        if lowerer.has_failed() || has_kernel {
            return None;
        }
        let functions = lowerer.queue.iter().map(|(id, job, _)| (Symbol::Function(*id), job));
        let mut requests: Vec<_> = functions.map(|(id, job)| (id, Work::of(job))).collect();
        requests.retain(|(symbol, _)| {
            Some(*symbol) != lowerer.module.runtime.trap.map(Symbol::Function)
        });
        let globals = lowerer.module.globals.iter().filter(|(_, it)| it.value.is_none());
        requests.extend(
            globals.filter_map(|(id, _)| Some((Symbol::Global(id), lowerer.global_work(id)?))),
        );
        Some(Fragment { module: lowerer.module, requests })
    }
}

impl Fragment {
    /// Each symbol that it needs, with the source module that that belongs with.
    pub fn requests<'p>(&self, program: &'p Program) -> impl Iterator<Item = (Symbol, &'p str)> {
        self.requests.iter().map(move |(symbol, work)| (*symbol, work.home(program)))
    }

    /// What defines each of [`Fragment::requests`].
    pub fn items(&self) -> Vec<Item> {
        let item = |request: &(Symbol, Work)| match request.clone() {
            (Symbol::Function(id), Work::Made(job, _)) => {
                let mut declaration = Module::new(self.module.types.pointer_bytes());
                Copier::new(&self.module, &mut declaration).function(id);
                Item(Work::Made(job, Some(Box::new(declaration))))
            }
            (_, work) => Item(work),
        };
        self.requests.iter().map(item).collect()
    }
}

impl Work {
    fn of(job: &Job) -> Work {
        match job {
            Job::Instance(def, args) => Work::Instance(*def, args.clone()),
            job => Work::Made(job.clone(), None),
        }
    }

    /// An instance goes with the user's types that it is for, so that it goes when they do.
    fn home<'p>(&self, program: &'p Program) -> &'p str {
        let (def, types): (Option<DefId>, &[Ty]) = match self {
            Work::Instance(def, args)
            | Work::Global(def, args)
            | Work::Made(Job::Proc(def, args, _), _) => (Some(*def), args),
            Work::Made(Job::CallableFromC(def), _) | Work::Forward(def, _) => (Some(*def), &[]),
            Work::Made(Job::Method { dynamic, receiver, .. }, _) => (None, &[*receiver, *dynamic]),
            Work::Made(
                Job::Retain(ty)
                | Job::Release { ty, .. }
                | Job::DestroyList(ty)
                | Job::DestroyNodes(ty)
                | Job::ReleaseNode(ty)
                | Job::Drop(ty)
                | Job::UnshareCell(Content::Value(ty) | Content::Node { sum: ty, .. })
                | Job::DestroyCell(Content::Value(ty) | Content::Handle(ty)),
                _,
            ) => (None, &[*ty]),
            Work::Made(..) | Work::MayRecurse(_) => (None, &[]),
        };
        let mut home = def.unwrap_or(program.lang().list);
        types.iter().any(|ty| {
            ty.any(&mut |ty| match ty.kind() {
                TyKind::Named(def, _) | TyKind::Dyn(def, _) if !program.is_std(*def) => {
                    home = *def;
                    true
                }
                _ => false,
            })
        });
        program.module_of(home)
    }
}

impl Lowerer<'_> {
    fn global_work(&self, id: tine_ir::GlobalId) -> Option<Work> {
        let global = &self.module.globals[id];
        match self.constants.definition_of(id) {
            _ if matches!(global.linkage, Linkage::Imported { .. }) => None,
            Some((def, args)) => Some(Work::Global(*def, args.clone())),
            None => (global.name == MAY_RECURSE).then_some(Work::MayRecurse(false)),
        }
    }

    /// Lowers and runs all that the value needs, and keeps only the value.
    fn global_alone(
        mut self,
        def: DefId,
        args: &[Ty],
        evaluator: &dyn Evaluator,
    ) -> Option<Fragment> {
        (self.is_separate, self.options.traps_return) = (false, true);
        self.written = Some(Default::default());
        let root = self.global(def, args);
        self.complete(evaluator);
        if self.has_failed() {
            return None;
        }
        let mut module = Module::new(self.options.pointer_bytes);
        let mut copier = Copier::new(&self.module, &mut module);
        let (mut pending, mut seen) = (vec![Symbol::Global(root)], FxHashSet::default());
        let mut requests = vec![];
        while let Some(symbol) = pending.pop() {
            match symbol {
                _ if !seen.insert(symbol) => {}
                Symbol::Function(id) => {
                    let job = self.written.as_ref()?.get(&id);
                    let new = Symbol::Function(copier.function(id));
                    requests.extend(job.map(|job| (new, Work::of(job))));
                }
                Symbol::Global(id) => match self.global_work(id).filter(|_| id != root) {
                    Some(work) => requests.push((Symbol::Global(copier.global(id)), work)),
                    None => {
                        copier.define_global(id);
                        let value = self.module.globals[id].value.iter();
                        value.for_each(|value| value.each_symbol(&mut |it| pending.push(it)));
                    }
                },
            }
        }
        Some(Fragment { module, requests })
    }

    fn forwarding(mut self, def: DefId, name: String, symbol: &str) -> Fragment {
        let id = self.instance(def, &[]).id;
        let signature = self.module.functions[id].signature.clone();
        let mut b = Builder::new(&signature);
        let result = signature.result.map(|ty| b.body.values.push(ty));
        let linkage = Linkage::Imported { library: None };
        let mut callee = Function { linkage, ..Function::new(symbol.into(), signature) };
        callee.attributes.library = true;
        let callee = Callee::Direct(self.module.functions.push(callee));
        b.push(InstKind::Call { result, callee, args: b.body.params.clone() });
        let function = &mut self.module.functions[id];
        b.push(match function.attributes.never_returns {
            true => InstKind::Unreachable,
            false => InstKind::Return(result),
        });
        (function.name, function.linkage, function.body) =
            (name, Linkage::Internal, Some(b.finish()));
        Fragment { module: self.module, requests: vec![] }
    }
}
