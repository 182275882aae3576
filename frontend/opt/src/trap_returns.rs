//! Turns traps into returned codes, for kernels, which have nothing to release.
//!
//! A function that can trap comes to return a `U32`: zero, or one more than an index into the
//! table of traps. Its own result, if it had one, goes through a new last parameter.

use crate::standalone::Refusal;
use rustc_hash::{FxHashMap, FxHashSet};
use tine_ir::{
    Access, Block, Body, Builder, Callee, Comparison, FuncId, InstKind, Module, Op, Param, Place,
    Reason, Signature, Site, Symbol, Type, Types, Value, walk,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Trap {
    pub reason: Reason,
    pub site: Site,
}

/// Gives the table. Each of `entries` returns a code whether or not it can trap.
pub fn run(module: &mut Module, entries: &[FuncId]) -> Result<Vec<Trap>, Refusal> {
    let trapping = trapping_functions(module, entries);
    let mut table = Table { roaming_reasons: roaming_reasons(module)?, ..Table::default() };
    for (id, function) in &mut module.functions {
        let result = function.signature.result;
        if trapping.contains(&id) {
            if function.signature.c_convention || function.body.is_none() {
                return Err(Refusal::new(function, "a trap in a function that C calls back"));
            }
            return_code(&mut function.signature, &mut module.types);
            function.attributes.never_returns = false;
        }
        let Some(mut body) = function.body.take() else { continue };
        let out = result.filter(|_| trapping.contains(&id)).map(|result| {
            let out = body.values.push(module.types.reference(result));
            body.params.push(out);
            out
        });
        let (sites, passed_on) = (constant_sites(&body), values_passed_on(&body));
        let (mut builder, block) = Builder::rewrite(body);
        let mut rewriter = Rewriter {
            types: &mut module.types,
            table: &mut table,
            trapping: &trapping,
            returns_code: trapping.contains(&id),
            out,
            sites,
            passed_on,
        };
        rewriter.block(&mut builder, block);
        function.body = Some(builder.finish());
    }
    Ok(table.traps)
}

fn return_code(signature: &mut Signature, types: &mut Types) {
    if let Some(result) = signature.result.replace(Type::U32) {
        signature.params.push(Param { ty: types.reference(result), access: Access::Out });
    }
}

/// Whatever is called through a pointer returns a code too, so that all such calls agree.
fn trapping_functions(module: &Module, entries: &[FuncId]) -> FxHashSet<FuncId> {
    let mut pending = entries.to_vec();
    let mut addressed = vec![];
    let mut callers: FxHashMap<FuncId, Vec<FuncId>> = FxHashMap::default();
    for (id, function) in &module.functions {
        let Some(body) = &function.body else { continue };
        walk(&body.block, &mut |inst| match &inst.kind {
            InstKind::Check { .. } | InstKind::Trap { .. } => pending.push(id),
            InstKind::Let(_, Op::Function(target)) => addressed.push(*target),
            InstKind::Call { callee: Callee::Direct(callee), .. } => {
                callers.entry(*callee).or_default().push(id);
            }
            InstKind::Call { callee: Callee::Indirect(_, signature), .. }
                if !signature.c_convention =>
            {
                pending.push(id);
            }
            _ => {}
        });
    }
    for value in module.globals.values().filter_map(|global| global.value.as_ref()) {
        value.each_symbol(&mut |symbol| {
            if let Symbol::Function(target) = symbol {
                addressed.push(target);
            }
        });
    }
    pending.extend(addressed.iter().filter(|&&id| !module.functions[id].signature.c_convention));
    let mut trapping = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if trapping.insert(id) {
            pending.extend(callers.get(&id).into_iter().flatten());
        }
    }
    trapping
}

/// The reasons of the traps whose site is known only at run time.
fn roaming_reasons(module: &Module) -> Result<Vec<Reason>, Refusal> {
    let mut reasons = vec![];
    for function in module.functions.values() {
        let Some(body) = &function.body else { continue };
        let sites = constant_sites(body);
        let mut refusal = None;
        walk(&body.block, &mut |inst| {
            let (InstKind::Check { reason, at, .. } | InstKind::Trap { reason, at }) = &inst.kind
            else {
                return;
            };
            if let Reason::PanicWith(..) = reason {
                let what = "a `panic` whose text isn't a literal";
                refusal.get_or_insert(Refusal::new(function, what).at(inst.site));
            } else if !sites.contains_key(at) && !reasons.contains(reason) {
                reasons.push(reason.clone());
            }
        });
        refusal.map_or(Ok(()), Err)?;
    }
    Ok(reasons)
}

fn constant_sites(body: &Body) -> FxHashMap<Value, Site> {
    let mut sites = FxHashMap::default();
    walk(&body.block, &mut |inst| {
        if let InstKind::Let(value, Op::Site(site)) = inst.kind {
            sites.insert(value, site);
        }
    });
    sites
}

/// The sites that something other than a trap uses.
fn values_passed_on(body: &Body) -> FxHashSet<Value> {
    let mut values = FxHashSet::default();
    walk(&body.block, &mut |inst| {
        if !matches!(inst.kind, InstKind::Check { .. } | InstKind::Trap { .. }) {
            inst.kind.each_operand(|&value| {
                if body.values[value] == Type::SITE {
                    values.insert(value);
                }
            });
        }
    });
    values
}

/// A site that is passed on owns a run of codes, one for each roaming reason, and its value is
/// the first of them.
#[derive(Default)]
struct Table {
    traps: Vec<Trap>,
    codes: FxHashMap<Trap, usize>,
    roaming_reasons: Vec<Reason>,
    runs: FxHashMap<Site, usize>,
}

impl Table {
    fn code(&mut self, trap: Trap) -> usize {
        *self.codes.entry(trap).or_insert_with_key(|trap| {
            self.traps.push(trap.clone());
            self.traps.len()
        })
    }

    fn run(&mut self, site: Site) -> usize {
        *self.runs.entry(site).or_insert_with(|| {
            let first = self.traps.len() + 1;
            let reasons = self.roaming_reasons.iter().cloned();
            self.traps.extend(reasons.map(|reason| Trap { reason, site }));
            first
        })
    }
}

struct Rewriter<'a> {
    types: &'a mut Types,
    table: &'a mut Table,
    trapping: &'a FxHashSet<FuncId>,
    returns_code: bool,
    out: Option<Value>,
    sites: FxHashMap<Value, Site>,
    passed_on: FxHashSet<Value>,
}

impl Rewriter<'_> {
    fn block(&mut self, b: &mut Builder, block: Block) {
        for mut inst in block {
            inst.kind.each_block_mut(|inner| {
                let old = std::mem::take(inner);
                *inner = b.block(|b| self.block(b, old));
            });
            b.site = inst.site;
            match inst.kind {
                InstKind::Let(value, Op::Site(site)) => {
                    if self.passed_on.contains(&value) {
                        let first = b.int(self.types.word(), self.table.run(site) as i128);
                        b.push(InstKind::Let(value, Op::BitCast(first)));
                    }
                }
                InstKind::Check { ok, reason, at } => {
                    let otherwise = b.block(|b| self.trap(b, reason, at));
                    b.push(InstKind::If { condition: ok, then: vec![], otherwise });
                }
                InstKind::Trap { reason, at } => self.trap(b, reason, at),
                InstKind::Return(value) if self.returns_code => {
                    if let (Some(value), Some(out)) = (value, self.out) {
                        b.push(InstKind::Store(Place::behind(out), value));
                    }
                    let zero = b.int(Type::U32, 0);
                    b.push(InstKind::Return(Some(zero)));
                }
                InstKind::Call { result, callee, args } if self.can_trap(&callee) => {
                    self.call(b, result, callee, args);
                }
                kind => b.push(kind),
            }
        }
    }

    fn can_trap(&self, callee: &Callee) -> bool {
        match callee {
            Callee::Direct(id) => self.trapping.contains(id),
            Callee::Indirect(_, signature) => !signature.c_convention,
        }
    }

    fn trap(&mut self, b: &mut Builder, reason: Reason, at: Value) {
        let code = match self.sites.get(&at) {
            Some(&site) => b.int(Type::U32, self.table.code(Trap { reason, site }) as i128),
            None => {
                let position = self.table.roaming_reasons.iter().position(|it| *it == reason);
                let position = position.expect("every roaming reason has been collected");
                let first = b.bit_cast(at, self.types.word());
                let first = b.convert(first, Type::U32);
                b.binary_with(tine_ir::BinaryOp::WrapAdd, first, position as i128)
            }
        };
        b.push(InstKind::Return(Some(code)));
    }

    fn call(
        &mut self,
        b: &mut Builder,
        result: Option<Value>,
        mut callee: Callee,
        mut args: Vec<Value>,
    ) {
        if let Callee::Indirect(_, signature) = &mut callee {
            return_code(signature, self.types);
        }
        let slot = result.map(|result| {
            let ty = b.type_of(result);
            let slot = Place::local(b.local(ty));
            args.push(b.op(self.types.reference(ty), Op::Address(slot.clone())));
            (result, slot)
        });
        let code = b.body.values.push(Type::U32);
        b.push(InstKind::Call { result: Some(code), callee, args });
        let trapped = b.compare_with(Comparison::Ne, code, 0);
        let then = b.block(|b| b.push(InstKind::Return(Some(code))));
        b.push(InstKind::If { condition: trapped, then, otherwise: vec![] });
        if let Some((result, slot)) = slot {
            b.push(InstKind::Let(result, Op::Load(slot)));
        }
    }
}
