//! How a type's values are stored.

use crate::lowerer::Lowerer;
use crate::sum::{Sum, Tagging};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use tine_check::def::{DefId, Shape};
use tine_check::ty::{FloatTy, IntTy, Ty, TyKind};
use tine_diagnostic::Code;
use tine_ir::{Type, TypeKind};

const DEPTH_LIMIT: u32 = 64;
/// The most parts that one type may have when written out in full.
const PARTS_LIMIT: u32 = 4096;
const BYTES_LIMIT: u64 = 1 << 30;

/// The fields of `List`, of a counted cell, and of the other records that lowering makes.
pub mod slot {
    /// Of a `List`, a handle, a `Proc`, a `dyn` and a sum that is only a pointer.
    pub const CELL: u32 = 0;
    pub const LIST_DATA: u32 = tine_ir::list::DATA;
    pub const LIST_LEN: u32 = tine_ir::list::LEN;
    /// A `Proc`'s function, or a `dyn`'s table.
    pub const CODE: u32 = 1;
    pub const TAG: u32 = 0;
    pub const VARIANTS: u32 = 1;
    pub const COUNT: u32 = 0;
    pub const DESTROY: u32 = 1;
    pub const PAYLOAD: u32 = 2;
    pub const CLOSED: u32 = 3;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// `Unit` and `Never`.
    Nothing,
    /// Never counted.
    Scalar,
    Aggregate,
    Slice,
    /// A block or a `Seq`.
    Code,
}

#[derive(Clone, Copy, Debug)]
pub struct Repr {
    pub ir: Type,
    pub class: Class,
    /// Whether copies must be retained and released.
    pub counted: bool,
}

/// What releasing a value may lead to, through cells too.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    /// A chain of cells as long as memory allows.
    pub unbounded: bool,
    /// A `drop` function, which a move would run at the wrong time.
    pub handle: bool,
}

#[derive(Default)]
pub struct Reprs {
    concrete: FxHashMap<(Ty, Vec<Ty>), Ty>,
    extents: FxHashMap<Ty, (u32, u32)>,
    reprs: FxHashMap<Ty, Repr>,
    pub sums: FxHashMap<Ty, Rc<Sum>>,
    reaches: FxHashMap<Ty, Reach>,
}

fn without_generics(ty: Ty, args: &[Ty]) -> Ty {
    match ty.kind() {
        TyKind::Param(index) => args[*index as usize],
        TyKind::Refined(base, ..) => without_generics(*base, args),
        _ => ty.map_children(&mut |child| without_generics(child, args)),
    }
}

impl Lowerer<'_> {
    /// `ty` with `args` put in and refinements taken out: the only kind that lowering looks into.
    pub fn concrete(&mut self, ty: Ty, args: &[Ty]) -> Ty {
        match ty.kind() {
            TyKind::Int(_) | TyKind::Float(_) | TyKind::Bool | TyKind::Never => return ty,
            TyKind::Tuple(items) if items.is_empty() => return ty,
            TyKind::Param(index) => return args[*index as usize],
            _ => {}
        }
        let key = (ty, args.to_vec());
        if let Some(&known) = self.reprs.concrete.get(&key) {
            return known;
        }
        let concrete = without_generics(ty, args);
        let (depth, parts) = self.extent(concrete);
        if (depth > DEPTH_LIMIT || parts > PARTS_LIMIT) && !self.gave_up {
            self.gave_up = true;
            self.error(
                Code::InstantiationTooDeep,
                format!(
                    "a type here nests deeper than {DEPTH_LIMIT} or has over {PARTS_LIMIT} parts"
                ),
                "a generic definition that uses itself at an ever larger type has no end: use the \
                 same type each time, or `dyn`",
            );
        }
        self.reprs.concrete.insert(key, concrete);
        concrete
    }

    fn extent(&mut self, ty: Ty) -> (u32, u32) {
        if let Some(&extent) = self.reprs.extents.get(&ty) {
            return extent;
        }
        let (mut depth, mut parts) = (0, 1u32);
        ty.map_children(&mut |child| {
            let inner = self.extent(child);
            depth = depth.max(inner.0 + 1);
            parts = parts.saturating_add(inner.1);
            child
        });
        self.reprs.extents.insert(ty, (depth, parts));
        (depth, parts)
    }

    pub fn int_type(&self, int: IntTy) -> Type {
        Type::int(int.bits(self.options.pointer_bytes as u32 * 8) as u8, int.is_signed())
    }

    pub fn list_element(&self, ty: Ty) -> Option<Ty> {
        match ty.kind() {
            TyKind::Named(def, args) if *def == self.program.lang().list => Some(args[0]),
            _ => None,
        }
    }

    /// Of an array, a slice or a `List`.
    pub fn element(&self, ty: Ty) -> Ty {
        match ty.kind() {
            TyKind::Array(element, _) | TyKind::Slice { element, .. } => *element,
            _ => self.list_element(ty).expect("only arrays, slices and lists have elements"),
        }
    }

    pub fn drop_function(&self, ty: Ty) -> Option<DefId> {
        match ty.kind() {
            TyKind::Named(def, _) => self.program.type_def(*def).drop,
            _ => None,
        }
    }

    pub fn is_packed(&self, ty: Ty) -> bool {
        matches!(ty.kind(), TyKind::Named(def, _) if self.program.attributes(*def).packed)
    }

    /// Of a tuple or a record; none for other types.
    pub fn fields(&mut self, ty: Ty) -> Vec<Ty> {
        match ty.kind() {
            TyKind::Tuple(items) => items.clone(),
            // Past a limit, types may grow without end.
            TyKind::Named(def, args) if !self.gave_up => match &self.program.type_def(*def).shape {
                Shape::Record(fields) => {
                    fields.iter().map(|it| self.concrete(it.ty, args)).collect()
                }
                _ => vec![],
            },
            _ => vec![],
        }
    }

    pub fn reach(&mut self, ty: Ty) -> Reach {
        if let Some(&reach) = self.reprs.reaches.get(&ty) {
            return reach;
        }
        let mut reach = Reach::default();
        self.explore(ty, &mut FxHashMap::default(), &mut reach);
        self.reprs.reaches.insert(ty, reach);
        reach
    }

    /// `finished` is false for the types on the way here, so meeting one again is a cycle.
    fn explore(&mut self, ty: Ty, finished: &mut FxHashMap<Ty, bool>, reach: &mut Reach) {
        if let Some(&finished) = finished.get(&ty) {
            reach.unbounded |= !finished;
            return;
        }
        finished.insert(ty, false);
        reach.handle |= self.drop_function(ty).is_some();
        let inner = match ty.kind() {
            TyKind::Proc(_) | TyKind::Dyn(..) => {
                *reach = Reach { unbounded: true, handle: true };
                vec![]
            }
            TyKind::Array(element, _) => vec![*element],
            _ => match self.list_element(ty) {
                Some(element) => vec![element],
                None => [self.fields(ty), self.payloads(ty)].concat(),
            },
        };
        inner.into_iter().for_each(|inner| self.explore(inner, finished, reach));
        finished.insert(ty, true);
    }

    /// Whether it changes behind a read-only parameter, as the types of statics do.
    pub fn changes_in_place(&mut self, ty: Ty) -> bool {
        match ty.kind() {
            TyKind::Named(def, _) => self.program.module_of(*def).starts_with("std.sync"),
            TyKind::Array(element, _) | TyKind::Slice { element, .. } => {
                self.changes_in_place(*element)
            }
            _ => false,
        }
    }

    pub fn repr(&mut self, ty: Ty) -> Repr {
        let scalar = |ir| Repr { ir, class: Class::Scalar, counted: false };
        match ty.kind() {
            TyKind::Int(int) => scalar(self.int_type(*int)),
            TyKind::Float(FloatTy::F32) => scalar(Type::F32),
            TyKind::Float(FloatTy::F64) => scalar(Type::F64),
            TyKind::Bool => scalar(Type::BOOL),
            TyKind::Ptr(_) | TyKind::ExternFn(_) => scalar(Type::PTR),
            _ => {
                if let Some(&repr) = self.reprs.reprs.get(&ty) {
                    return repr;
                }
                let repr = self.compound_repr(ty);
                self.check_size(ty, repr.ir);
                self.reprs.reprs.insert(ty, repr);
                repr
            }
        }
    }

    fn check_size(&mut self, ty: Ty, ir: Type) {
        let too_long =
            matches!(self.module.types[ir], TypeKind::Array(_, len) if len > BYTES_LIMIT);
        if (too_long || self.module.types.size(ir) > BYTES_LIMIT) && !self.gave_up {
            self.gave_up = true;
            let name = self.program.type_name(ty);
            let message = format!("`{name}` has over {BYTES_LIMIT} bytes or elements");
            self.error(Code::TooLarge, message, "keep that much data in a `List`");
        }
    }

    fn compound_repr(&mut self, ty: Ty) -> Repr {
        let record = |this: &mut Self, name: &str, fields, class, counted| Repr {
            ir: this.module.types.record(name, fields),
            class,
            counted,
        };
        let two_pointers = vec![Type::PTR; 2];
        match ty.kind() {
            TyKind::Tuple(items) if !items.is_empty() => {
                self.record_repr(ty, "tuple".into(), false, 1)
            }
            TyKind::Tuple(_) | TyKind::Never => record(self, "Unit", vec![], Class::Nothing, false),
            TyKind::Array(element, len) => {
                let element = self.repr(*element);
                let ir = self.module.types.intern(TypeKind::Array(element.ir, array_len(*len)));
                Repr { ir, class: Class::Aggregate, counted: element.counted }
            }
            TyKind::Slice { element, .. } => {
                let fields = vec![self.run_of(*element), self.module.types.word()];
                record(self, "slice", fields, Class::Slice, false)
            }
            TyKind::Block(_) | TyKind::Seq(_) => {
                record(self, "block", two_pointers, Class::Code, false)
            }
            TyKind::Proc(_) => record(self, "Proc", two_pointers, Class::Aggregate, true),
            TyKind::Dyn(..) => record(self, "dyn", two_pointers, Class::Aggregate, true),
            TyKind::Named(def, _) => self.named_repr(ty, *def),
            other => unreachable!("`{other:?}` has no values"),
        }
    }

    fn named_repr(&mut self, ty: Ty, def: DefId) -> Repr {
        let program = self.program;
        let is_list = def == program.lang().list;
        let name = if is_list { tine_ir::list::NAME } else { program.name(def) }.to_owned();
        let scalar = |ir| Repr { ir, class: Class::Scalar, counted: false };
        let aggregate = |ir, counted| Repr { ir, class: Class::Aggregate, counted };
        if let Shape::Bits(int, _) = program.type_def(def).shape {
            return scalar(self.int_type(int));
        }
        if self.drop_function(ty).is_some() {
            return aggregate(self.module.types.record(&name, vec![Type::PTR]), true);
        }
        let Some(sum) = self.sum(ty) else {
            let attributes = program.attributes(def);
            let repr = self.record_repr(ty, name, attributes.packed, attributes.align.unwrap_or(1));
            if attributes.packed && repr.counted {
                let message =
                    format!("the packed record `{}` holds heap values", program.name(def));
                let hint = "keep only plain data in it, or leave out `@packed`";
                self.error(Code::BadRepresentation, message, hint);
            }
            return Repr { counted: repr.counted || is_list, ..repr };
        };
        match sum.tagging {
            Tagging::Bare(tag) => scalar(tag),
            Tagging::Nullable(_) => {
                aggregate(self.module.types.record(&name, vec![Type::PTR]), true)
            }
            Tagging::Callback(index) => {
                let payload = self.repr(sum.variants[index as usize].payload).ir;
                aggregate(self.module.types.record(&name, vec![payload]), false)
            }
            Tagging::Tagged(_) | Tagging::Niche(_) => {
                let members: Vec<Repr> =
                    (sum.variants.iter())
                        .map(|it| {
                            if it.boxed {
                                aggregate(Type::PTR, true)
                            } else {
                                self.repr(it.payload)
                            }
                        })
                        .collect();
                let types = &mut self.module.types;
                let union = types.intern(TypeKind::Union(members.iter().map(|it| it.ir).collect()));
                let fields = match sum.tagging {
                    Tagging::Tagged(tag) => vec![tag, union],
                    _ => vec![union],
                };
                aggregate(types.record(&name, fields), members.iter().any(|it| it.counted))
            }
        }
    }

    fn record_repr(&mut self, ty: Ty, name: String, packed: bool, align: u64) -> Repr {
        let reprs: Vec<Repr> = self.fields(ty).into_iter().map(|field| self.repr(field)).collect();
        let fields = reprs.iter().map(|repr| repr.ir).collect();
        Repr {
            ir: self.module.types.intern(TypeKind::Record { name, fields, packed, align }),
            class: Class::Aggregate,
            counted: reprs.iter().any(|repr| repr.counted),
        }
    }

    pub fn run_of(&mut self, element: Ty) -> Type {
        let element = self.repr(element).ir;
        self.module.types.run_reference(element)
    }

    pub fn reference_to(&mut self, ty: Ty) -> Type {
        let pointee = self.repr(ty).ir;
        self.module.types.reference(pointee)
    }

    /// The counted cell that holds a boxed variant, a `Proc`'s captures, a `dyn`'s value, or,
    /// given a handle's type, its fields.
    pub fn cell_type(&mut self, content: Content) -> Type {
        let payload = self.payload(content);
        let destroy = match content {
            Content::Node { .. } => self.repr(Ty::unit()).ir,
            _ => Type::PTR,
        };
        let mut fields = vec![self.module.types.word(), destroy, self.repr(payload).ir];
        if let Content::Handle(_) = content {
            fields.push(Type::BOOL);
        }
        self.module.types.record("cell", fields)
    }

    pub fn payload(&mut self, content: Content) -> Ty {
        match content {
            Content::Value(ty) | Content::Node { payload: ty, .. } => ty,
            Content::Handle(ty) => Ty::new(TyKind::Tuple(self.fields(ty))),
        }
    }

    /// The bytes before a list's elements, and its cell's alignment. A list that may be a link of
    /// a long chain has two more words, by which it waits to be destroyed.
    pub fn list_header(&mut self, element: Ty) -> (u64, u64) {
        let word = self.options.pointer_bytes;
        let words = if self.reach(element).unbounded { 4 } else { 2 };
        let ir = self.repr(element).ir;
        let align = self.module.types.align(ir).max(word);
        ((words * word).next_multiple_of(align), align)
    }

    pub fn is_listed_as_bytes(&mut self, element: Ty) -> bool {
        !self.repr(element).counted && self.list_header(element) == self.list_header(Ty::byte())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Value(Ty),
    /// A variant of a sum whose chains pass through no other kind of cell. One loop destroys
    /// them, so they needn't say what destroys them.
    Node {
        sum: Ty,
        payload: Ty,
    },
    Handle(Ty),
}

pub fn array_len(len: Ty) -> u64 {
    match len.kind() {
        TyKind::Const(len) => *len as u64,
        other => unreachable!("`{other:?}` is no length"),
    }
}
