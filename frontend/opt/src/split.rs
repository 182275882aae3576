//! Splits a record local into a local for each field, so that its scalars can leave memory.

use crate::edit::replace;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tine_ir::{
    Body, Builder, InstKind, Local, LocalInfo, Module, Op, Place, Root, Step, Type, TypeKind,
    Types, walk,
};

const MAX_PARTS: usize = 24;

/// What a type splits into: the path to each part, and its type.
type Parts = Vec<(Vec<Step>, Type)>;

/// A union in which several members hold something.
pub(crate) fn is_overlay(types: &Types, ty: Type) -> bool {
    let TypeKind::Union(members) = &types[ty] else { return false };
    members.iter().filter(|&&member| types.size(member) > 0).count() > 1
}

/// A union splits only if one member alone holds anything, as an `Opt`'s does.
fn splits(types: &Types, ty: Type) -> bool {
    match &types[ty] {
        TypeKind::Record { packed, align, .. } => !packed && *align == 1,
        TypeKind::Union(_) => !is_overlay(types, ty),
        _ => false,
    }
}

/// `None` if there are too many.
fn parts(types: &Types, ty: Type) -> Option<Parts> {
    fn gather(types: &Types, ty: Type, path: &mut Vec<Step>, parts: &mut Parts) -> Option<()> {
        if !splits(types, ty) {
            parts.push((path.clone(), ty));
            return (parts.len() <= MAX_PARTS).then_some(());
        }
        for (index, &field) in types.fields(ty).iter().enumerate() {
            if types.size(field) > 0 {
                path.push(Step::Field(index as u32));
                gather(types, field, path, parts)?;
                path.pop();
            }
        }
        Some(())
    }
    let mut parts = vec![];
    gather(types, ty, &mut vec![], &mut parts).map(|()| parts)
}

#[derive(Clone, Copy, Default)]
struct Usage {
    must_stay_whole: bool,
    /// Instructions that name a place within one part.
    within_parts: usize,
    /// Instructions that would become one for each part.
    whole: usize,
}

pub(crate) fn split_locals(module: &Module, body: &mut Body) {
    let types = &module.types;
    let mut by_type = FxHashMap::<Type, Option<Parts>>::default();
    for local in body.locals.values().filter(|local| splits(types, local.ty)) {
        by_type.entry(local.ty).or_insert_with(|| parts(types, local.ty));
    }
    if by_type.is_empty() {
        return;
    }
    let mut usages = SecondaryMap::<Local, Usage>::new();
    walk(&body.block, &mut |inst| {
        inst.kind.each_place(|place| {
            let Root::Local(local) = place.root else { return };
            let Some(Some(parts)) = by_type.get(&body.locals[local].ty) else { return };
            if parts.iter().any(|(path, _)| place.path.starts_with(path)) {
                usages[local].within_parts += 1;
            } else if matches!(inst.kind, InstKind::Copy { .. } | InstKind::Zero(_)) {
                usages[local].whole += 1;
            } else {
                usages[local].must_stay_whole = true;
            }
        });
    });

    let mut splitter = Splitter { module, pieces: FxHashMap::default() };
    for local in body.locals.keys() {
        let (LocalInfo { ty, name }, usage) = (body.locals[local].clone(), usages[local]);
        let Some(Some(parts)) = by_type.get(&ty) else { continue };
        let is_worthwhile = parts.len() <= 4 || usage.whole * parts.len() <= 4 * usage.within_parts;
        if !usage.must_stay_whole && is_worthwhile && usage.whole + usage.within_parts > 0 {
            let pieces = parts.iter().enumerate().map(|(index, (path, ty))| {
                let name = name.as_ref().map(|name| format!("{name}.{index}"));
                (path.clone(), body.locals.push(LocalInfo { ty: *ty, name }))
            });
            splitter.pieces.insert(local, pieces.collect());
        }
    }
    let wanted = |kind: &InstKind| {
        let mut names_one = false;
        kind.each_place(|place| names_one |= splitter.pieces_of(place).is_some());
        names_one
    };
    replace(body, wanted, |builder, kind| splitter.write(builder, kind));
}

struct Splitter<'a> {
    module: &'a Module,
    pieces: FxHashMap<Local, Vec<(Vec<Step>, Local)>>,
}

impl Splitter<'_> {
    fn pieces_of(&self, place: &Place) -> Option<&Vec<(Vec<Step>, Local)>> {
        let Root::Local(local) = place.root else { return None };
        self.pieces.get(&local)
    }

    fn write(&self, builder: &mut Builder, mut kind: InstKind) {
        let types = &self.module.types;
        let (InstKind::Copy { to, .. } | InstKind::Zero(to)) = &kind else {
            kind.each_place_mut(|place| self.rename(place));
            return builder.push(kind);
        };
        let ty = self.module.place_type(&builder.body, to);
        if types.size(ty) == 0 {
            return;
        }
        // A place with too many parts lies inside one piece, an array perhaps.
        for (path, ty) in parts(types, ty).unwrap_or_else(|| vec![(vec![], ty)]) {
            let mut part = kind.clone();
            part.each_place_mut(|place| {
                place.path.extend(&path);
                self.rename(place);
            });
            let (to, op) = match part {
                InstKind::Copy { to, from } if types.is_scalar(ty) => (to, Op::Load(from)),
                InstKind::Zero(to) if types.is_scalar(ty) => (to, Op::Const(0)),
                aggregate => {
                    builder.push(aggregate);
                    continue;
                }
            };
            let value = builder.op(ty, op);
            builder.push(InstKind::Store(to, value));
        }
    }

    fn rename(&self, place: &mut Place) {
        let Some(pieces) = self.pieces_of(place) else { return };
        if let Some((path, piece)) = pieces.iter().find(|(path, _)| place.path.starts_with(path)) {
            place.root = Root::Local(*piece);
            place.path.drain(..path.len());
        }
    }
}
