//! The header's types, and the names that the header has given out.

use super::names::{Scope, comment, type_identifier};
use crate::boundary::identifier;
use rustc_hash::{FxHashMap, FxHashSet};
use tine_check::Program;
use tine_check::ty::{FloatTy, IntTy, Ty, TyKind};
use tine_diagnostic::{Code, Diagnostic, Location};
use tine_lower::c_form::{Fields, Form};

pub struct Types<'a> {
    pub program: &'a Program,
    pub prefix: &'a str,
    /// The definitions so far.
    pub text: String,
    pub errors: Vec<Diagnostic>,
    /// What each of the file's names stands for.
    owners: FxHashMap<String, String>,
    /// With no prefix. A type that has one has its `typedef`, but a struct may still lack its members.
    names: FxHashMap<Ty, String>,
    defined: FxHashSet<Ty>,
}

fn integer(int: IntTy) -> String {
    match int {
        IntTy::Usize => "size_t".into(),
        IntTy::Isize => "ptrdiff_t".into(),
        _ => format!("{}int{}_t", if int.is_signed() { "" } else { "u" }, int.bits(0)),
    }
}

fn integer_literal(value: i128) -> String {
    match value {
        _ if value == i64::MIN.into() => "INT64_MIN".into(),
        _ if value > i64::MAX.into() => format!("{value}u"),
        _ => value.to_string(),
    }
}

/// Types that differ only in refinements are one type to C.
pub fn unrefined(ty: Ty) -> Ty {
    ty.unrefined().map_children(&mut unrefined)
}

impl<'a> Types<'a> {
    pub fn new(program: &'a Program, prefix: &'a str, taken: &[String]) -> Types<'a> {
        let owners = taken.iter().map(|name| (name.clone(), "the library itself".into())).collect();
        let (names, defined) = Default::default();
        Types { program, prefix, text: String::new(), errors: vec![], owners, names, defined }
    }

    pub fn form(&self, ty: Ty) -> Form {
        Form::of(self.program, ty).expect("what C can't express has been refused")
    }

    pub fn all_in(&self, ty: Ty) -> Vec<(Ty, Form)> {
        Form::all_in(self.program, ty).expect("what C can't express has been refused")
    }

    /// Gives it with the prefix.
    pub fn claim(&mut self, name: &str, owner: String, at: &Location) -> String {
        let name = format!("{}_{name}", self.prefix);
        if let Some(other) = self.owners.insert(name.clone(), owner.clone()) {
            let message = format!("{owner} and {other} would both be `{name}` in C");
            let error = Diagnostic::new(Code::CNameClash, message, at.clone());
            self.errors.push(error.hint("rename one of them"));
        }
        name
    }

    /// What follows the prefix in its name.
    pub fn short_name(&self, ty: Ty) -> String {
        let name = self.program.type_name(unrefined(ty));
        type_identifier(&name.replace("extern fn(", "Fn ").replace('(', "Tuple "))
    }

    /// Where the user defines it, or else `used_at`.
    pub fn locate(&self, ty: Ty, used_at: &Location) -> Location {
        match ty.unrefined().kind() {
            TyKind::Named(def, _) if !self.program.is_std(*def) => self.program.locate_name(*def),
            _ => used_at.clone(),
        }
    }

    /// Declares `declarator`, which may hold a `*`, to have this type.
    pub fn declare(&self, ty: Ty, declarator: &str, is_const: bool) -> String {
        let qualifier = if is_const { "const " } else { "" };
        let named = || format!("{}_{}", self.prefix, self.names[&unrefined(ty)]);
        let text = match self.form(ty) {
            Form::Array(element, len) if declarator.starts_with('*') => {
                self.declare(element, &format!("({declarator})[{len}]"), is_const)
            }
            Form::Array(element, len) => {
                self.declare(element, &format!("{declarator}[{len}]"), is_const)
            }
            Form::Pointer(to) if matches!(to.kind(), TyKind::Int(_) | TyKind::Float(_)) => {
                self.declare(to, &format!("*{qualifier}{declarator}"), false)
            }
            Form::Pointer(_) => format!("void *{qualifier}{declarator}"),
            Form::Handle => format!("{} *{qualifier}{declarator}", named()),
            Form::Unit => format!("void {declarator}"),
            Form::Bool => format!("{qualifier}bool {declarator}"),
            Form::Float(FloatTy::F32) => format!("{qualifier}float {declarator}"),
            Form::Float(FloatTy::F64) => format!("{qualifier}double {declarator}"),
            Form::Int(int) if matches!(ty.unrefined().kind(), TyKind::Int(_)) => {
                format!("{qualifier}{} {declarator}", integer(int))
            }
            _ => format!("{qualifier}{} {declarator}", named()),
        };
        text.trim_end().into()
    }

    /// Defines a type and all that is inside it.
    pub fn define_all(&mut self, ty: Ty, used_at: &Location) {
        self.all_in(ty).into_iter().for_each(|(part, _)| self.define(part, used_at));
    }

    /// Defines a type, after what it needs.
    fn define(&mut self, ty: Ty, used_at: &Location) {
        let (ty, form) = (unrefined(ty), self.form(ty));
        if self.defined.contains(&ty) {
            return;
        }
        // A type may hold a list of itself, which then comes first and points to an unfinished struct.
        let later = match form {
            Form::List(element)
                if matches!(
                    self.form(element),
                    Form::Record(_) | Form::Sum(..) | Form::List(_) | Form::Array(..)
                ) && self.all_in(element).iter().any(|part| unrefined(part.0) == ty) =>
            {
                Some(unrefined(element))
            }
            _ => None,
        };
        match later {
            Some(element) if matches!(self.form(element), Form::Array(..)) => {}
            Some(element) if !self.names.contains_key(&element) => {
                let name = self.name(element, used_at);
                self.text += &format!("typedef struct {name} {name};\n\n");
            }
            Some(_) => {}
            None => form.parts().into_iter().for_each(|part| self.define(part, used_at)),
        }
        self.defined.insert(ty);
        self.write(ty, &form, used_at);
    }

    fn name(&mut self, ty: Ty, used_at: &Location) -> String {
        let (short, shown) = (self.short_name(ty), self.program.type_name(ty));
        self.names.insert(ty, short.clone());
        self.claim(&short, format!("the type `{shown}`"), &self.locate(ty, used_at))
    }

    fn write(&mut self, ty: Ty, form: &Form, used_at: &Location) {
        let program = self.program;
        let def = match (ty.kind(), form) {
            (_, Form::Unit) => return,
            (TyKind::Named(def, _), _) => Some(*def),
            (_, Form::Record(_) | Form::Callback(_)) => None,
            _ => return,
        };
        let is_declared = self.names.contains_key(&ty);
        let name = match self.names.get(&ty) {
            Some(short) => format!("{}_{short}", self.prefix),
            None => self.name(ty, used_at),
        };
        let mut layout = String::new();
        if let Some(attributes) = def.map(|def| program.attributes(def)) {
            layout.extend(attributes.packed.then_some("__attribute__((packed)) "));
            layout.extend(
                attributes.align.map(|align| format!("__attribute__((aligned({align}))) ")),
            );
        }
        let structure = |members: String| match is_declared {
            true => format!("struct {layout}{name} {{\n{members}}};\n"),
            false => format!("typedef struct {layout}{name} {{\n{members}}} {name};\n"),
        };
        let list = |data: String| structure(format!("  void *owner;\n  {data};\n  size_t len;\n"));
        let mut docs = def.filter(|&def| !program.is_std(def)).map_or("", |def| program.docs(def));
        let definition = match form {
            Form::Int(int) | Form::Enum(int, _) => format!("typedef {} {name};\n", integer(*int)),
            Form::Record(fields) => structure(self.members(fields, "  ")),
            Form::Sum(tag, variants) => {
                structure(format!("  {} tag;\n{}", integer(*tag), self.union(variants)))
            }
            Form::Text => {
                docs = "`len` bytes of UTF-8, with no zero after them. `owner` is null in one that C makes.";
                list("const char *data".into())
            }
            Form::List(element) => {
                docs = "`owner` is null in one that C makes.";
                // C has no pointer to an array of an unfinished struct.
                let is_array = matches!(self.form(*element), Form::Array(..));
                match is_array && !self.defined.contains(&unrefined(*element)) {
                    true => list("const void *data".into()),
                    false => list(self.declare(*element, "*data", true)),
                }
            }
            Form::Handle => format!("typedef struct {name} {name};\n"),
            Form::Callback(function) => {
                let params: Vec<_> =
                    function.params.iter().map(|it| self.declare(it.ty, "", false)).collect();
                let params = if params.is_empty() { "void".into() } else { params.join(", ") };
                format!(
                    "typedef {};\n",
                    self.declare(function.result, &format!("(*{name})({params})"), false)
                )
            }
            _ => unreachable!("no other type has a name"),
        };
        self.text += &(comment(docs) + &definition);

        let (constant_type, constants) = match form {
            Form::Enum(_, variants) => (name, variants.clone()),
            Form::Sum(tag, variants) => {
                (integer(*tag), variants.iter().map(|(name, _)| name.clone()).zip(0..).collect())
            }
            _ => (name, vec![]),
        };
        let (short, shown, at) =
            (self.short_name(ty), program.type_name(ty), self.locate(ty, used_at));
        for (variant, value) in constants {
            let owner = format!("the variant `{shown}.{variant}`");
            let constant = self.claim(&format!("{short}_{}", identifier(&variant)), owner, &at);
            self.text +=
                &format!("#define {constant} (({constant_type}){})\n", integer_literal(value));
        }
        self.text.push('\n');
    }

    fn members(&self, fields: &Fields, indent: &str) -> String {
        let mut scope = Scope::new(self.prefix);
        let stored = fields.iter().filter(|(_, field)| !matches!(self.form(*field), Form::Unit));
        stored
            .map(|(name, field)| {
                format!("{indent}{};\n", self.declare(*field, &scope.name(name), false))
            })
            .collect()
    }

    fn union(&self, variants: &[(String, Fields)]) -> String {
        let mut scope = Scope::new(self.prefix);
        let mut text = String::new();
        for (name, fields) in variants {
            let members = self.members(fields, "      ");
            if !members.is_empty() {
                text += &format!("    struct {{\n{members}    }} {};\n", scope.name(name));
            }
        }
        if text.is_empty() { text } else { format!("  union {{\n{text}  }} as;\n") }
    }
}
