//! Types as text.

use super::{ModuleId, Program};
use crate::def::DefId;
use crate::effect;
use crate::ty::{Effects, FnTy, IntTy, Ty, TyKind};

struct Printer<'a> {
    program: &'a Program,
    name: &'a dyn Fn(DefId) -> String,
    /// For parameters and inference variables.
    unknown: &'a dyn Fn(Ty) -> String,
    /// Whether a refinement is its text, and not its path.
    for_people: bool,
}

impl Program {
    /// For people.
    pub fn type_name(&self, ty: Ty) -> String {
        let name = |def| self.name(def).to_owned();
        Printer { program: self, name: &name, unknown: &numbered, for_people: true }.ty(ty)
    }

    /// Unique, and stable between builds.
    pub fn type_path(&self, ty: Ty) -> String {
        let name = |def| self.path(def).to_owned();
        Printer { program: self, name: &name, unknown: &numbered, for_people: false }.ty(ty)
    }

    /// As code in `viewer` would write it.
    pub(crate) fn type_in(
        &self,
        viewer: ModuleId,
        ty: Ty,
        unknown: &dyn Fn(Ty) -> String,
    ) -> String {
        let name = |def| self.spelling(viewer, def).unwrap_or_else(|| self.path(def).to_owned());
        Printer { program: self, name: &name, unknown, for_people: true }.ty(ty)
    }

    /// How the entry module can name a top-level definition, if it can.
    pub fn spelling_in_entry(&self, def: DefId) -> Option<String> {
        self.spelling(self.entry_module, def)
    }

    /// How `viewer` can name a top-level definition, if it can.
    pub(crate) fn spelling(&self, viewer: ModuleId, def: DefId) -> Option<String> {
        let name = self.name(def);
        if self.lookup(viewer, name) == Some(super::Entity::Def(def)) {
            return Some(name.to_owned());
        }
        let alias = self.alias_of(viewer, self.def(def).module).filter(|_| self.is_pub(def))?;
        Some(format!("{alias}.{name}"))
    }
}

fn numbered(ty: Ty) -> String {
    match ty.kind() {
        TyKind::Param(index) => format!("T{index}"),
        _ => "_".into(),
    }
}

impl Printer<'_> {
    fn ty(&self, ty: Ty) -> String {
        match ty.kind() {
            TyKind::Int(IntTy::I64) => "Int".into(),
            TyKind::Int(int) => format!("{int:?}"),
            TyKind::Float(float) => format!("{float:?}"),
            TyKind::Bool => "Bool".into(),
            TyKind::Never => "Never".into(),
            TyKind::Tuple(items) if items.is_empty() => "Unit".into(),
            TyKind::Tuple(items) => format!("({})", self.list(items)),
            TyKind::Array(element, len) => format!("[{}; {}]", self.ty(*element), self.ty(*len)),
            TyKind::Slice { element, mutable: true } => format!("&mut [{}]", self.ty(*element)),
            TyKind::Slice { element, mutable: false } => format!("&[{}]", self.ty(*element)),
            TyKind::Named(def, args) => self.applied(*def, args),
            TyKind::Dyn(def, args) => format!("dyn {}", self.applied(*def, args)),
            TyKind::Ptr(pointee) => format!("Ptr[{}]", self.ty(*pointee)),
            TyKind::Seq(element) => format!("Seq[{}]", self.ty(*element)),
            TyKind::Refined(base, def, args) => match self.for_people {
                true => format!("{} where {}", self.ty(*base), self.program.refinement_text(*def)),
                false => format!("{} where {}", self.ty(*base), self.applied(*def, args)),
            },
            TyKind::Block(function) => self.function("fn", function),
            TyKind::Proc(function) => self.function("Proc", function),
            TyKind::ExternFn(function) => self.function("extern fn", function),
            TyKind::Const(value) => value.to_string(),
            TyKind::Param(_) | TyKind::Infer(_) | TyKind::Error => (self.unknown)(ty),
        }
    }

    fn list(&self, types: &[Ty]) -> String {
        types.iter().map(|&ty| self.ty(ty)).collect::<Vec<_>>().join(", ")
    }

    fn applied(&self, def: DefId, args: &[Ty]) -> String {
        let name = (self.name)(def);
        if args.is_empty() { name } else { format!("{name}[{}]", self.list(args)) }
    }

    fn function(&self, word: &str, function: &FnTy) -> String {
        let params: Vec<_> = (function.params.iter())
            .map(|it| format!("{}{}", if it.by_mut_ref { "&mut " } else { "" }, self.ty(it.ty)))
            .collect();
        let mut result = self.ty(function.result);
        if function.result.function().is_some() {
            result = format!("({result})");
        }
        format!("{word}({}) -> {result}{}", params.join(", "), self.effects(&function.effects))
    }

    fn effects(&self, effects: &Effects) -> String {
        let fails = effects.fails.iter().map(|&error| format!("fail[{}]", self.ty(error)));
        let all: Vec<_> = effect::names(effects.plain).map(str::to_owned).chain(fails).collect();
        match all.as_slice() {
            [] => String::new(),
            [only] => format!(" ! {only}"),
            _ => format!(" ! ({})", all.join(", ")),
        }
    }
}
