//! The traits of `std.gpu` that a type has by its shape.

use super::{Bound, Context, Selection, VarKind};
use crate::def::{DefId, Field, Shape};
use crate::program::Program;
use crate::ty::{Ty, TyKind};

/// Deeper than this, a type contains itself.
const MAX_DEPTH: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DeviceData {
    /// It has no heap and no pointer in it.
    Plain,
    /// Also, bytes that are all zero are one of its values.
    Zeroable,
}

impl DeviceData {
    pub fn of(program: &Program, of_trait: DefId) -> Option<DeviceData> {
        match program.path(of_trait) {
            "std.gpu.Plain" => Some(DeviceData::Plain),
            "std.gpu.Zeroable" => Some(DeviceData::Zeroable),
            _ => None,
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            DeviceData::Plain => "a device holds only values that use no heap and no pointer",
            DeviceData::Zeroable => {
                "zero bytes must make a value of it, with no heap, pointer or refinement; \
                 `DevBuf.filled` starts from any value"
            }
        }
    }
}

impl Context<'_> {
    pub(super) fn select_device_data(&self, ty: Ty, wanted: DeviceData, depth: u32) -> Selection {
        let ty = self.shallow(ty);
        let verdict = |holds| if holds { Selection::Holds } else { Selection::Fails };
        let parts = match ty.kind() {
            _ if depth > MAX_DEPTH => None,
            TyKind::Refined(base, ..) => {
                (wanted == DeviceData::Plain).then(|| vec![(*base, wanted)])
            }
            _ if self.number_kind(ty) != VarKind::Any => return Selection::Holds,
            TyKind::Bool | TyKind::Error => return Selection::Holds,
            TyKind::Infer(_) => return Selection::Unknown,
            TyKind::Param(_) => {
                let gives = |it: &Bound| DeviceData::of(self.program, it.of_trait) == Some(wanted);
                return verdict(self.assumed.iter().any(|it| it.ty == ty && gives(it)));
            }
            TyKind::Tuple(items) => Some(items.iter().map(|&item| (item, wanted)).collect()),
            TyKind::Array(element, _) => Some(vec![(*element, wanted)]),
            TyKind::Named(def, args) => self.parts_of(*def, args, wanted),
            _ => None,
        };
        let Some(parts) = parts else { return Selection::Fails };
        let mut selection = Selection::Holds;
        for (part, wanted) in parts {
            match self.select_device_data(part, wanted, depth + 1) {
                Selection::Fails => return Selection::Fails,
                Selection::Unknown => selection = Selection::Unknown,
                _ => {}
            }
        }
        selection
    }

    /// What each field must be. `None` if the type can't be what is wanted, whatever they are.
    fn parts_of(
        &self,
        def: DefId,
        args: &[Ty],
        wanted: DeviceData,
    ) -> Option<Vec<(Ty, DeviceData)>> {
        let type_def = self.program.type_def(def);
        let is_zeroed = wanted == DeviceData::Zeroable;
        // An opaque type's module may rely on how its values were made.
        if type_def.drop.is_some() || is_zeroed && self.program.is_opaque(def) {
            return None;
        }
        let all = |fields: &[Field], wanted| -> Vec<_> {
            fields.iter().map(|field| (field.ty.substitute(args), wanted)).collect()
        };
        match &type_def.shape {
            Shape::Record(fields) => Some(all(fields, wanted)),
            Shape::Bits(_, fields) => Some(fields.iter().map(|field| (field.ty, wanted)).collect()),
            Shape::Sum(variants) | Shape::Enum(_, variants) => {
                let need = |value| if value == 0 { wanted } else { DeviceData::Plain };
                (!is_zeroed || variants.iter().any(|variant| variant.value == 0)).then(|| {
                    variants.iter().flat_map(|it| all(&it.fields, need(it.value))).collect()
                })
            }
        }
    }
}
