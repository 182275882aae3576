//! Turns checks and traps into calls of the runtime with a number, in place of text and a site.

use crate::edit::{each_body, helper, replace};
use crate::{dead_code, prune};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tine_ir::{
    BinaryOp, Builder, Callee, FuncId, InstKind, Module, Op, Param, Place, Reason, Signature, Site,
    Type, Value, walk,
};

/// A library function learns its caller's place only at run time, and adds its own reason above
/// this many bits.
const PLACE_BITS: u32 = 20;

/// What each code stands for.
#[derive(Clone, Debug, Default)]
pub struct TrapCodes {
    /// A reason, if it is known with the place; a definition's path; and a token.
    places: IndexSet<(String, String, u32), FxBuildHasher>,
    reasons: IndexSet<String, FxBuildHasher>,
}

impl TrapCodes {
    /// What follows `trap: `, and the definition and token. The definition is empty for no place.
    pub fn decode(&self, code: u64) -> Option<(&str, &str, u32)> {
        let (reason, definition, token) =
            self.places.get_index(code as usize % (1 << PLACE_BITS))?;
        match code >> PLACE_BITS {
            0 => {
                Some((reason.as_str(), definition.as_str(), *token)).filter(|_| !reason.is_empty())
            }
            index => Some((self.reasons.get_index(index as usize - 1)?, definition, *token)),
        }
    }

    fn place(&mut self, module: &Module, reason: String, site: Site) -> i128 {
        let definition = module.definitions[site.definition as usize].clone();
        self.places.insert_full((reason, definition, site.token)).0 as i128
    }

    fn reason(&mut self, reason: String) -> i128 {
        (self.reasons.insert_full(reason).0 as i128 + 1) << PLACE_BITS
    }
}

/// Finishes a module whose passes had [`crate::Options::keep_traps`]. The runtime's `trap` is given
/// no kind, and the code as its site.
pub fn number_traps(module: &mut Module) -> TrapCodes {
    let mut codes = TrapCodes::default();
    let Some(report) = module.runtime.trap.take() else { return codes };
    // A null site is zero.
    codes.place(module, String::new(), Site::NONE);
    let (word, run) = (module.types.word(), module.types.run_reference(Type::U8));
    let call_report = |builder: &mut Builder, detail: Option<[Value; 2]>, code: Value| {
        let nothing = [builder.int(run, 0), builder.int(word, 0)];
        let code = builder.bit_cast(code, Type::PTR);
        end_with(builder, report, [&nothing[..], &detail.unwrap_or(nothing), &[code]].concat());
    };
    let signature = Signature { params: vec![Param::plain(word)], ..Signature::default() };
    let mut stub = helper("tine.trap.code".into(), signature, |builder| {
        call_report(builder, None, builder.body.params[0]);
    });
    stub.attributes.never_returns = true;
    stub.attributes.no_inline = true;
    let stub = module.functions.push(stub);

    each_body(module, |module, body| {
        let mut sites = FxHashMap::default();
        walk(&body.block, &mut |inst| {
            if let InstKind::Let(value, Op::Site(site)) = inst.kind {
                sites.insert(value, site);
            }
        });
        // All of a function's traps share one call.
        let mut shared = None;
        let mut trap = |builder: &mut Builder, reason: Reason, at: Value| {
            let (kind, detail) = reason.text();
            let text = format!("{kind}{detail}");
            let code = match sites.get(&at) {
                Some(&site) => builder.int(word, codes.place(module, text, site)),
                None => {
                    let place = builder.bit_cast(at, word);
                    builder.binary_with(BinaryOp::Or, place, codes.reason(text))
                }
            };
            match reason {
                Reason::PanicWith(text, len) => call_report(builder, Some([text, len]), code),
                _ => {
                    let (label, chosen) = *shared
                        .get_or_insert_with(|| (builder.body.new_label(), builder.local(word)));
                    builder.push(InstKind::Store(Place::local(chosen), code));
                    builder.push(InstKind::Exit(label));
                }
            }
        };
        let traps = |it: &InstKind| matches!(it, InstKind::Check { .. } | InstKind::Trap { .. });
        replace(body, traps, |builder, kind| match kind {
            InstKind::Check { ok, reason, at } => {
                let otherwise = builder.block(|builder| trap(builder, reason, at));
                builder.push(InstKind::If { condition: ok, then: vec![], otherwise });
            }
            InstKind::Trap { reason, at } => trap(builder, reason, at),
            other => builder.push(other),
        });
        if let Some((label, chosen)) = shared {
            let (mut builder, block) = Builder::rewrite(std::mem::take(body));
            builder.push(InstKind::Scope { label, body: block });
            let code = builder.op(word, Op::Load(Place::local(chosen)));
            end_with(&mut builder, stub, vec![code]);
            *body = builder.finish();
        }

        // The sites that are still wanted are those handed to the library.
        dead_code::remove_dead_code(body);
        let is_site = |kind: &InstKind| matches!(kind, InstKind::Let(_, Op::Site(_)));
        replace(body, is_site, |builder, kind| match kind {
            InstKind::Let(value, Op::Site(site)) => {
                let code = builder.int(word, codes.place(module, String::new(), site));
                builder.push(InstKind::Let(value, Op::BitCast(code)));
            }
            other => builder.push(other),
        });
    });
    prune::prune(module, &[]);
    codes
}

fn end_with(builder: &mut Builder, callee: FuncId, args: Vec<Value>) {
    builder.push(InstKind::Call { result: None, callee: Callee::Direct(callee), args });
    builder.push(InstKind::Unreachable);
}
