//! The header: a library's types, and its functions' prototypes.

use super::interface::Function;
use super::names::{Scope, comment, type_identifier};
use crate::boundary::{Data, Fields, Form, identifier};
use rustc_hash::FxHashMap;
use tine_check::Program;
use tine_check::ty::{FloatTy, IntTy, Ty, TyKind};
use tine_diagnostic::{Code, Diagnostic, Location};

pub struct Header {
    pub text: String,
    /// One for each function.
    pub prototypes: Vec<Prototype>,
}

pub struct Prototype {
    pub name: String,
    /// With no `;`.
    pub text: String,
    /// The symbol of the entry point that it calls.
    pub entry: String,
    /// The type and the expression of each of the entry point's arguments.
    pub arguments: Vec<(String, String)>,
}

pub fn write(
    program: &Program,
    prefix: &str,
    functions: &[Function],
) -> Result<Header, Vec<Diagnostic>> {
    let upper = prefix.to_ascii_uppercase();
    let mut writer = Writer {
        program,
        prefix,
        owners: FxHashMap::default(),
        types: FxHashMap::default(),
        text: String::new(),
        errors: vec![],
    };
    for name in ["status", "last_error"] {
        writer.owners.insert(format!("{prefix}_{name}"), "the library itself".into());
    }
    for name in ["OK", "ERROR", "TRAP", "H"] {
        writer.owners.insert(format!("{upper}_{name}"), "the library itself".into());
    }
    for function in functions {
        let at = program.locate_name(function.def);
        function.all_data().for_each(|data| data.walk(&mut |part| writer.define(part, &at)));
    }
    let prototypes = functions.iter().map(|function| writer.prototype(function)).collect();
    if !writer.errors.is_empty() {
        return Err(writer.errors);
    }
    let text = format!(
        r#"/* Written by `tine export-c`. */
#ifndef {upper}_H
#define {upper}_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

typedef enum {prefix}_status {{
  /** The function returned, and its result is in `out`. */
  {upper}_OK = 0,
  /** The function failed, and the reason is in `err` unless that is null. */
  {upper}_ERROR = 1,
  /** A check failed. What the function was changing may be half changed. */
  {upper}_TRAP = 2
}} {prefix}_status;

/** Why this thread's last unsuccessful call was so; empty if there was none. Never freed. */
const char *{prefix}_last_error(void);

{}#ifdef __cplusplus
}}
#endif

#endif
"#,
        writer.text
    );
    Ok(Header { text, prototypes })
}

struct Writer<'a> {
    program: &'a Program,
    prefix: &'a str,
    /// What each of the file's names stands for.
    owners: FxHashMap<String, String>,
    /// By their paths.
    types: FxHashMap<String, String>,
    text: String,
    errors: Vec<Diagnostic>,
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
fn unrefined(ty: Ty) -> Ty {
    match ty.kind() {
        TyKind::Refined(base, ..) => unrefined(*base),
        _ => ty.map_children(&mut unrefined),
    }
}

impl Writer<'_> {
    fn claim(&mut self, name: &str, owner: String, at: &Location) -> String {
        let name = format!("{}_{name}", self.prefix);
        if let Some(other) = self.owners.insert(name.clone(), owner.clone()) {
            let message = format!("{owner} and {other} would both be `{name}` in C");
            self.errors.push(
                Diagnostic::new(Code::CNameClash, message, at.clone()).hint("rename one of them"),
            );
        }
        name
    }

    fn path(&self, data: &Data) -> String {
        self.program.type_path(unrefined(data.ty))
    }

    /// Declares `declarator`, which may hold a `*`, to have this type.
    fn declare(&self, data: &Data, declarator: &str) -> String {
        let ty = match &data.form {
            Form::Array(element, len) if declarator.starts_with('*') => {
                return self.declare(element, &format!("({declarator})[{len}]"));
            }
            Form::Array(element, len) => {
                return self.declare(element, &format!("{declarator}[{len}]"));
            }
            Form::Bool => "bool".into(),
            Form::Float(FloatTy::F32) => "float".into(),
            Form::Float(FloatTy::F64) => "double".into(),
            Form::Int(int) if matches!(data.ty.kind(), TyKind::Int(_)) => integer(*int),
            _ => self.types[&self.path(data)].clone(),
        };
        format!("{ty} {declarator}").trim_end().into()
    }

    /// Whatever is inside it has been defined already.
    fn define(&mut self, data: &Data, used_at: &Location) {
        let (program, path) = (self.program, self.path(data));
        let def = match (data.ty.kind(), &data.form) {
            _ if self.types.contains_key(&path) => return,
            (TyKind::Named(def, _), _) => Some(*def),
            (_, Form::Record(_)) => None,
            _ => return,
        };
        let at = &def
            .filter(|&def| !program.is_std(def))
            .map_or(used_at.clone(), |def| program.locate_name(def));
        let shown = program.type_name(unrefined(data.ty));
        let short = type_identifier(&shown.replace('(', "Tuple "));
        let name = self.claim(&short, format!("the type `{shown}`"), at);
        self.types.insert(path, name.clone());

        let attributes = def.map(|def| program.attributes(def));
        let layout = [
            attributes.filter(|it| it.packed).map(|_| "__attribute__((packed)) ".to_owned()),
            attributes
                .and_then(|it| it.align)
                .map(|align| format!("__attribute__((aligned({align}))) ")),
        ];
        let layout: String = layout.into_iter().flatten().collect();
        let structure = |members| format!("struct {layout}{name} {{\n{members}}}");
        let (definition, constant_type, constants) = match &data.form {
            Form::Int(int) => (integer(*int), name.clone(), vec![]),
            Form::Enum(int, variants) => (integer(*int), name.clone(), variants.clone()),
            Form::Record(fields) => (structure(self.members(fields, "  ")), name.clone(), vec![]),
            Form::Sum(tag, variants) => {
                let members = format!("  {} tag;\n{}", integer(*tag), self.union(variants));
                let tags = variants.iter().map(|(name, _)| name.clone()).zip(0..);
                (structure(members), integer(*tag), tags.collect())
            }
            _ => unreachable!("no other type has a name"),
        };
        self.text += &comment(def.map_or("", |def| program.docs(def)));
        self.text += &format!("typedef {definition} {name};\n");
        for (variant, value) in constants {
            let owner = format!("the variant `{shown}.{variant}`");
            let constant = self.claim(&format!("{short}_{}", identifier(&variant)), owner, at);
            self.text +=
                &format!("#define {constant} (({constant_type}){})\n", integer_literal(value));
        }
        self.text.push('\n');
    }

    fn members(&self, fields: &Fields, indent: &str) -> String {
        let mut scope = Scope::new(self.prefix);
        let stored = fields.iter().filter(|(_, field)| !matches!(field.form, Form::Unit));
        stored
            .map(|(name, field)| format!("{indent}{};\n", self.declare(field, &scope.name(name))))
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

    /// Declares a pointer to one value; to an array, as C passes one.
    fn pointer(&self, data: &Data, name: &str) -> String {
        match data.form {
            Form::Array(..) => self.declare(data, name),
            _ => self.declare(data, &format!("*{name}")),
        }
    }

    fn prototype(&mut self, function: &Function) -> Prototype {
        let (short, at) = (self.program.name(function.def), self.program.locate_name(function.def));
        let owner = format!("the function `{short}`");
        let name = self.claim(&identifier(short), owner.clone(), &at);
        let entry = match self.errors.is_empty() {
            true => self.claim(&format!("{}_tine_entry", identifier(short)), owner, &at),
            false => String::new(),
        };

        let mut scope = Scope::new(self.prefix);
        let outputs = function.outputs().into_iter().zip(["out", "err"]);
        let outputs: Vec<_> =
            outputs.filter_map(|(data, name)| Some((data?, scope.name(name)))).collect();
        let (mut params, mut arguments) = (vec![], vec![]);
        let mut pass = |declaration, ty: &str, expression| {
            params.push(declaration);
            arguments.push((ty.to_owned(), expression));
        };
        for param in &function.params {
            let (data, name) = (&param.data, scope.name(&param.name));
            match &data.form {
                Form::Slice { element, mutable } => {
                    let qualifier = if *mutable { "" } else { "const " };
                    let declaration =
                        format!("{qualifier}{}", self.declare(element, &format!("*{name}")));
                    pass(declaration, &format!("{qualifier}void *"), name);
                    let len = scope.name(&format!("{}_len", param.name));
                    pass(format!("size_t {len}"), "size_t", len);
                }
                _ if param.by_mut_ref => pass(self.pointer(data, &name), "void *", name),
                Form::Array(..) => {
                    pass(format!("const {}", self.pointer(data, &name)), "const void *", name)
                }
                Form::Record(_) | Form::Sum(..) => {
                    pass(self.declare(data, &name), "const void *", format!("&{name}"))
                }
                Form::Bool => pass(self.declare(data, &name), "uint8_t", name),
                _ => pass(self.declare(data, &name), &self.declare(data, ""), name),
            }
        }
        for (data, name) in outputs {
            pass(self.pointer(data, &name), "void *", name);
        }
        let params = if params.is_empty() { "void".into() } else { params.join(", ") };
        let text = format!("{}_status {name}({params})", self.prefix);
        self.text += &format!("{}{text};\n\n", comment(self.program.docs(function.def)));
        Prototype { name, text, entry, arguments }
    }
}
