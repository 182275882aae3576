//! The shapes of records, sums, enums and `bits` types.

use super::{Head, Position, TypeName};
use crate::def::{BitField, DefId, Field, Shape, TypeDef, Variant};
use crate::infer::Context;
use crate::program::Program;
use crate::ty::{IntTy, Ty, TyKind};
use rustc_hash::FxHashMap;
use tine_diagnostic::Code;
use tine_syntax::ast;

impl Program {
    pub fn type_def(&self, def: DefId) -> &TypeDef {
        self.def(def).type_def.get_or_compute(|| {
            let Some(decl) = self.type_syntax(def) else {
                return TypeDef { shape: Shape::Record(vec![]), drop: None };
            };
            Context::declare(self, def, |context| TypeDef {
                shape: context.shape(&decl.shape),
                drop: decl.drop.as_ref().and_then(|names| context.drop_function(names)),
            })
        })
    }
}

impl Shape {
    pub fn variants(&self) -> &[Variant] {
        match self {
            Shape::Sum(variants) | Shape::Enum(_, variants) => variants,
            Shape::Record(_) | Shape::Bits(..) => &[],
        }
    }

    /// The name and type of each field of one variant; `variant` is 0 where there are none.
    pub fn fields(&self, variant: u32) -> Vec<(&str, Ty)> {
        let fields = match self {
            Shape::Bits(_, fields) => return fields.iter().map(|it| (&*it.name, it.ty)).collect(),
            Shape::Record(fields) => fields,
            Shape::Sum(variants) | Shape::Enum(_, variants) => &variants[variant as usize].fields,
        };
        fields.iter().map(|field| (&*field.name, field.ty)).collect()
    }
}

impl Context<'_> {
    fn shape(&mut self, syntax: &ast::Shape) -> Shape {
        match syntax {
            ast::Shape::Alias(_) => Shape::Record(vec![]),
            ast::Shape::Record(fields) => Shape::Record(self.fields(fields)),
            ast::Shape::Bits { repr, fields } => self.bits(repr, fields),
            ast::Shape::Sum { repr, variants } => {
                self.no_duplicates(variants.iter().map(|variant| &variant.name), "variant");
                match repr {
                    Some(repr) => self.enumeration(repr, variants),
                    None => Shape::Sum(
                        (0..).zip(variants).map(|(at, it)| self.variant(at, it)).collect(),
                    ),
                }
            }
        }
    }

    pub fn no_duplicates<'a>(&mut self, names: impl Iterator<Item = &'a ast::Name>, what: &str) {
        let mut seen = FxHashMap::default();
        for name in names.filter(|name| name.text != "_") {
            if let Some(first) = seen.insert(&name.text, name.span) {
                let message = format!("the {what} `{}` is given twice", name.text);
                let error = self.diagnostic(Code::Duplicate, name.span, message);
                let error = error.note("the first is here", Some(self.locate(first)));
                self.diagnostics.push(error.hint("rename or remove one of them"));
            }
        }
    }

    fn fields(&mut self, fields: &[ast::FieldDecl]) -> Vec<Field> {
        self.no_duplicates(fields.iter().map(|field| &field.name), "field");
        let lower = |field: &ast::FieldDecl| Field {
            name: field.name.text.clone(),
            ty: self.lower_type(&field.ty, Position::Stored),
        };
        fields.iter().map(lower).collect()
    }

    fn variant(&mut self, position: i128, syntax: &ast::Variant) -> Variant {
        if let Some(value) = &syntax.value {
            let hint = format!(
                "give the type an integer: `type {}: U8 = ...`",
                self.program.name(self.def)
            );
            self.error(
                Code::BadRepresentation,
                value.span,
                "only an enum's variants have values",
                hint,
            );
        }
        let fields = match &syntax.payload {
            ast::Payload::None => vec![],
            ast::Payload::Record(fields) => self.fields(fields),
            ast::Payload::Tuple(types) => (types.iter().enumerate())
                .map(|(at, ty)| Field {
                    name: at.to_string(),
                    ty: self.lower_type(ty, Position::Stored),
                })
                .collect(),
        };
        Variant { name: syntax.name.text.clone(), fields, value: position }
    }

    fn representation(&mut self, syntax: &ast::Type) -> IntTy {
        if let Some(generic) = self.program.generics_syntax(self.def).first() {
            let message = "an enum or a `bits` type can't be generic";
            self.error(
                Code::BadRepresentation,
                generic.name.span,
                message,
                "remove the parameters",
            );
        }
        match self.lower_type(syntax, Position::Stored).kind() {
            TyKind::Int(int) => return *int,
            TyKind::Error => {}
            _ => {
                let hint = "use one of `U8`, `U16`, `U32`, `U64` and their signed kin";
                self.error(
                    Code::BadRepresentation,
                    syntax.span,
                    "this must be an integer type",
                    hint,
                );
            }
        }
        IntTy::I64
    }

    fn enumeration(&mut self, repr: &ast::Type, syntax: &[ast::Variant]) -> Shape {
        let int = self.representation(repr);
        let range = int.range(self.program.target().pointer_bits);
        let mut variants: Vec<Variant> = vec![];
        let mut taken = FxHashMap::default();
        for variant in syntax {
            let name = &variant.name;
            if variant.payload != ast::Payload::None {
                let hint = "remove the fields, or the integer type after the type's name";
                self.error(
                    Code::BadRepresentation,
                    name.span,
                    "an enum's variant can't have fields",
                    hint,
                );
            }
            let next = variants.last().map_or(0, |before| before.value + 1);
            let given = variant.value.as_ref().map_or(Some(next), |value| self.integer(value));
            let value = given.unwrap_or(next);
            if !range.contains(&value) {
                let message = format!("`{}` is {value}, which doesn't fit in `{int:?}`", name.text);
                self.error(
                    Code::BadRepresentation,
                    name.span,
                    message,
                    "give the enum a wider integer",
                );
            } else if let Some(other) = given.and_then(|value| taken.insert(value, &name.text)) {
                let message = format!("`{}` and `{other}` are both {value}", name.text);
                self.error(Code::BadRepresentation, name.span, message, "give each its own value");
            }
            variants.push(Variant { name: name.text.clone(), fields: vec![], value });
        }
        Shape::Enum(int, variants)
    }

    fn bits(&mut self, repr: &ast::Type, syntax: &[ast::BitField]) -> Shape {
        let int = self.representation(repr);
        let total = i128::from(int.bits(self.program.target().pointer_bits));
        self.no_duplicates(syntax.iter().map(|field| &field.name), "field");
        let mut fields: Vec<BitField> = vec![];
        for field in syntax {
            let ty = self.lower_type(&field.ty, Position::Stored);
            let low = self.integer(&field.low);
            let high = match &field.high {
                Some(high) => self.integer(high).map(|high| high + i128::from(field.inclusive)),
                None => low.map(|low| low + 1),
            };
            let (mut start, mut width) = (0, 0);
            if let Some((low, high)) = low.zip(high) {
                let problem = if low < 0 || high > total || low >= high {
                    Some(format!("must take at least one of the bits `0..{total}`, and no other"))
                } else {
                    (start, width) = (low as u32, (high - low) as u32);
                    let overlaps =
                        |it: &&BitField| it.low < start + width && start < it.low + it.width;
                    let other = fields.iter().find(overlaps);
                    other
                        .map(|it| format!("overlaps `{}`", it.name))
                        .or_else(|| self.misfit(ty, width))
                };
                if let Some(problem) = problem {
                    let message = format!("`{}` {problem}", field.name.text);
                    let hint =
                        "`@ 4..7` is bits 4, 5 and 6; a field is a `Bool`, an integer or an enum";
                    self.error(Code::BadRepresentation, field.name.span, message, hint);
                }
            }
            let (name, write_one_to_clear) = (field.name.text.clone(), field.write_one_to_clear);
            fields.push(BitField { name, ty, low: start, width, write_one_to_clear });
        }
        Shape::Bits(int, fields)
    }

    /// Why a bit field of this width can't have this type.
    fn misfit(&self, ty: Ty, width: u32) -> Option<String> {
        let program = self.program;
        let is_enum = |def| {
            let shape = program.type_syntax(def).map(|decl| &decl.shape);
            matches!(shape, Some(ast::Shape::Sum { repr: Some(_), .. }))
        };
        let room = match ty.kind() {
            TyKind::Error => return None,
            TyKind::Bool => 1,
            TyKind::Int(int) => int.bits(program.target().pointer_bits),
            TyKind::Named(def, _) if is_enum(*def) => {
                let Shape::Enum(int, variants) = &program.type_def(*def).shape else { return None };
                if let Some(it) = variants.iter().find(|it| !(0..1 << width).contains(&it.value)) {
                    return Some(format!("is too narrow for `{}`", it.name));
                }
                int.bits(program.target().pointer_bits)
            }
            _ => return Some(format!("can't be a `{}`", self.show(ty))),
        };
        (width > room).then(|| format!("is wider than a `{}`", self.show(ty)))
    }

    /// A function of the module, or a method of the type.
    fn drop_function(&mut self, names: &[ast::Name]) -> Option<DefId> {
        let program = self.program;
        let (last, before) = names.split_last()?;
        let impls = program.impls_with_member(Head::Named(self.def), &last.text);
        let method = impls.iter().find_map(|&it| program.member(it, &last.text));
        if method.is_some() && before.iter().all(|name| name.text == program.name(self.def)) {
            return method;
        }
        match self.resolve_names(names, "function") {
            TypeName::Def(def) if program.is_function(def) => Some(def),
            other => {
                self.wrong_kind(last, other, "a function");
                None
            }
        }
    }
}
