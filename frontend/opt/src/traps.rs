//! Turns checks and traps into calls of the runtime, through one small cold function per reason.

use crate::edit::{each_body, helper, replace};
use rustc_hash::FxHashMap;
use tine_ir::{
    Builder, Callee, Constant, FuncId, Global, GlobalId, InstKind, Linkage, Module, Op, Param,
    Place, Reason, Signature, Type, TypeKind, UnaryOp, Value, walk,
};

pub(crate) fn lower_traps(module: &mut Module) {
    let Some(report) = module.runtime.trap.take() else { return };
    let mut traps = Traps { report, stubs: FxHashMap::default(), texts: Texts::default() };
    let wanted = |kind: &InstKind| matches!(kind, InstKind::Check { .. } | InstKind::Trap { .. });
    each_body(module, |module, body| {
        let (mut sites, mut opposites) = (FxHashMap::default(), FxHashMap::default());
        walk(&body.block, &mut |inst| match inst.kind {
            InstKind::Let(value, Op::Site(site)) => _ = sites.insert(value, site),
            InstKind::Let(value, Op::Unary(UnaryOp::Not, of)) => _ = opposites.insert(value, of),
            _ => {}
        });
        let mut trap = |builder: &mut Builder, reason: Reason, at: Value| {
            // Named again on the cold path, a site costs the hot one nothing.
            let at = sites.get(&at).map_or(at, |&site| builder.op(Type::SITE, Op::Site(site)));
            traps.call(module, builder, reason, at);
        };
        replace(body, wanted, |builder, kind| match kind {
            InstKind::Check { ok, reason, at } => {
                let cold = builder.block(|builder| trap(builder, reason, at));
                builder.push(match opposites.get(&ok) {
                    Some(&condition) => InstKind::If { condition, then: cold, otherwise: vec![] },
                    None => InstKind::If { condition: ok, then: vec![], otherwise: cold },
                });
            }
            InstKind::Trap { reason, at } => trap(builder, reason, at),
            other => builder.push(other),
        });
    });
}

struct Traps {
    report: FuncId,
    stubs: FxHashMap<Reason, FuncId>,
    texts: Texts,
}

#[derive(Default)]
pub(crate) struct Texts {
    texts: FxHashMap<String, GlobalId>,
}

impl Traps {
    fn call(&mut self, module: &mut Module, builder: &mut Builder, reason: Reason, at: Value) {
        if let Reason::PanicWith(text, len) = reason {
            let kind = self.texts.get(module, builder, reason.text().0);
            return self.call_report(builder, kind, [text, len], at);
        }
        let callee = Callee::Direct(self.stub(module, reason));
        builder.push(InstKind::Call { result: None, callee, args: vec![at] });
        builder.push(InstKind::Unreachable);
    }

    fn call_report(&self, builder: &mut Builder, kind: [Value; 2], detail: [Value; 2], at: Value) {
        let site = builder.bit_cast(at, Type::PTR);
        let args = [&kind[..], &detail, &[site]].concat();
        builder.push(InstKind::Call { result: None, callee: Callee::Direct(self.report), args });
        builder.push(InstKind::Unreachable);
    }

    fn stub(&mut self, module: &mut Module, reason: Reason) -> FuncId {
        if let Some(&stub) = self.stubs.get(&reason) {
            return stub;
        }
        let (kind, detail) = reason.text();
        let name = self.texts.name("tine.trap", &format!("{kind}{detail}"));
        // Two reasons may have the same text.
        if let Some(&stub) = self.stubs.values().find(|&&it| module.functions[it].name == name) {
            return stub;
        }
        let signature =
            Signature { params: vec![Param::plain(Type::SITE)], ..Signature::default() };
        let mut function = helper(name, signature, |builder| {
            let (kind, detail) =
                (self.texts.get(module, builder, kind), self.texts.get(module, builder, detail));
            let at = builder.body.params[0];
            self.call_report(builder, kind, detail, at);
        });
        function.attributes.no_inline = true;
        function.attributes.never_returns = true;
        let stub = module.functions.push(function);
        self.stubs.insert(reason, stub);
        stub
    }
}

impl Texts {
    /// The address and length of constant text.
    pub fn get(&mut self, module: &mut Module, builder: &mut Builder, text: &str) -> [Value; 2] {
        let (word, run) = (module.types.word(), module.types.run_reference(Type::U8));
        let zero = builder.int(word, 0);
        if text.is_empty() {
            return [builder.int(run, 0), zero];
        }
        if !self.texts.contains_key(text) {
            let global = Global {
                name: self.name("tine.trap_text", text),
                linkage: Linkage::Internal,
                ty: module.types.intern(TypeKind::Array(Type::U8, text.len() as u64)),
                mutable: false,
                value: Some(Constant::Bytes(text.into())),
                section: None,
                align: 1,
            };
            self.texts.insert(text.into(), module.globals.push(global));
        }
        let start = builder.op(run, Op::Elements(Place::global(self.texts[text]), zero));
        [start, builder.int(word, text.len() as i128)]
    }

    /// A symbol made from the text alone, so that it is the same in every build.
    fn name(&self, prefix: &str, text: &str) -> String {
        let readable = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        let start: String = text.chars().take(32).map(readable).collect();
        let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let mut name = format!("{prefix}.{start}");
        // Modules that are compiled apart must agree on which text a name stands for.
        if start.replace('_', " ") != text {
            name += &format!("_{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, fnv));
        }
        name
    }
}
