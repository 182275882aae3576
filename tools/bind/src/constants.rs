//! Macros that are constants, and constants as Tine writes them.

use crate::clang::{Cursor, Type, Unit, Value};
use crate::types::is_callback;
use crate::{Binder, Translated};
use clang_sys::*;
use std::collections::{HashMap, HashSet};
use std::fmt::Write;

const NOT_CONSTANT: &str = "it is a macro, and not for a constant";

/// Each is a variable's type and first value, in which `M` stands for the macro.
const PROBES: [(&str, &str); 4] = [
    ("__auto_type", "(M)"),
    ("const char *", "\"\" M"),
    ("unsigned long", "sizeof(M)"),
    ("unsigned long long", "(__UINTPTR_TYPE__)(M)"),
];

pub struct Macro {
    pub name: String,
    /// Why it isn't worth trying.
    refusal: Option<&'static str>,
}

/// Leaves out those that expand to nothing, or to their own name.
pub fn macros<'u>(items: impl Iterator<Item = Cursor<'u>>) -> Vec<Macro> {
    let mut seen = HashSet::new();
    let describe = |item: Cursor| {
        let (name, tokens) = (item.name(), item.tokens());
        let refusal = match tokens.get(1..)? {
            _ if item.is_function_like() => Some("it is a macro with parameters"),
            [] => return None,
            [only] if *only == name => return None,
            body => (!may_be_expression(body)).then_some(NOT_CONSTANT),
        };
        seen.insert(name.clone()).then_some(Macro { name, refusal })
    };
    items.filter(|item| item.kind() == CXCursor_MacroDefinition).filter_map(describe).collect()
}

/// Anything else might make clang lose its place among the probes.
fn may_be_expression(tokens: &[String]) -> bool {
    let count = |wanted: &str| tokens.iter().filter(|token| *token == wanted).count();
    count("(") == count(")")
        && count("[") == count("]")
        && count("{") + count("}") + count(";") == 0
}

fn probe_name(index: usize, probe: usize) -> String {
    format!("tine_probe_{index}_{probe}")
}

/// One line for each probe of each macro.
pub fn probes(macros: &[Macro]) -> String {
    let mut text = String::new();
    for (index, Macro { name, refusal }) in macros.iter().enumerate() {
        for (probe, (ty, value)) in PROBES.iter().enumerate() {
            if refusal.is_none() {
                _ = write!(
                    text,
                    "{ty} {} = {};",
                    probe_name(index, probe),
                    value.replace('M', name)
                );
            }
            text.push('\n');
        }
    }
    text
}

pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '{' => format!("\\{c}"),
        '\n' => "\\n".into(),
        ' '..='~' => c.into(),
        _ => format!("\\u{{{:x}}}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn float(value: f64, is_single: bool) -> String {
    let ty = if is_single { "F32" } else { "F64" };
    match value {
        _ if value.is_nan() => format!("{ty}.NAN"),
        f64::INFINITY => format!("{ty}.INFINITY"),
        f64::NEG_INFINITY => format!("-{ty}.INFINITY"),
        _ if is_single => format!("{:?}", value as f32),
        _ => format!("{value:?}"),
    }
}

impl<'u> Binder<'_, 'u> {
    pub(crate) fn macros(&mut self, macros: &[Macro], unit: &Unit, items: &[Cursor<'u>]) {
        let refused: HashSet<_> = unit.errors().iter().filter_map(|it| it.line).collect();
        let declared = items.iter().flat_map(|&item| match item.kind() {
            CXCursor_EnumDecl => item.children(),
            CXCursor_VarDecl | CXCursor_FunctionDecl | CXCursor_TypedefDecl => vec![item],
            _ => vec![],
        });
        let declared: HashMap<_, _> = declared.map(|item| (item.name(), item)).collect();
        for (index, Macro { name, refusal }) in macros.iter().enumerate() {
            let probes = std::array::from_fn(|probe| {
                let line = (index * PROBES.len() + probe + 1) as u32;
                declared
                    .get(&probe_name(index, probe))
                    .copied()
                    .filter(|_| !refused.contains(&line))
            });
            let done = match refusal {
                // The declaration that it hides or repeats has that name already.
                _ if declared.contains_key(name) => Ok(()),
                Some(why) => Err((*why).into()),
                None => self.probed(name, probes),
            };
            if let Err(why) = done {
                self.skip(name, why);
            }
            self.declare_pending();
        }
    }

    fn probed(&mut self, c_name: &str, probes: [Option<Cursor<'u>>; 4]) -> Translated<()> {
        let [value, text, size, address] = probes.map(|probe| probe?.evaluate());
        let expression = probes[0].and_then(|probe| probe.children().pop()).ok_or(NOT_CONSTANT)?;
        let ty = expression.ty();
        match (value, text, size, address) {
            (_, Some(Value::Text(text)), Some(Value::Integer(size)), _) => {
                if text.len() as i128 + 1 != size {
                    return Err("its text holds a NUL, or is wide".into());
                }
                self.constant(c_name, ty, Value::Text(text))
            }
            (.., Some(Value::Integer(address))) if ty.canonical().kind() == CXType_Pointer => {
                self.address(c_name, ty, address)
            }
            (Some(value @ (Value::Integer(_) | Value::Float(_))), ..) => {
                self.constant(c_name, ty, value)
            }
            _ => Err(NOT_CONSTANT.into()),
        }
    }

    pub(crate) fn constant(&mut self, c_name: &str, ty: Type<'u>, value: Value) -> Translated<()> {
        let kind = ty.canonical().kind();
        let (ty, value) = match value {
            Value::Text(text) => {
                ("Str".into(), quoted(str::from_utf8(&text).map_err(|_| "its text isn't UTF-8")?))
            }
            Value::Integer(value) if kind == CXType_Bool => {
                ("Bool".into(), (value != 0).to_string())
            }
            Value::Integer(value) => (self.ty(ty, c_name)?, value.to_string()),
            Value::Float(value) => (self.ty(ty, c_name)?, float(value, kind == CXType_Float)),
        };
        let name = self.names.ordinary(c_name);
        self.declare(&format!("pub const {name}: {ty} = {value}"));
        Ok(())
    }

    /// A number that is cast to a pointer.
    fn address(&mut self, c_name: &str, c_type: Type<'u>, address: i128) -> Translated<()> {
        let (name, ty) = (self.names.ordinary(c_name), self.ty(c_type, c_name)?);
        let declaration = match is_callback(c_type) && ty.starts_with("Opt") {
            false => format!("pub const {name}: {ty} = Ptr.at({address:#x})"),
            true if address == 0 => format!("pub const {name}: {ty} = none"),
            // A constant can hold only a real function's address.
            true => {
                self.uses_c_module = true;
                format!(
                    "pub fn {name}() -> {ty} ! unsafe\n= c.reinterpret[Usize, {ty}]({address:#x})"
                )
            }
        };
        self.declare(&declaration);
        Ok(())
    }
}
