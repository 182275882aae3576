//! Remembers how many elements a list has room for, so that adding one in a loop takes one comparison.
//!
//! That limit is zero until the usual test of owner and room has been made, and again after anything
//! that may replace the list or give it another owner. So the list grows exactly when it did before.

use crate::call_graph::direct_callee;
use crate::edit::{contains, has_effect, is_loop, unlikely, written_place};
use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};
use tine_ir::list::{CELL, DATA, LEN};
use tine_ir::{
    Access, BinaryOp, Block, Body, Builder, Callee, Comparison, FuncId, Inst, InstKind, Module, Op,
    Place, Root, Signature, Step, Type, TypeKind, Value, walk,
};

/// Of one function. Each is compared with all that the function does to lists.
const MAX_LISTS: usize = 16;

/// A scope that does nothing but have a list grow, unless it has one owner and room.
pub(crate) struct RoomTest {
    address: Value,
    extra: Value,
    element_size: u64,
}

impl RoomTest {
    pub fn of(module: &Module, kind: &InstKind) -> Option<RoomTest> {
        fn only_tests(inst: &Inst, label: tine_ir::Label) -> bool {
            match &inst.kind {
                InstKind::Let(_, op) => !has_effect(op),
                InstKind::If { then, otherwise, .. } => {
                    then.iter().chain(otherwise).all(|inst| only_tests(inst, label))
                }
                InstKind::Exit(target) => *target == label,
                _ => false,
            }
        }
        let InstKind::Scope { label, body } = kind else { return None };
        let (last, tests) = body.split_last()?;
        let InstKind::Call { result: None, callee: Callee::Direct(id), args } = &last.kind else {
            return None;
        };
        let element_size = module.functions[*id].attributes.grows.filter(|&size| size > 0)?;
        let &[address, extra, _] = &args[..] else { return None };
        let found = RoomTest { address, extra, element_size };
        tests.iter().all(|inst| only_tests(inst, *label)).then_some(found)
    }
}

pub(crate) fn keep_room(module: &mut Module) {
    for id in module.functions.keys() {
        let has_loop = |body: &mut Body| contains(&body.block, is_loop);
        let Some(mut body) = module.functions[id].body.take_if(has_loop) else { continue };
        let found = Survey::of(module, &module.functions[id].signature, &body);
        let lists = found.worthwhile(module, &body);
        if !lists.is_empty() {
            body = Rewriter::rewrite(module, &found, lists, body);
        }
        module.functions[id].body = Some(body);
    }
}

/// The arms and loops around an instruction, outermost first.
#[derive(Clone, Default)]
struct Position {
    blocks: Vec<u32>,
    /// How many of those are outside the innermost loop's body, or are that body.
    loop_depth: usize,
}

#[derive(Default)]
struct Survey {
    /// Where the exclusive parameters lead, and the addresses of places within them or a local.
    targets: FxHashMap<Value, Place>,
    constants: FxHashMap<Value, u64>,
    /// The values that are used for more than asking whether a cell has one owner.
    used: EntitySet<Value>,
    tests: Vec<(Place, Position)>,
    disturbed: Vec<(Place, Position)>,
    /// The places whose address may outlast an instruction.
    escaped: FxHashSet<Place>,
    block_count: u32,
}

impl Survey {
    fn of(module: &Module, signature: &Signature, body: &Body) -> Survey {
        let mut found = Survey::default();
        if !contains(&body.block, |kind| RoomTest::of(module, kind).is_some()) {
            return found;
        }
        for (param, &value) in signature.params.iter().zip(&body.params) {
            if matches!(param.access, Access::Exclusive | Access::Out) {
                found.targets.insert(value, Place::behind(value));
            }
        }
        walk(&body.block, &mut |inst| found.note_values(module, &inst.kind));
        found.note_positions(module, &body.block, &mut Position::default());
        found
    }

    fn note_values(&mut self, module: &Module, kind: &InstKind) {
        let mut addresses = vec![];
        kind.each_operand(|&value| {
            if !matches!(kind, InstKind::Let(_, Op::IsUnique(_))) {
                self.used.insert(value);
            }
            addresses.extend(self.targets.contains_key(&value).then_some(value));
        });
        let mut account_for = |value| {
            if let Some(at) = addresses.iter().position(|&it| it == value) {
                addresses.swap_remove(at);
            }
        };
        kind.each_place(|place| match place.root {
            Root::Deref(value) if self.is_root(place.root) => account_for(value),
            _ => {}
        });
        match kind {
            InstKind::Call { callee, args, .. } => {
                let params = match callee {
                    Callee::Direct(id) => &module.functions[*id].signature.params,
                    Callee::Indirect(_, signature) => &signature.params,
                };
                let lent = params.iter().zip(args).filter(|it| it.0.access != Access::Unknown);
                lent.for_each(|(_, &arg)| account_for(arg));
            }
            InstKind::Let(value, Op::Address(place)) if self.is_root(place.root) => {
                self.targets.insert(*value, place.clone());
            }
            InstKind::Let(value, Op::Const(bits)) => _ = self.constants.insert(*value, *bits),
            _ => {}
        }
        self.escaped.extend(addresses.iter().map(|address| self.targets[address].clone()));
    }

    fn is_root(&self, root: Root) -> bool {
        match root {
            Root::Local(_) => true,
            Root::Deref(value) => self.targets.get(&value).is_some_and(|it| it.root == root),
            Root::Global(_) => false,
        }
    }

    fn note_positions(&mut self, module: &Module, block: &Block, position: &mut Position) {
        for Inst { kind, .. } in block {
            if let Some((list, _)) = self.test(module, kind) {
                self.tests.push((list, position.clone()));
                continue;
            }
            let places = self.disturbed_by(kind);
            self.disturbed.extend(places.into_iter().map(|place| (place, position.clone())));
            kind.each_block(|inner| {
                if let InstKind::Scope { .. } = kind {
                    return self.note_positions(module, inner, position);
                }
                let outer_depth = position.loop_depth;
                self.block_count += 1;
                position.blocks.push(self.block_count);
                if is_loop(kind) {
                    position.loop_depth = position.blocks.len();
                }
                self.note_positions(module, inner, position);
                position.blocks.pop();
                position.loop_depth = outer_depth;
            });
        }
    }

    /// A room test of a known place, whose number of elements can be had before it.
    fn test(&self, module: &Module, kind: &InstKind) -> Option<(Place, RoomTest)> {
        let (test, mut is_late) = (RoomTest::of(module, kind)?, false);
        kind.each_block(|block| {
            is_late = contains(block, |it| matches!(it, InstKind::Let(it, _) if *it == test.extra));
        });
        let list = self.targets.get(&test.address)?.clone();
        (!is_late || self.constants.contains_key(&test.extra)).then_some((list, test))
    }

    /// The places that it may write, or whose cells it may give another owner. A list's data may be read.
    fn disturbed_by(&self, kind: &InstKind) -> Vec<Place> {
        let mut places: Vec<_> = written_place(kind).into_iter().cloned().collect();
        match kind {
            InstKind::Copy { from, .. } => places.push(from.clone()),
            InstKind::Let(value, Op::Load(place))
                if place.path.last() == Some(&Step::Field(CELL)) && self.used.contains(*value) =>
            {
                places.push(place.clone());
            }
            InstKind::Call { args, .. } => {
                places.extend(args.iter().filter_map(|arg| self.targets.get(arg)).cloned());
            }
            _ => {}
        }
        places.retain(|place| self.is_root(place.root));
        places
    }

    /// The lists that some loop adds to without disturbing them each time.
    fn worthwhile(&self, module: &Module, body: &Body) -> Vec<Place> {
        let mut lists = vec![];
        for (list, at) in self.tests.iter().filter(|(_, at)| at.loop_depth > 0) {
            let spoils = |(place, other): &(Place, Position)| {
                other.blocks.len() >= at.loop_depth
                    && at.blocks.starts_with(&other.blocks)
                    && disturbs(place, list)
            };
            if lists.len() < MAX_LISTS
                && !lists.contains(list)
                && is_in_records(module, body, list)
                && !self.escaped.iter().any(|place| overlap(place, list))
                && !self.disturbed.iter().any(spoils)
            {
                lists.push(list.clone());
            }
        }
        lists
    }
}

/// Then only places on the way to it, or within it, share its bytes.
fn is_in_records(module: &Module, body: &Body, list: &Place) -> bool {
    (0..list.path.len()).all(|depth| {
        let outer = Place { root: list.root, path: list.path[..depth].to_vec() };
        matches!(module.types[module.place_type(body, &outer)], TypeKind::Record { .. })
    })
}

fn overlap(a: &Place, b: &Place) -> bool {
    a.root == b.root && a.path.iter().zip(&b.path).all(|(a, b)| a == b)
}

/// The limit doesn't depend on the length.
fn disturbs(place: &Place, list: &Place) -> bool {
    overlap(place, list) && place.path.get(list.path.len()) != Some(&Step::Field(LEN))
}

struct Rewriter<'a> {
    module: &'a Module,
    rare: FuncId,
    word_reference: Type,
    found: &'a Survey,
    /// Each list, and the local that holds its limit.
    limits: Vec<(Place, Place)>,
}

impl Rewriter<'_> {
    fn rewrite(module: &mut Module, found: &Survey, lists: Vec<Place>, body: Body) -> Body {
        let (rare, word_reference) =
            (unlikely(module), module.types.reference(module.types.word()));
        let (mut builder, block) = Builder::rewrite(body);
        builder.site = block[0].site;
        let with_limit = |list| (list, Place::local(builder.local(module.types.word())));
        let limits = lists.into_iter().map(with_limit).collect();
        let rewriter = Rewriter { module, rare, word_reference, found, limits };
        rewriter.limits.iter().for_each(|(_, limit)| rewriter.forget(&mut builder, limit));
        rewriter.block(&mut builder, block, true);
        builder.finish()
    }

    fn forget(&self, builder: &mut Builder, limit: &Place) {
        let zero = builder.int(self.module.types.word(), 0);
        builder.push(InstKind::Store(limit.clone(), zero));
    }

    fn limit_of(&self, list: &Place) -> Option<&Place> {
        self.limits.iter().find(|(held, _)| held == list).map(|(_, limit)| limit)
    }

    /// With `is_new` false, the block is a room test that already has its limit's test before it.
    fn block(&self, builder: &mut Builder, block: Block, is_new: bool) {
        for mut inst in block {
            builder.site = inst.site;
            let test = self.found.test(self.module, &inst.kind).filter(|_| is_new);
            if let Some((list, test)) = test
                && let Some(limit) = self.limit_of(&list)
            {
                self.test_limit(builder, inst, &test, &list, limit);
                continue;
            }
            let places = self.found.disturbed_by(&inst.kind);
            for (list, limit) in &self.limits {
                if places.iter().any(|place| disturbs(place, list)) {
                    self.forget(builder, limit);
                }
            }
            inst.kind.each_block_mut(|inner| {
                *inner = builder.block(|builder| self.block(builder, std::mem::take(inner), true));
            });
            builder.site = inst.site;
            self.push_lending_a_copy(builder, inst.kind);
        }
    }

    fn test_limit(
        &self,
        b: &mut Builder,
        inst: Inst,
        test: &RoomTest,
        list: &Place,
        limit: &Place,
    ) {
        let word = self.module.types.word();
        let extra = match self.found.constants.get(&test.extra) {
            Some(&bits) => b.int(word, bits.into()),
            None => b.convert(test.extra, word),
        };
        let (len, known) =
            (b.op(word, Op::Load(list.field(LEN))), b.op(word, Op::Load(limit.clone())));
        let wanted = b.binary(BinaryOp::Add, len, extra);
        let condition = b.compare(Comparison::Le, wanted, known);
        let otherwise = b.block(|b| {
            b.push(InstKind::Call {
                result: None,
                callee: Callee::Direct(self.rare),
                args: vec![],
            });
            self.block(b, vec![inst], false);
            let [cell, data] = [CELL, DATA].map(|it| b.op(Type::PTR, Op::Load(list.field(it))));
            // Only the test's shape is known, and not that it has left the list one owner.
            let condition = b.op(Type::BOOL, Op::IsUnique(cell));
            let then = b.block(|b| {
                let one_word = b.int(word, self.module.types.pointer_bytes().into());
                let size_at = b.op(Type::PTR, Op::Offset(cell, one_word));
                let size_at = b.bit_cast(size_at, self.word_reference);
                let size = b.op(word, Op::Load(Place::behind(size_at)));
                let [cell, data] = [cell, data].map(|it| b.bit_cast(it, word));
                let end = b.binary(BinaryOp::WrapAdd, cell, size);
                let bytes = b.binary(BinaryOp::WrapSub, end, data);
                let most = b.binary_with(BinaryOp::Div, bytes, test.element_size.into());
                b.push(InstKind::Store(limit.clone(), most));
            });
            b.push(InstKind::If { condition, then, otherwise: vec![] });
        });
        b.push(InstKind::If { condition, then: vec![], otherwise });
    }

    /// A list whose own address no slow path takes can stay in registers.
    fn push_lending_a_copy(&self, b: &mut Builder, mut kind: InstKind) {
        let attributes = direct_callee(&kind).map(|id| &self.module.functions[id].attributes);
        if attributes.is_some_and(|it| it.grows.is_some())
            && let InstKind::Call { args, .. } = &mut kind
            && let Some(list) = self.found.targets.get(&args[0])
            && self.limit_of(list).is_some()
        {
            let (ty, reference) = (self.module.place_type(&b.body, list), b.type_of(args[0]));
            let copy = Place::local(b.local(ty));
            let transfer = |b: &mut Builder, to: &Place, from: &Place, fields: &[u32]| {
                for &field in fields {
                    let ty = self.module.types.fields(ty)[field as usize];
                    let value = b.op(ty, Op::Load(from.field(field)));
                    b.push(InstKind::Store(to.field(field), value));
                }
            };
            transfer(b, &copy, list, &[CELL, DATA, LEN]);
            args[0] = b.op(reference, Op::Address(copy.clone()));
            b.push(kind);
            return transfer(b, list, &copy, &[CELL, DATA]);
        }
        b.push(kind);
    }
}
