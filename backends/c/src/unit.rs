//! One file: its definitions, and which of them anything uses.

use crate::expression::declare;
use crate::names::{Scope, is_identifier, mentions, string_literal, words};
use crate::types::Struct;
use crate::{C, Dialect, function, helpers, preamble};
use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::rc::Rc;
use tine_backend::Error;
use tine_ir::{
    Constant, FuncId, GlobalId, InstKind, Linkage, Module, Op, Signature, Site, Symbol, Type, walk,
};

/// In the order in which they are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Types,
    Helpers,
    Sites,
    Globals,
    Functions,
}

struct Definition {
    section: Section,
    /// What goes ahead of every global and function, if anything.
    declaration: String,
    text: String,
}

/// The name by which the linker knows something.
pub enum LinkName<'a> {
    /// The one that it has in the file.
    Same,
    /// Declared under this one, it could disagree with a header or with a compiler's built-in.
    Other(&'a str),
}

pub struct Unit<'a> {
    pub module: &'a Module,
    pub dialect: Dialect,
    pub options: &'a C<'a>,
    pub scope: Scope,
    pub functions: SecondaryMap<FuncId, String>,
    pub globals: SecondaryMap<GlobalId, String>,
    /// The names in those two.
    pub symbols: Rc<FxHashSet<String>>,
    pub structs: FxHashMap<Type, Struct>,
    pub sites: FxHashMap<Site, String>,
    /// The globals whose addresses are in other globals.
    pub pointed_at: FxHashSet<GlobalId>,
    /// C calls a function only through a pointer of exactly its type, so each address that these
    /// take or give is a `void *`.
    pub untyped: FxHashSet<FuncId>,
    definitions: IndexMap<String, Definition, FxBuildHasher>,
}

impl LinkName<'_> {
    pub fn declare(&self, name: &str, declaration: &str) -> String {
        let LinkName::Other(symbol) = self else { return format!("{declaration};\n") };
        let plainly = match is_identifier(symbol) {
            true => format!("#ifndef __GNUC__\n#define {name} {symbol}\n#endif\n"),
            false => String::new(),
        };
        format!("{plainly}{declaration} TINE_SYMBOL({});\n", string_literal(symbol.as_bytes()))
    }
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module, dialect: Dialect, options: &'a C<'a>) -> Unit<'a> {
        let mut unit = Unit {
            module,
            dialect,
            options,
            scope: Scope::default(),
            functions: SecondaryMap::new(),
            globals: SecondaryMap::new(),
            symbols: Rc::default(),
            structs: FxHashMap::default(),
            sites: FxHashMap::default(),
            pointed_at: FxHashSet::default(),
            untyped: FxHashSet::default(),
            definitions: IndexMap::default(),
        };
        unit.name_symbols();
        unit.symbols =
            Rc::new(unit.functions.values().chain(unit.globals.values()).cloned().collect());
        unit.find_addresses();
        unit
    }

    fn name_symbols(&mut self) {
        let (module, options) = (self.module, self.options);
        let is_gap = |it: char| !it.is_ascii_alphanumeric() && it != '_';
        options.sequel.split(is_gap).for_each(|word| self.scope.reserve(word));
        let kernels = module.functions.values().filter(|it| it.attributes.kernel.is_some());
        kernels.for_each(|kernel| self.scope.reserve(&kernel.name));
        for (id, function) in &module.functions {
            let is_entry = self.dialect.is_gpu() && function.attributes.kernel.is_some();
            self.functions[id] = match is_entry || options.shared.contains(&function.name) {
                true => function.name.clone(),
                false => self.scope.fresh(&format!("f_{}", shorten(&function.name))),
            };
        }
        for (id, global) in &module.globals {
            let wanted = match &global.value {
                Some(Constant::Bytes(text)) if global.name.starts_with("tine.") => {
                    let start = String::from_utf8_lossy(&text[..text.len().min(24)]);
                    words(&format!("text {start}"))
                }
                _ if global.name.starts_with("tine.data.") => "data".into(),
                _ => shorten(&global.name),
            };
            self.globals[id] = match options.shared.contains(&global.name) {
                true => global.name.clone(),
                false => self.scope.fresh(&format!("g_{wanted}")),
            };
        }
    }

    fn find_addresses(&mut self) {
        for (id, function) in &self.module.functions {
            if function.linkage != Linkage::Internal {
                self.untyped.insert(id);
            }
            let Some(body) = &function.body else { continue };
            walk(&body.block, &mut |inst| {
                if let InstKind::Let(_, Op::Function(id)) = inst.kind {
                    self.untyped.insert(id);
                }
            });
        }
        for value in self.module.globals.values().filter_map(|global| global.value.as_ref()) {
            value.each_symbol(&mut |symbol| {
                _ = match symbol {
                    Symbol::Function(id) => self.untyped.insert(id),
                    Symbol::Global(id) => self.pointed_at.insert(id),
                }
            });
        }
    }

    pub fn define(&mut self, name: &str, section: Section, declaration: String, text: String) {
        self.definitions.insert(name.into(), Definition { section, declaration, text });
    }

    /// A symbol's storage class, and its name for the linker.
    pub fn linkage<'s>(
        &self,
        symbol: &'s str,
        linkage: &Linkage,
    ) -> Result<(&'static str, LinkName<'s>), &'static str> {
        let is_shared = self.options.shared.iter().any(|it| it == symbol);
        // A compiler hands the name to its assembler just as it is.
        let is_plain = is_identifier(&symbol.replace(['.', '$'], "_")) && !symbol.starts_with('.');
        match linkage {
            Linkage::Internal => Ok(("static ", LinkName::Same)),
            _ if is_shared && self.options.shared_are_static => Ok(("static ", LinkName::Same)),
            _ if is_shared => Ok(("", LinkName::Same)),
            _ if is_plain => Ok(("", LinkName::Other(symbol))),
            _ => Err("a symbol that C can't spell"),
        }
    }

    /// `declarator` is a name or `(*)`, and `names` has one for each parameter or none at all.
    pub fn prototype(
        &mut self,
        signature: &Signature,
        declarator: &str,
        names: &[String],
        untyped: bool,
    ) -> String {
        let mut spell =
            |ty| if untyped { self.dialect.scalar(ty).into() } else { self.value_type(ty) };
        let fixed = signature.fixed_params.map_or(signature.params.len(), |count| count as usize);
        let mut params = vec![];
        for (index, param) in signature.params[..fixed].iter().enumerate() {
            let ty = spell(param.ty);
            params.push(names.get(index).map_or(ty.clone(), |name| declare(&ty, name)));
        }
        params.extend(signature.fixed_params.map(|_| "...".into()));
        let mut result = signature.result.map_or("void".into(), spell);
        if let Some(record) = function::returned_record(self.module, signature) {
            params.remove(0);
            result = self.stored_type(record);
        }
        let params = if params.is_empty() { "void".into() } else { params.join(", ") };
        declare(&result, &format!("{declarator}({params})"))
    }

    pub fn write(mut self) -> Result<String, Error> {
        let module = self.module;
        let mut roots = vec![];
        for (id, global) in &module.globals {
            self.define_global(id).map_err(|what| Error::Unsupported {
                function: global.name.clone(),
                what: what.into(),
                site: Site::NONE,
            })?;
            roots.extend((global.linkage == Linkage::Exported).then(|| self.globals[id].clone()));
        }
        for (id, function) in &module.functions {
            function::define(&mut self, id).map_err(|(what, site)| Error::Unsupported {
                function: function.name.clone(),
                what: what.into(),
                site,
            })?;
            let is_entry = self.dialect.is_gpu() && function.attributes.kernel.is_some();
            if is_entry || function.linkage == Linkage::Exported {
                roots.push(self.functions[id].clone());
            }
        }

        let used = self.reach(roots);
        let mut text = preamble::write(self.dialect, module, &used);
        let mut add = |parts: Vec<&str>, gap| {
            let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
            if !parts.is_empty() {
                text = format!("{text}\n{}", parts.join(gap));
            }
        };
        let kept = self.definitions.iter().filter(|(name, _)| used.contains(*name));
        let kept: Vec<_> = kept.map(|(_, definition)| definition).collect();
        let of = |section| kept.iter().filter(move |it| it.section == section);
        let texts = |section| of(section).map(|it| it.text.as_str()).collect();
        let declarations = |section| of(section).map(|it| it.declaration.as_str()).collect();
        add(texts(Section::Types), "\n");
        add(texts(Section::Helpers), "\n");
        add(declarations(Section::Functions), "");
        add(declarations(Section::Globals), "");
        add(texts(Section::Sites), "");
        add(texts(Section::Globals), "");
        add(texts(Section::Functions), "\n");
        Ok(text)
    }

    /// Every identifier that these definitions lead to. An unused one would draw a warning.
    fn reach(&mut self, mut waiting: Vec<String>) -> FxHashSet<String> {
        let mut used: FxHashSet<String> = waiting.iter().cloned().collect();
        while let Some(name) = waiting.pop() {
            self.supply(&name);
            let Some(Definition { declaration, text, .. }) = self.definitions.get(&name) else {
                continue;
            };
            for word in mentions(declaration).into_iter().chain(mentions(text)) {
                if !used.contains(word) {
                    used.insert(word.into());
                    waiting.push(word.into());
                }
            }
        }
        used
    }

    /// Defines a helper of this name if there is one, after those that it calls.
    fn supply(&mut self, name: &str) {
        if self.definitions.contains_key(name) {
            return;
        }
        let Some(text) = helpers::text(name, self.dialect) else { return };
        mentions(&text).into_iter().filter(|it| *it != name).for_each(|it| self.supply(it));
        self.define(name, Section::Helpers, String::new(), text);
    }
}

/// `std.list.List.push[main.Point]` gives `List_push_Point`.
fn shorten(symbol: &str) -> String {
    let mut paths = symbol.split(['[', ']', ',', '(', ')', ' ']);
    let first: Vec<_> = paths.next().unwrap_or_default().split('.').collect();
    let start = match first[0] {
        "std" => first.len().saturating_sub(2),
        "tine" => 1,
        _ => 0,
    };
    let arguments = paths.filter_map(|path| path.rsplit('.').next());
    words(&first[start..].iter().copied().chain(arguments).collect::<Vec<_>>().join(" "))
}
