//! Literals, globals and their first contents.

use crate::Dialect;
use crate::expression::Expr;
use crate::names::string_literal;
use crate::types::ELEMENTS;
use crate::unit::{Section, Unit};
use tine_ir::{Constant, GlobalId, Linkage, Site, Symbol, Type};

/// C promises that a string may have 4095 characters.
const LONGEST_STRING: usize = 4000;
const LINE_WIDTH: usize = 96;

fn float_value(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// C may round a decimal either way, so only those that are exact are written so.
fn exact_decimal(value: f64) -> Option<String> {
    let is_short = value.abs() < 1e7 && (value * 256.0).fract() == 0.0;
    is_short.then(|| format!("{value:?}"))
}

/// Of a finite number that isn't zero.
fn hexadecimal(value: f64) -> String {
    let (bits, sign) = (value.to_bits(), if value < 0.0 { "-" } else { "" });
    let (exponent, fraction) = ((bits >> 52 & 0x7ff) as i32, bits & ((1 << 52) - 1));
    let fraction = format!("{fraction:013x}");
    let (whole, fraction) = (exponent.min(1), fraction.trim_end_matches('0'));
    format!("{sign}0x{whole}.{fraction}p{}", exponent.max(1) - 1023)
}

/// Braces around items, on as many lines as they need.
fn list(items: &[String]) -> String {
    if items.is_empty() {
        return "{0}".into();
    }
    if items.iter().map(|item| item.len() + 2).sum::<usize>() < LINE_WIDTH {
        return format!("{{{}}}", items.join(", "));
    }
    let mut lines = vec![String::new()];
    for item in items {
        match lines.last_mut() {
            Some(line) if line.is_empty() || line.len() + item.len() < LINE_WIDTH => {
                *line += &format!(" {item},");
            }
            _ => lines.push(format!(" {item},")),
        }
    }
    format!("{{\n {}\n}}", lines.join("\n "))
}

fn byte_list(bytes: &[u8]) -> String {
    list(&bytes.iter().map(u8::to_string).collect::<Vec<_>>())
}

impl Unit<'_> {
    pub fn literal(&mut self, ty: Type, bits: u64) -> Expr {
        let dialect = self.dialect;
        match ty {
            Type::BOOL => Expr::atom(if bits == 0 { "false" } else { "true" }),
            Type::F64 if dialect == Dialect::Metal => self.literal(Type::U64, bits),
            Type::F32 | Type::F64 => {
                let value = float_value(ty, bits);
                let is_spelt = value.is_finite() && !dialect.is_gpu();
                match exact_decimal(value).or_else(|| is_spelt.then(|| hexadecimal(value))) {
                    Some(text) => Expr::literal(text + if ty == Type::F32 { "f" } else { "" }),
                    None => {
                        let word = if ty == Type::F32 { Type::U32 } else { Type::U64 };
                        let bits = self.literal(word, bits);
                        self.bit_cast(&bits, word, ty)
                    }
                }
            }
            _ if !self.is_address(ty) => Expr::literal(dialect.integer(ty, ty.decode(bits))),
            _ if bits == 0 => Expr::atom("0").cast(&self.value_type(ty)),
            _ => Expr::atom(format!("{bits}u")).cast("uintptr_t").cast(&self.value_type(ty)),
        }
    }

    /// The address of the record that `std.runtime.trap` reads.
    pub fn site(&mut self, site: Site) -> Expr {
        if site.definition == 0 {
            return self.literal(Type::SITE, 0);
        }
        if !self.sites.contains_key(&site) {
            let (file, line, column) = self.options.source.place(site);
            let name = self.scope.fresh(&format!("At_{line}_{column}"));
            let file = string_literal(file.as_bytes());
            let text = format!("static const tine_site {name} = {{{file}, {line}, {column}}};\n");
            self.define(&name, Section::Sites, String::new(), text);
            self.sites.insert(site, name);
        }
        Expr::atom(&self.sites[&site]).prefix("&").cast("void *")
    }

    pub fn define_global(&mut self, id: GlobalId) -> Result<(), &'static str> {
        let (global, name) = (&self.module.globals[id], self.globals[id].clone());
        let (types, ty) = (&self.module.types, global.ty);
        if global.section.is_some() {
            return Err("a section of its own");
        }
        if !self.has_size(ty) {
            return Ok(());
        }
        let (mut declarator, mut value) = (self.variable(ty, &name, 0), None);
        match &global.value {
            Some(Constant::Bytes(bytes))
                if bytes.len() < LONGEST_STRING && std::str::from_utf8(bytes).is_ok() =>
            {
                declarator = self.variable(ty, &name, 1);
                value = Some(string_literal(bytes));
            }
            Some(constant) if types.element(ty).is_some() => {
                value = Some(self.elements(constant, ty)?);
            }
            Some(constant) => value = Some(self.initialiser(constant, ty)?),
            None => {}
        }
        if self.dialect.is_gpu() {
            let (space, value) = (self.dialect.spaces()[2], value.unwrap_or_default());
            let text = format!("{space} {declarator} = {value};\n");
            self.define(&name, Section::Globals, String::new(), text);
            return Ok(());
        }
        if !global.mutable {
            // After the type, it is right for a pointer too.
            let at = declarator.rfind(&name).unwrap_or(0);
            let at = if declarator[..at].ends_with('*') { at } else { 0 };
            declarator.insert_str(at, "const ");
        }
        if global.align > types.align(ty) {
            declarator.insert_str(0, &format!("_Alignas({}) ", global.align));
        }
        let (storage, symbol) = self.linkage(&global.name, &global.linkage)?;
        let ahead = if storage.is_empty() { "extern " } else { storage };
        let is_declared = global.linkage != Linkage::Internal || self.pointed_at.contains(&id);
        let declaration = match is_declared {
            true => symbol.declare(&name, &format!("{ahead}{declarator}")),
            false => String::new(),
        };
        let text = value.map(|value| format!("{storage}{declarator} = {value};\n"));
        self.define(&name, Section::Globals, declaration, text.unwrap_or_default());
        Ok(())
    }

    fn elements(&mut self, value: &Constant, ty: Type) -> Result<String, &'static str> {
        let element = self.module.types.element(ty).expect("it is an array");
        match value {
            _ if value.is_zero() => Ok(list(&[])),
            Constant::Bytes(bytes) => Ok(byte_list(bytes)),
            Constant::Aggregate(parts) => {
                let items = parts.iter().map(|part| self.initialiser(part, element));
                let mut items = items.collect::<Result<Vec<_>, _>>()?;
                items.truncate(
                    parts.iter().rposition(|it| !it.is_zero()).map_or(0, |last| last + 1),
                );
                // gcc takes `{0}` for a missing pair of braces anywhere but at the top.
                for item in items.iter_mut().filter(|it| *it == "{0}") {
                    *item = self.zero(element);
                }
                Ok(list(&items))
            }
            _ => unreachable!("an array's constant has elements"),
        }
    }

    /// Zero, with all of its braces.
    fn zero(&mut self, ty: Type) -> String {
        let types = &self.module.types;
        if types.is_scalar(ty) {
            return "0".into();
        }
        if self.is_packed(ty) {
            return "{{0}}".into();
        }
        if let Some(element) = types.element(ty) {
            return format!("{{{{{}}}}}", self.zero(element));
        }
        let first =
            types.fields(ty).iter().position(|&it| self.has_size(it)).expect("it has a size");
        let member = self.aggregate(ty).members.swap_remove(first);
        format!("{{.{member} = {}}}", self.zero(types.fields(ty)[first]))
    }

    fn initialiser(&mut self, value: &Constant, ty: Type) -> Result<String, &'static str> {
        let types = &self.module.types;
        Ok(match value {
            _ if value.is_zero() => if types.is_scalar(ty) { "0" } else { "{0}" }.into(),
            // No program can tell one NaN from another.
            &Constant::Scalar(bits) if ty.is_float() && !float_value(ty, bits).is_finite() => {
                match float_value(ty, bits) {
                    f64::INFINITY => "INFINITY".into(),
                    f64::NEG_INFINITY => "-INFINITY".into(),
                    _ => "NAN".into(),
                }
            }
            &Constant::Scalar(bits) => self.literal(ty, bits).text,
            &Constant::Address(symbol) => {
                let address = match symbol {
                    Symbol::Function(id) => Expr::atom(&self.functions[id]).cast("uintptr_t"),
                    Symbol::Global(id) if self.has_size(self.module.globals[id].ty) => {
                        Expr::atom(&self.globals[id]).prefix("&")
                    }
                    Symbol::Global(id) => self.literal(Type::PTR, self.module.globals[id].align),
                };
                address.cast_pointer("void *").text
            }
            _ if types.element(ty).is_some() => {
                format!("{{.{ELEMENTS} = {}}}", self.elements(value, ty)?)
            }
            _ if self.is_packed(ty) => {
                let image = value.image(ty, types);
                if !image.addresses.is_empty() {
                    return Err("a constant with an address in a packed record");
                }
                format!("{{{}}}", byte_list(&image.bytes))
            }
            Constant::Member(index, member) => self.members(ty, [(*index as usize, &**member)])?,
            Constant::Aggregate(parts) => self.members(ty, parts.iter().enumerate())?,
            Constant::Zero | Constant::Bytes(_) => unreachable!("these have been seen to"),
        })
    }

    fn members<'c>(
        &mut self,
        ty: Type,
        parts: impl IntoIterator<Item = (usize, &'c Constant)>,
    ) -> Result<String, &'static str> {
        let (types, names) = (&self.module.types, self.aggregate(ty).members);
        let mut items = vec![];
        for (index, part) in parts.into_iter().filter(|(_, part)| !part.is_zero()) {
            let value = self.initialiser(part, types.fields(ty)[index])?;
            items.push(format!(".{} = {value}", names[index]));
        }
        Ok(list(&items))
    }
}
