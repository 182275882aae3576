//! Turns a block into a function. It is written in its maker's numbering, and whatever it uses
//! from outside is then passed in.

use super::block::Closure;
use super::chosen::carry_values;
use super::scope::{Region, Target};
use super::{Flow, Val, Writer};
use crate::abi::{Abi, Convention};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use tine_check::ty::FnTy;
use tine_ir::{
    self as ir, Builder, Callee, FuncId, InstKind, Local, Op, Param, Place, Root, Type, Value,
};

pub struct Outlined {
    pub function: FuncId,
    pub exits: Vec<Target>,
    abi: Abi,
    captures: IndexSet<Capture>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Capture {
    Value(Value),
    /// By its address.
    Local(Local),
}

impl<'p> Writer<'_, 'p> {
    /// With an `exit_slot` the function is for calling through a pointer, and finds its captures
    /// in one record. Without, they follow its other parameters.
    pub(super) fn outline(
        &mut self,
        block: &Closure<'p>,
        ty: &FnTy,
        exit_slot: Option<Place>,
    ) -> Outlined {
        let abi = self.lowerer.abi(ty.clone(), Convention::Block);
        let is_indirect = exit_slot.is_some();
        let (first_value, first_local) =
            (self.b.body.values.next_key(), self.b.body.locals.next_key());
        let params: Vec<Value> =
            abi.signature.params.iter().map(|it| self.b.body.values.push(it.ty)).collect();
        let (site, may_be_abandoned) = (self.b.site, self.may_be_abandoned);
        self.regions.push(Region { depth: self.cleanups.len(), exits: vec![], exit_slot });
        let (code, _) = self.branch(|this| {
            this.function(&abi, &params, |this, entry, place| {
                this.may_be_abandoned = is_indirect || may_be_abandoned;
                this.expand_block(block, entry.args, place)
            })
        });
        let exits = self.regions.pop().expect("it was just pushed").exits;
        self.may_be_abandoned = may_be_abandoned;

        let mut captures = IndexSet::new();
        ir::walk(&code, &mut |inst| {
            inst.kind.each_operand(|&value| {
                if value < first_value {
                    captures.insert(Capture::Value(value));
                }
            });
            inst.kind.each_place(|place| match place.root {
                Root::Local(local) if local < first_local => {
                    _ = captures.insert(Capture::Local(local))
                }
                _ => {}
            });
        });
        let capture_types: Vec<Type> =
            captures.iter().map(|&capture| self.capture_type(capture)).collect();
        let mut signature = abi.signature.clone();
        if !is_indirect {
            signature.params.extend(capture_types.iter().map(|&ty| Param::plain(ty)));
        }
        let mut b = Builder::new(&signature);
        b.site = site;
        let passed: Vec<Value> = if is_indirect {
            let record = self.lowerer.module.types.record("captures", capture_types.clone());
            let record = Place::behind(
                b.bit_cast(b.body.params[0], self.lowerer.module.types.reference(record)),
            );
            (0..)
                .zip(capture_types)
                .map(|(index, ty)| b.op(ty, Op::Load(record.field(index))))
                .collect()
        } else {
            b.body.params[params.len()..].to_vec()
        };
        let known = params.iter().map(|&param| Capture::Value(param)).zip(b.body.params.clone());
        let known = known.chain(captures.iter().copied().zip(passed)).collect();
        let code = renumber(code, &self.b.body, &mut b.body, known);
        b.append(code);

        let parent = &self.lowerer.module.functions[self.id];
        self.outlined_count += 1;
        let mut function =
            ir::Function::new(format!("{}#block{}", parent.name, self.outlined_count), signature);
        (function.site, function.attributes.library) = (site, parent.attributes.library);
        let body = b.finish();
        function.body = Some(if self.has_chosen_code { carry_values(body) } else { body });
        Outlined { function: self.lowerer.declare(function), exits, abi, captures }
    }

    fn capture_type(&mut self, capture: Capture) -> Type {
        match capture {
            Capture::Value(value) => self.b.type_of(value),
            Capture::Local(local) => {
                self.lowerer.module.types.reference(self.b.body.locals[local].ty)
            }
        }
    }

    fn captured(&mut self, outlined: &Outlined) -> Vec<Value> {
        let value = |&capture| match capture {
            Capture::Value(value) => value,
            Capture::Local(local) => self.address(&Place::local(local)),
        };
        outlined.captures.iter().map(value).collect()
    }

    pub(super) fn pack_captures(&mut self, outlined: &Outlined) -> Value {
        let values = self.captured(outlined);
        let fields = values.iter().map(|&value| self.b.type_of(value)).collect();
        let record =
            Place::local(self.b.local(self.lowerer.module.types.record("captures", fields)));
        (0..).zip(values).for_each(|(index, value)| self.store(&record.field(index), value));
        let address = self.address(&record);
        self.b.bit_cast(address, Type::PTR)
    }

    pub(super) fn call_outlined(
        &mut self,
        outlined: &Outlined,
        args: Vec<Val<'p>>,
        place: Option<&Place>,
    ) -> Flow<Val<'p>> {
        let abi = &outlined.abi;
        let mut values = vec![self.b.int(Type::PTR, 0)];
        self.spread_arguments(abi, &args, &mut values, &mut vec![]);
        let result = abi
            .result_by_address
            .then(|| place.cloned().unwrap_or_else(|| self.temporary(abi.ty.result)));
        values.extend(result.iter().map(|result| self.address(result)));
        values.extend(self.captured(outlined));
        let status = self.b.body.values.push(Type::U32);
        self.guard();
        self.b.push(InstKind::Call {
            result: Some(status),
            callee: Callee::Direct(outlined.function),
            args: values,
        });
        self.dispatch(status, &outlined.exits);
        Ok(result.map_or(Val::Nothing, |result| self.read(result, abi.ty.result)))
    }
}

/// Moves code from one body's values, locals and labels to another's.
fn renumber(
    mut code: ir::Block,
    from: &ir::Body,
    to: &mut ir::Body,
    mut known: FxHashMap<Capture, Value>,
) -> ir::Block {
    let (mut locals, mut labels) = (FxHashMap::default(), FxHashMap::default());
    ir::walk_mut(&mut code, &mut |inst| {
        let mut rename = |value: &mut Value| {
            *value = *known
                .entry(Capture::Value(*value))
                .or_insert_with(|| to.values.push(from.values[*value]));
        };
        inst.kind.each_operand_mut(&mut rename);
        inst.kind.each_result_mut(&mut rename);
        inst.kind.each_place_mut(|place| {
            if let Root::Local(local) = place.root {
                place.root = match known.get(&Capture::Local(local)) {
                    Some(&address) => Root::Deref(address),
                    None => Root::Local(
                        *locals
                            .entry(local)
                            .or_insert_with(|| to.locals.push(from.locals[local].clone())),
                    ),
                };
            }
        });
        if let InstKind::Scope { label, .. }
        | InstKind::Loop { label, .. }
        | InstKind::For { label, .. }
        | InstKind::Exit(label) = &mut inst.kind
        {
            *label = *labels.entry(*label).or_insert_with(|| to.new_label());
        }
    });
    code
}
