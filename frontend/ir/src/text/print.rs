//! Prints a module's declarations. It copes with invalid IR, which the verifier's errors show.

use super::print_body::BodyPrinter;
use super::{Word, bare_name_len};
use crate::{
    Attributes, Body, Constant, Function, Global, InstKind, Interrupt, Linkage, Module, Signature,
    Site, Symbol, Type, TypeKind, Value,
};
use rustc_hash::FxHashMap;
use std::fmt::Write;

impl std::fmt::Display for Module {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let printer = Printer::new(self);
        writeln!(out, "pointer_bytes {}", self.types.pointer_bytes())?;
        let crate::Runtime { trap, allocate, free } = self.runtime;
        for (role, function) in [("trap", trap), ("allocate", allocate), ("free", free)] {
            if let Some(function) = function {
                writeln!(out, "runtime {role} {}", printer.symbol(Symbol::Function(function)))?;
            }
        }
        for (ty, kind) in self.types.iter() {
            if let TypeKind::Record { fields, packed, align, .. } = kind {
                let packed = if *packed { " packed" } else { "" };
                let align = if *align == 1 { String::new() } else { format!(" align {align}") };
                let fields = list(fields, |&field| printer.ty(field));
                writeln!(out, "record {}{packed}{align} {{{fields}}}", printer.ty(ty))?;
            }
        }
        for global in self.globals.values() {
            writeln!(out, "{}", printer.global(global))?;
        }
        for function in self.functions.values() {
            write!(out, "\n{}", printer.function(function))?;
        }
        Ok(())
    }
}

/// One instruction, without the blocks inside it.
pub(crate) fn instruction(module: &Module, body: &Body, kind: &InstKind) -> String {
    BodyPrinter::new(&Printer::new(module), body, Site::NONE).head(kind)
}

pub(crate) fn type_name(module: &Module, ty: Type) -> String {
    Printer::new(module).ty(ty)
}

pub(super) fn list<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

pub(super) fn quoted(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::from('"');
    for &byte in bytes.as_ref() {
        match byte {
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            b'\n' => text += "\\n",
            b' '..=b'~' => text.push(byte.into()),
            _ => _ = write!(text, "\\x{byte:02x}"),
        }
    }
    text + "\""
}

fn name(text: &str) -> String {
    if !text.is_empty() && bare_name_len(text) == text.len() { text.into() } else { quoted(text) }
}

pub(super) fn scalar(bits: u64, ty: Type) -> String {
    match ty {
        Type::BOOL if bits <= 1 => (bits == 1).to_string(),
        Type::F32 if bits >> 32 == 0 && f32::from_bits(bits as u32).is_finite() => {
            format!("{:?}", f32::from_bits(bits as u32))
        }
        Type::F64 if f64::from_bits(bits).is_finite() => format!("{:?}", f64::from_bits(bits)),
        _ if ty.is_float() || ty.encode(bits.into()) != bits => format!("{bits:#x}"),
        _ => ty.decode(bits).to_string(),
    }
}

pub(super) struct Printer<'a> {
    module: &'a Module,
    /// Each type's text, by its number.
    types: Vec<String>,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module) -> Printer<'a> {
        let mut printer = Printer { module, types: vec![] };
        let mut namesakes = FxHashMap::default();
        for (ty, kind) in module.types.iter() {
            let text = match kind {
                TypeKind::Ref(to) => format!("&{}", printer.ty(*to)),
                TypeKind::Run(element) => format!("[{}]", printer.ty(*element)),
                TypeKind::Array(element, len) => format!("[{}; {len}]", printer.ty(*element)),
                TypeKind::Union(members) => {
                    format!("union({})", list(members, |&it| printer.ty(it)))
                }
                TypeKind::Record { name: text, .. } => {
                    match *namesakes.entry(text).and_modify(|count| *count += 1).or_insert(1) {
                        1 => format!("%{}", name(text)),
                        count => format!("%{}#{count}", name(text)),
                    }
                }
                _ => ty.word().unwrap_or("?").into(),
            };
            printer.types.push(text);
        }
        printer
    }

    pub fn ty(&self, ty: Type) -> String {
        self.types.get(ty.as_u32() as usize).cloned().unwrap_or_else(|| ty.to_string())
    }

    pub fn symbol(&self, symbol: Symbol) -> String {
        let text = match symbol {
            Symbol::Function(id) => self.module.functions.get(id).map(|function| &function.name),
            Symbol::Global(id) => self.module.globals.get(id).map(|global| &global.name),
        };
        text.map_or_else(|| format!("{symbol:?}"), |text| format!("@{}", name(text)))
    }

    pub fn site(&self, site: Site) -> String {
        if site == Site::NONE {
            return "nowhere".into();
        }
        let definition = self.module.definitions.get_index(site.definition as usize);
        format!("{}:{}", definition.map_or_else(|| "?".into(), |path| name(path)), site.token)
    }

    /// `names` are the parameters' values, where there is a body.
    pub fn signature(&self, signature: &Signature, names: &[Value]) -> String {
        let params = list(signature.params.iter().enumerate(), |(index, param)| {
            let name = names.get(index).map(|value| format!("{value}: ")).unwrap_or_default();
            let access = param.access.word().map(|word| format!("{word} ")).unwrap_or_default();
            format!("{name}{access}{}", self.ty(param.ty))
        });
        let mut text = format!("({params})");
        text.extend(signature.result.map(|result| format!(" -> {}", self.ty(result))));
        text.extend(signature.c_convention.then_some(" c"));
        text.extend(signature.fixed_params.map(|count| format!(" variadic {count}")));
        text
    }

    fn linkage(linkage: &Linkage) -> String {
        match linkage {
            Linkage::Internal => String::new(),
            Linkage::Exported => " export".into(),
            Linkage::Imported { library: None } => " import".into(),
            Linkage::Imported { library: Some(library) } => format!(" import {}", quoted(library)),
        }
    }

    fn global(&self, global: &Global) -> String {
        let keyword = if global.mutable { "static" } else { "constant" };
        let mut text = format!("{keyword} @{}: {}", name(&global.name), self.ty(global.ty));
        text += &Printer::linkage(&global.linkage);
        text.extend(global.section.as_ref().map(|section| format!(" section {}", quoted(section))));
        if global.align != self.module.types.align(global.ty) {
            _ = write!(text, " align {}", global.align);
        }
        text.extend(
            global.value.as_ref().map(|value| format!(" = {}", self.constant(value, global.ty))),
        );
        text
    }

    fn constant(&self, constant: &Constant, ty: Type) -> String {
        let types = &self.module.types;
        let part_type = |index: usize| types.fields(ty).get(index).copied().or(types.element(ty));
        let part = |index, part| self.constant(part, part_type(index).unwrap_or(Type::U64));
        match constant {
            Constant::Zero => "zero".into(),
            Constant::Scalar(bits) => scalar(*bits, ty),
            Constant::Bytes(bytes) => quoted(bytes),
            Constant::Aggregate(parts) => {
                format!("{{{}}}", list(parts.iter().enumerate(), |(index, it)| part(index, it)))
            }
            Constant::Member(index, member) => {
                format!("member {index} {}", part(*index as usize, member))
            }
            Constant::Address(symbol) => self.symbol(*symbol),
        }
    }

    fn attributes(&self, attributes: &Attributes) -> String {
        let Attributes {
            no_inline,
            never_returns,
            cold,
            grows,
            naked,
            library,
            section,
            align,
            stack,
            interrupt,
            kernel,
        } = attributes;
        let flags = [
            (no_inline, " no_inline"),
            (never_returns, " never_returns"),
            (cold, " cold"),
            (naked, " naked"),
            (library, " library"),
        ];
        let mut text: String =
            flags.into_iter().filter(|(set, _)| **set).map(|(_, word)| word).collect();
        text.extend(grows.map(|size| format!(" grows {size}")));
        text.extend(section.as_ref().map(|section| format!(" section {}", quoted(section))));
        text.extend(align.map(|align| format!(" align {align}")));
        text.extend(stack.map(|stack| format!(" stack {stack}")));
        text.extend(interrupt.map(|interrupt| match interrupt {
            Interrupt::Timer => " interrupt timer".into(),
            Interrupt::Line(line) => format!(" interrupt {line}"),
        }));
        text.extend(kernel.as_ref().map(|kernel| {
            let (group, names) =
                (list(&kernel.group, u32::to_string), list(&kernel.param_names, quoted));
            let prepare = self.symbol(Symbol::Function(kernel.prepare));
            format!(" kernel({group}) names({names}) prepare {prepare}")
        }));
        text
    }

    fn function(&self, function: &Function) -> String {
        let params = function.body.as_ref().map_or(&[][..], |body| &body.params);
        let mut text =
            format!("fn @{}{}", name(&function.name), self.signature(&function.signature, params));
        text += &Printer::linkage(&function.linkage);
        text += &self.attributes(&function.attributes);
        if function.site != Site::NONE {
            _ = write!(text, " at {}", self.site(function.site));
        }
        if let Some(body) = &function.body {
            text += &BodyPrinter::new(self, body, function.site).finish();
        }
        text + "\n"
    }
}
