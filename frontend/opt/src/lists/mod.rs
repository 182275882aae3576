//! Takes lists' bookkeeping out of loops.
//!
//! A list that a loop never replaces has its data and length loaded once, before the loop. If the
//! loop gives it no other owner either, it is unshared once: beforehand where the first pass would
//! do so, and otherwise at the first write. So nothing is copied that wasn't before.
//!
//! Every check stays in the loop. A list within a list is loaded only if its index is in bounds,
//! and if it isn't, the loop never comes to a use of it.

mod paths;
pub mod room;
mod survey;

use crate::edit::{contains, has_effect, is_loop};
use cranelift_entity::EntitySet;
use indexmap::IndexMap;
use paths::{Base, Part, Path, Shapes};
use rustc_hash::{FxBuildHasher, FxHashMap};
use survey::{Survey, survey};
use tine_ir::list::{CELL, DATA, LEN};
use tine_ir::{
    Access, BinaryOp, Block, Body, Builder, Callee, Comparison, FuncId, Function, Inst, InstKind,
    Label, Local, Module, Op, Place, Root, Step, Type, TypeKind, Value, walk, walk_mut,
};

/// More would not stay in registers, and each may need loading again after each unsharing.
const MAX_LISTS: usize = 12;
/// Each loop surveys all those inside it, so this keeps the time linear.
const MAX_HEIGHT: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loops {
    All,
    /// Only those that change a list's elements, which gain the most for the time spent.
    Changing,
}

/// What holds for a whole function.
struct Surroundings<'m> {
    module: &'m Module,
    function: &'m Function,
    loops: Loops,
    shapes: Shapes,
    /// The locals whose address is taken.
    addressed: EntitySet<Local>,
    /// Where the parameters lead, and the addresses of variables and of their fields.
    targets: FxHashMap<Value, Path>,
    /// Of the slices that are parameters.
    lengths: FxHashMap<Value, Value>,
    first_new_local: Local,
}

pub(crate) fn hoist_lists(module: &Module, function: &Function, body: &mut Body, loops: Loops) {
    let is_wanted = |kind: &InstKind| match loops {
        Loops::All => is_loop(kind),
        Loops::Changing => matches!(kind, InstKind::Unshare { .. }),
    };
    if contains(&body.block, is_wanted) {
        let mut around = Surroundings::of(module, function, body, loops);
        let (mut builder, mut block) = Builder::rewrite(std::mem::take(body));
        around.visit(&mut builder, &mut block);
        builder.append(block);
        *body = builder.finish();
    }
}

impl<'m> Surroundings<'m> {
    fn of(module: &'m Module, function: &'m Function, body: &Body, loops: Loops) -> Self {
        let mut around = Surroundings {
            module,
            function,
            loops,
            shapes: Shapes::default(),
            addressed: EntitySet::new(),
            targets: FxHashMap::default(),
            lengths: FxHashMap::default(),
            first_new_local: body.locals.next_key(),
        };
        for (index, param) in function.signature.params.iter().enumerate() {
            let value = body.params[index];
            let base = match param.access {
                Access::Shared => Base::Shared(value),
                Access::Exclusive => Base::Exclusive(value),
                _ => continue,
            };
            around.targets.insert(value, Path::of(base));
            let next = body.params.get(index + 1).filter(|_| !function.signature.c_convention);
            let len = next.filter(|&&len| body.values[len] == module.types.word());
            around.lengths.extend(len.map(|&len| (value, len)));
        }
        walk(&body.block, &mut |inst| {
            let InstKind::Let(value, op @ (Op::Address(place) | Op::Elements(place, _))) =
                &inst.kind
            else {
                return;
            };
            let start = match place.root {
                Root::Deref(address) => around.targets.get(&address).cloned(),
                root => Some(around.root(root)),
            };
            if let Root::Local(local) = place.root {
                around.addressed.insert(local);
            }
            let target = start.map(|start| around.follow(body, start, place, |_| None));
            let target = target.filter(|it| it.is_steady() && matches!(op, Op::Address(_)));
            around.targets.extend(target.map(|target| (*value, target)));
        });
        around
    }

    fn root(&self, root: Root) -> Path {
        Path::of(match root {
            Root::Local(local) => Base::Local(local),
            Root::Global(id) if !self.module.globals[id].mutable => Base::Constant(id),
            _ => Base::Anywhere,
        })
    }

    /// The path to a place, from that to its root.
    fn follow(
        &self,
        body: &Body,
        mut path: Path,
        place: &Place,
        steady: impl Fn(Value) -> Option<Value>,
    ) -> Path {
        let (types, mut ty) = (&self.module.types, self.module.root_type(body, place.root));
        for &step in &place.path {
            let (part, inner) = match (step, &types[ty]) {
                (Step::Field(at), TypeKind::Union(members)) => {
                    (Part::Member(at), members[at as usize])
                }
                (Step::Field(at), _) => (Part::Field(at), types.fields(ty)[at as usize]),
                (Step::Index(at), _) => {
                    (Part::Index(steady(at)), types.element(ty).expect("it is indexed"))
                }
            };
            path.parts.push(part);
            ty = inner;
        }
        path
    }

    /// Inner loops come first. Gives how deep the block's loops nest.
    fn visit(&mut self, builder: &mut Builder, block: &mut Block) -> u32 {
        let (mut height, mut openings) = (0, vec![]);
        for (index, inst) in block.iter_mut().enumerate() {
            let mut inner = 0;
            inst.kind.each_block_mut(|block| inner = inner.max(self.visit(builder, block)));
            if is_loop(&inst.kind) {
                inner += 1;
                if inner <= MAX_HEIGHT && self.is_promising(&builder.body, &inst.kind) {
                    builder.site = inst.site;
                    openings.push((index, builder.block(|builder| self.hoist(builder, inst))));
                }
            }
            height = height.max(inner);
        }
        for (index, opening) in openings.into_iter().rev() {
            block.splice(index..index, opening);
        }
        height
    }

    fn is_promising(&self, body: &Body, repeat: &InstKind) -> bool {
        let is_wanted = |kind: &InstKind| match kind {
            InstKind::Unshare { .. } => true,
            InstKind::Let(_, Op::Load(Place { root, path })) if self.loops == Loops::All => {
                let [way @ .., Step::Field(DATA | LEN)] = &path[..] else { return false };
                let whole = Place { root: *root, path: way.to_vec() };
                self.module.types.is_list(self.module.place_type(body, &whole))
            }
            _ => false,
        };
        let mut found = false;
        repeat.each_block(|block| found = contains(block, is_wanted));
        found
    }

    /// Rewrites a loop, and pushes what goes before it.
    fn hoist(&mut self, builder: &mut Builder, repeat: &mut Inst) {
        let mut found = survey(self, &builder.body, &repeat.kind, head(&repeat.kind));
        keep_unchanged(&mut found);
        if !found.lists.is_empty() {
            crate::remarks::note(self.function, repeat.site, || crate::Event::ListsHoisted);
        }
        let mut hoister = Hoister {
            around: self,
            found: &found,
            held: IndexMap::default(),
            computed: FxHashMap::default(),
        };
        found.lists.iter().for_each(|list| hoister.hold(builder, list));
        hoister.unshare_early(builder, &repeat.kind);
        let site = builder.site;
        hoister.rewrite(builder, &mut repeat.kind);
        builder.site = site;
    }
}

/// The instructions at a loop's start that have no effect but to leave it.
fn head(repeat: &InstKind) -> &[Inst] {
    let InstKind::Loop { body, .. } = repeat else { return &[] };
    let (block, next_pass) = match body.first().map(|first| &first.kind) {
        Some(InstKind::Scope { label, body }) => (body, Some(*label)),
        _ => (body, None),
    };
    let is_test = |inst: &&Inst| match &inst.kind {
        InstKind::Let(_, op) => !has_effect(op),
        InstKind::Check { .. } => true,
        InstKind::If { then, otherwise, .. } => match (&then[..], &otherwise[..]) {
            ([only], []) | ([], [only]) => {
                matches!(only.kind, InstKind::Exit(label) if Some(label) != next_pass)
            }
            _ => false,
        },
        _ => false,
    };
    let tests = &block[..block.iter().take_while(is_test).count()];
    let last = tests.iter().rposition(|inst| matches!(inst.kind, InstKind::If { .. }));
    last.map_or(&[], |last| &tests[..=last])
}

/// Leaves only the lists whose words change at most once, by being unshared.
fn keep_unchanged(found: &mut Survey) {
    let Survey { lists, unshares, written, copied, .. } = found;
    lists.truncate(4 * MAX_LISTS);
    loop {
        let before = lists.len();
        for unshare in unshares.iter() {
            let list = &unshare.list;
            if !lists.contains(list) || copied.iter().any(|place| place.touches(list)) {
                written.insert(list.clone());
            }
        }
        lists.retain(|list| !written.iter().any(|place| place.touches(list)));
        lists.truncate(MAX_LISTS);
        if lists.len() == before {
            return unshares.retain(|unshare| lists.contains(&unshare.list));
        }
    }
}

/// The locals that stand for a list during a loop.
struct Held {
    data: Place,
    len: Place,
    /// Whether the indices on the way to it are in bounds, if there are any.
    exists: Option<Value>,
    ownership: Ownership,
}

enum Ownership {
    Unasked,
    Alone,
    /// Once this `Bool` is true.
    AloneIf(Place),
}

struct Hoister<'a, 'm> {
    around: &'a Surroundings<'m>,
    found: &'a Survey,
    held: IndexMap<&'a Path, Held, FxBuildHasher>,
    computed: FxHashMap<Value, Value>,
}

impl<'a> Hoister<'a, '_> {
    /// A steady value, computed before the loop.
    fn compute(&mut self, builder: &mut Builder, value: Value) -> Value {
        let Some(recipe) = self.found.recipes.get(&value) else { return value };
        if let Some(&known) = self.computed.get(&value) {
            return known;
        }
        let mut kind =
            InstKind::Let(builder.body.values.push(builder.type_of(value)), recipe.clone());
        kind.each_operand_mut(|operand| *operand = self.compute(builder, *operand));
        kind.each_result(|&result| _ = self.computed.insert(value, result));
        builder.push(kind);
        self.computed[&value]
    }

    fn hold(&mut self, builder: &mut Builder, list: &'a Path) {
        let exists = self.within_bounds(builder, list);
        let [data, len] = [Type::PTR, self.around.module.types.word()].map(|ty| {
            let local = Place::local(builder.local(ty));
            if exists.is_some() {
                let zero = builder.int(ty, 0);
                builder.push(InstKind::Store(local.clone(), zero));
            }
            local
        });
        let held = Held { data, len, exists, ownership: Ownership::Unasked };
        self.at_list(builder, list, &held, |builder, place| {
            load_into(builder, &held.data, place.field(DATA));
            load_into(builder, &held.len, place.field(LEN));
        });
        self.held.insert(list, held);
    }

    /// A parent that doesn't exist has a length of zero, so only the indices after it matter.
    fn within_bounds(&mut self, builder: &mut Builder, list: &Path) -> Option<Value> {
        let module = self.around.module;
        let (types, parent) = (&module.types, list.parent());
        let (mut ty, mut all) = (module.root_type(&builder.body, root_of(list.base)), None);
        for (position, &part) in list.parts.iter().enumerate() {
            let outer = ty;
            ty = match part {
                Part::Field(at) | Part::Member(at) => types.fields(ty)[at as usize],
                Part::Elements(run) => types.pointee(run).expect("it is an address"),
                _ => types.element(ty).expect("it is indexed"),
            };
            let Part::Index(Some(index)) = part else { continue };
            let index = self.compute(builder, index);
            let bound = match (&types[outer], &parent, list.base) {
                (_, Some(parent), _) if position < parent.parts.len() => continue,
                (&TypeKind::Array(_, len), ..) => builder.int(types.word(), len.into()),
                (_, Some(parent), _) => {
                    builder.op(types.word(), Op::Load(self.held[parent].len.clone()))
                }
                (.., Base::Shared(run) | Base::Exclusive(run)) => self.around.lengths[&run],
                _ => unreachable!("the survey offers no list whose bounds are unknown"),
            };
            let is_word = builder.type_of(index) == types.word();
            let common = if is_word { types.word() } else { Type::U64 };
            let (index, bound) = (builder.convert(index, common), builder.convert(bound, common));
            let ok = builder.compare(Comparison::Lt, index, bound);
            all = Some(all.map_or(ok, |all| builder.binary(BinaryOp::And, all, ok)));
        }
        all
    }

    /// Writes code that is given the list's place, and runs only if there is one.
    fn at_list(
        &self,
        builder: &mut Builder,
        list: &Path,
        held: &Held,
        write: impl FnOnce(&mut Builder, Place),
    ) {
        let then = builder.block(|builder| {
            let mut place = Place { root: root_of(list.base), path: vec![] };
            for &part in &list.parts {
                place = match part {
                    Part::Field(at) | Part::Member(at) => place.field(at),
                    Part::Index(Some(at)) => place.at(*self.computed.get(&at).unwrap_or(&at)),
                    Part::Elements(run) => {
                        let data = builder.op(Type::PTR, Op::Load(place.field(DATA)));
                        Place::behind(builder.bit_cast(data, run))
                    }
                    Part::Index(None) | Part::Rest => unreachable!("a held list is steady"),
                };
            }
            write(builder, place);
        });
        match held.exists {
            Some(condition) => builder.push(InstKind::If { condition, then, otherwise: vec![] }),
            None => builder.append(then),
        }
    }

    fn reload_after(&self, builder: &mut Builder, unshared: &[&Path]) {
        for (list, held) in &self.held {
            if unshared.iter().any(|it| it.touches(list)) {
                self.at_list(builder, list, held, |builder, place| {
                    load_into(builder, &held.data, place.field(DATA));
                });
            }
        }
    }

    fn unshare_early(&mut self, builder: &mut Builder, repeat: &InstKind) {
        let mut early: Vec<(&Path, FuncId, Value)> = vec![];
        for unshare in &self.found.unshares {
            let list = &unshare.list;
            let is_alone = |list: &Path| matches!(self.held[list].ownership, Ownership::Alone);
            if let Some((copy, site)) = unshare.early
                && !is_alone(list)
                && list.parent().is_none_or(|parent| is_alone(&parent))
            {
                early.push((list, copy, self.compute(builder, site)));
                self.held[list].ownership = Ownership::Alone;
            }
        }
        for unshare in &self.found.unshares {
            let ownership = &mut self.held[&unshare.list].ownership;
            if let Ownership::Unasked = ownership {
                let flag = Place::local(builder.local(Type::BOOL));
                set(builder, &flag, false);
                *ownership = Ownership::AloneIf(flag);
            }
        }
        if early.is_empty() {
            return;
        }
        let label = builder.body.new_label();
        let body = builder.block(|builder| {
            leave_unless_entered(builder, repeat, label);
            for &(list, copy, site) in &early {
                let reference = self.around.module.functions[copy].signature.params[0].ty;
                self.at_list(builder, list, &self.held[list], |builder, place| {
                    let (cell, callee) = (place.field(CELL), Callee::Direct(copy));
                    let copy = builder.block(|builder| {
                        let args = vec![builder.op(reference, Op::Address(place)), site];
                        builder.push(InstKind::Call { result: None, callee, args });
                    });
                    builder.push(InstKind::Unshare { cell, copy });
                });
            }
            self.reload_after(builder, &early.iter().map(|it| it.0).collect::<Vec<_>>());
        });
        builder.push(InstKind::Scope { label, body });
    }

    fn rewrite(&self, builder: &mut Builder, repeat: &mut InstKind) {
        let mut unshares: FxHashMap<_, _> =
            self.found.unshares.iter().map(|it| (it.inst, &it.list)).collect();
        let mut rewrite = |inst: &mut Inst| {
            if let InstKind::Let(value, op) = &mut inst.kind
                && let Some((list, field)) = self.found.loads.get(value)
                && let Some(held) = self.held.get(list)
            {
                *op = Op::Load(if *field == DATA { &held.data } else { &held.len }.clone());
            }
            let Some(list) = unshares.remove(&std::ptr::from_ref(inst)) else { return };
            builder.site = inst.site;
            let label = builder.body.new_label();
            let body = builder.block(|builder| {
                let Ownership::AloneIf(flag) = &self.held[list].ownership else { return };
                let condition = builder.op(Type::BOOL, Op::Load(flag.clone()));
                let otherwise = builder.block(|builder| {
                    builder.push(inst.kind.clone());
                    self.reload_after(builder, &[list]);
                    set(builder, flag, true);
                });
                builder.push(InstKind::If { condition, then: vec![], otherwise });
            });
            inst.kind = InstKind::Scope { label, body };
        };
        repeat.each_block_mut(|block| walk_mut(block, &mut rewrite));
    }
}

fn root_of(base: Base) -> Root {
    match base {
        Base::Local(local) => Root::Local(local),
        Base::Constant(id) => Root::Global(id),
        Base::Exclusive(address) | Base::Shared(address) | Base::Pointer(address) => {
            Root::Deref(address)
        }
        Base::Anywhere => unreachable!("a held list is steady"),
    }
}

fn load_into(builder: &mut Builder, local: &Place, from: Place) {
    let Root::Local(id) = local.root else { unreachable!("it is a local") };
    let value = builder.op(builder.body.locals[id].ty, Op::Load(from));
    builder.push(InstKind::Store(local.clone(), value));
}

fn set(builder: &mut Builder, flag: &Place, truth: bool) {
    let value = builder.int(Type::BOOL, truth.into());
    builder.push(InstKind::Store(flag.clone(), value));
}

/// Exits by `label` if the loop will end, or trap, before its first pass has begun.
fn leave_unless_entered(builder: &mut Builder, repeat: &InstKind, label: Label) {
    let leave_if = |builder: &mut Builder, condition, truth: bool| {
        let leave = builder.block(|builder| builder.push(InstKind::Exit(label)));
        let (then, otherwise) = if truth { (leave, vec![]) } else { (vec![], leave) };
        builder.push(InstKind::If { condition, then, otherwise });
    };
    if let InstKind::For { start, end, inclusive, .. } = *repeat {
        let how = if inclusive { Comparison::Le } else { Comparison::Lt };
        let is_entered = builder.compare(how, start, end);
        return leave_if(builder, is_entered, false);
    }
    let mut copies = FxHashMap::default();
    for inst in head(repeat) {
        let mut kind = inst.kind.clone();
        kind.each_operand_mut(|value| *value = *copies.get(value).unwrap_or(value));
        match kind {
            InstKind::Let(value, op) => {
                copies.insert(value, builder.op(builder.type_of(value), op));
            }
            InstKind::Check { ok, .. } => leave_if(builder, ok, false),
            InstKind::If { condition, then, .. } => leave_if(builder, condition, !then.is_empty()),
            _ => unreachable!("a head has only these"),
        }
    }
}
