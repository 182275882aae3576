//! Acts on range analysis: constants are folded, a value that is already at hand isn't computed or
//! loaded again, proved checks go, and so do the branches and scopes that aren't needed.

use crate::edit::has_effect;
use crate::range::{Effort, Findings, Number, Verdict, analyse};
use crate::remarks::{self, Event};
use crate::speculate::fitting;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use tine_ir::{Block, Body, Function, Inst, InstKind, Label, Module, Op, Type, Value, has_ended};

pub(crate) fn fold(module: &Module, function: &Function, body: &mut Body, effort: Effort) {
    let findings = analyse(module, function, body, effort);
    let mut folder = Folder {
        function,
        findings,
        types: &body.values,
        at_hand: FxHashMap::default(),
        in_order: vec![],
        replacements: SecondaryMap::new(),
        exits: SecondaryMap::new(),
    };
    body.params.iter().for_each(|&param| folder.offer(param));
    folder.nested(&mut body.block);
    if !has_ended(&body.block) {
        body.block.push(Inst { kind: InstKind::Unreachable, site: function.site });
    }
}

struct Folder<'a> {
    function: &'a Function,
    findings: Findings,
    types: &'a PrimaryMap<Value, Type>,
    /// The visible value that holds each number.
    at_hand: FxHashMap<(Number, Type), Value>,
    in_order: Vec<(Number, Type)>,
    replacements: SecondaryMap<Value, Option<Value>>,
    /// How many name each label.
    exits: SecondaryMap<Label, u32>,
}

impl Folder<'_> {
    fn identity(&self, value: Value) -> (Number, Type) {
        (self.findings.number(value), self.types[value])
    }

    fn offer(&mut self, value: Value) {
        let identity = self.identity(value);
        self.at_hand.entry(identity).or_insert_with(|| {
            self.in_order.push(identity);
            value
        });
    }

    fn hide_since(&mut self, count: usize) {
        for identity in self.in_order.drain(count..) {
            self.at_hand.remove(&identity);
        }
    }

    fn nested(&mut self, block: &mut Block) {
        let (count, mut folded) = (self.in_order.len(), Vec::with_capacity(block.len()));
        self.append(block, &mut folded);
        self.hide_since(count);
        *block = folded;
    }

    fn append(&mut self, block: &mut Block, out: &mut Block) {
        for inst in block {
            if has_ended(out) {
                return;
            }
            let (verdict, site) = (self.findings.verdict(inst), inst.site);
            self.remark(inst, verdict);
            let mut kind = std::mem::replace(&mut inst.kind, InstKind::Unreachable);
            kind.each_operand_mut(|value| *value = self.replacements[*value].unwrap_or(*value));
            let kind = match (verdict, kind) {
                (Some(Verdict::Unreached), _) => Some(InstKind::Unreachable),
                (Some(Verdict::Needless), _) => None,
                (Some(Verdict::Fails), InstKind::Check { reason, at, .. }) => {
                    Some(InstKind::Trap { reason, at })
                }
                (Some(Verdict::Takes(taken)), mut kind) => {
                    let mut indices = 0..;
                    kind.each_block_mut(|arm| {
                        if indices.next() == Some(taken) {
                            self.append(arm, out);
                        }
                    });
                    None
                }
                // A back end can do more with a result that is known to fit.
                (Some(Verdict::NeverWraps), InstKind::Let(value, Op::Binary(op, a, b))) => {
                    self.definition(value, Op::Binary(fitting(op), a, b))
                }
                (_, InstKind::Let(value, op)) if !has_effect(&op) => self.definition(value, op),
                (_, InstKind::Scope { label, body }) => self.scope(label, body, out),
                (_, kind) => Some(self.keep(kind)),
            };
            out.extend(kind.map(|kind| Inst { kind, site }));
        }
    }

    fn remark(&self, inst: &Inst, verdict: Option<Verdict>) {
        let event = match (verdict, self.findings.evidence(inst)) {
            (Some(Verdict::Needless), Some(evidence)) => Event::Proved(evidence),
            (None, Some(evidence)) => Event::Kept { evidence, is_in_loop: false },
            (Some(Verdict::Takes(_)), _) => Event::BranchDecided,
            _ => return,
        };
        remarks::note(self.function, inst.site, || event);
    }

    /// A constant is named anew at each use, which is cheaper than keeping it in a register.
    fn definition(&mut self, value: Value, op: Op) -> Option<InstKind> {
        if let Some(constant) = self.findings.constant(value, self.types[value]) {
            return Some(InstKind::Let(value, constant));
        }
        let may_be_unset = matches!(op, Op::BitCast(from) if self.types[from] == self.types[value]);
        if let Some(&earlier) = self.at_hand.get(&self.identity(value)).filter(|_| !may_be_unset) {
            self.replacements[value] = Some(earlier);
            return None;
        }
        self.offer(value);
        Some(InstKind::Let(value, op))
    }

    fn keep(&mut self, mut kind: InstKind) -> InstKind {
        let count = self.in_order.len();
        if let InstKind::Exit(label) = kind {
            self.exits[label] += 1;
        }
        kind.each_result(|&value| self.offer(value));
        kind.each_block_mut(|inner| self.nested(inner));
        if kind.label().is_some() {
            self.hide_since(count);
        }
        kind
    }

    fn scope(&mut self, label: Label, mut body: Block, out: &mut Block) -> Option<InstKind> {
        let (count, mut folded) = (self.in_order.len(), Vec::with_capacity(body.len()));
        self.append(&mut body, &mut folded);
        self.drop_last_exits(label, &mut folded);
        if self.exits[label] == 0 {
            out.append(&mut folded);
            return None;
        }
        self.hide_since(count);
        Some(InstKind::Scope { label, body: folded })
    }

    /// An exit at the very end of its scope leads where the code would go anyway.
    fn drop_last_exits(&mut self, label: Label, block: &mut Block) {
        if block.pop_if(|last| last.kind == InstKind::Exit(label)).is_some() {
            self.exits[label] -= 1;
        }
        if let Some(Inst { kind, .. }) = block.last_mut()
            && self.exits[label] > 0
            && matches!(
                kind,
                InstKind::If { .. } | InstKind::Switch { .. } | InstKind::Scope { .. }
            )
        {
            kind.each_block_mut(|inner| self.drop_last_exits(label, inner));
        }
    }
}
