//! Gives every definition an id, a path and a place among its module's names.

use super::table::{SyntaxIndex, members_of};
use super::{Def, DefKind, Derive, Entity, GenericParam, ModuleId, Program, VariantRef};
use crate::def::DefId;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use tine_diagnostic::{Code, Diagnostic};
use tine_syntax::ast::{self, Item};

/// Whether `@arch` lets the definition exist. A malformed one is reported with the attributes.
pub(super) fn is_for_arch(definition: &ast::Definition, arch: &str) -> bool {
    definition.attributes.iter().filter(|it| it.name.text == "arch").all(|attribute| {
        attribute.args.is_empty()
            || attribute.args.iter().any(|arg| arg.as_text().is_none_or(|text| text == arch))
    })
}

pub(super) fn collect(program: &mut Program) {
    let written = program.modules.iter().flat_map(|module| &module.syntax.definitions);
    let count = written.map(|definition| 1 + members_of(definition).len()).sum();
    let (mut paths, mut exports) =
        (FxHashMap::with_capacity_and_hasher(count, FxBuildHasher), vec![]);
    for index in 0..program.modules.len() {
        let module = ModuleId(index as u32);
        let mut collector = Collector { program, module, paths: &mut paths, defs: vec![] };
        collector.module();
        let defs = collector.defs;
        declare(program, module, &defs);
        exports.extend(defs.iter().filter(|&&def| is_export(program, def)));
        program.modules[index].defs = defs;
    }
    (program.paths, program.exports) = (paths, exports);
}

fn is_export(program: &Program, def: DefId) -> bool {
    let is_marked = program.syntax(def).is_some_and(|syntax| {
        syntax.attributes.iter().any(|attribute| attribute.name.text == "export")
    });
    is_marked || program.function_syntax(def).is_some_and(|it| it.interrupt.is_some())
}

struct Collector<'a> {
    program: &'a Program,
    module: ModuleId,
    paths: &'a mut FxHashMap<String, DefId>,
    defs: Vec<DefId>,
}

impl Collector<'_> {
    fn module(&mut self) {
        let module = self.program.module(self.module);
        let arch = &self.program.target.arch;
        let has_own_eq: FxHashSet<String> = (module.syntax.definitions.iter())
            .filter_map(|definition| match &definition.item {
                Item::Impl(it) if it.of_trait.as_ref().is_some_and(|it| last(it) == "Eq") => {
                    Some(subject_name(it))
                }
                _ => None,
            })
            .collect();
        for (index, definition) in module.syntax.definitions.iter().enumerate() {
            if matches!(definition.item, Item::Use(_)) || !is_for_arch(definition, arch) {
                continue;
            }
            let mut def = self.describe(definition, (index as u32, None), &module.name, &[]);
            let members = members_of(definition).iter().enumerate();
            let members: Vec<_> = members.filter(|(_, it)| is_for_arch(it, arch)).collect();
            let first = self.program.defs.count() + 1;
            def.members = (first..first + members.len()).map(|id| DefId(id as u32)).collect();
            let id = self.add(def);
            let owner = self.program.def(id);
            let is_inherent = matches!(&definition.item, Item::Impl(it) if it.of_trait.is_none());
            let prefix = owner.path.split_once("#impl").map_or(owner.path.as_str(), |it| it.0);
            for (position, member) in members {
                let at = (index as u32, Some(position as u32));
                let def = self.describe(member, at, prefix, &owner.params);
                self.add(Def { parent: Some(id), public: def.public || !is_inherent, ..def });
            }
            if let (DefKind::Type, Item::Type(decl)) = (&owner.kind, &definition.item) {
                self.derives(id, decl, has_own_eq.contains(&decl.name.text));
            }
        }
    }

    fn derives(&mut self, id: DefId, decl: &ast::TypeDecl, has_own_eq: bool) {
        let is_number =
            matches!(decl.shape, ast::Shape::Bits { .. } | ast::Shape::Sum { repr: Some(_), .. });
        let owner = self.program.def(id);
        for derive in Derive::ALL {
            let name = derive.trait_name();
            let is_implied = derive == Derive::Eq && is_number && !has_own_eq;
            if is_implied || decl.derives.iter().any(|it| it.text == name) {
                let path = format!("{}.{name}", owner.path);
                let def = Def::new(self.module, DefKind::DerivedImpl(derive), name, path);
                let params = owner.params.clone();
                self.add(Def { parent: Some(id), syntax: owner.syntax, params, ..def });
            }
        }
    }

    fn describe(
        &self,
        definition: &ast::Definition,
        at: SyntaxIndex,
        prefix: &str,
        inherited: &[GenericParam],
    ) -> Def {
        let mut params = inherited.to_vec();
        let name = definition.name().map_or("?", |name| &name.text);
        let mut path = [prefix, ".", name].concat();
        let (kind, generics): (_, &[ast::Generic]) = match &definition.item {
            Item::Function(it) => (DefKind::Function, &it.generics),
            Item::Type(it) if matches!(it.shape, ast::Shape::Alias(_)) => {
                (DefKind::Alias, &it.generics)
            }
            Item::Type(it) => (DefKind::Type, &it.generics),
            Item::Trait(it) => {
                params.push(GenericParam { name: "Self".into(), is_const: false });
                (DefKind::Trait, &it.generics)
            }
            Item::Impl(it) => {
                let of_trait = it.of_trait.as_ref().map(|it| format!(".{}", last(it)));
                let (subject, of_trait) = (subject_name(it), of_trait.unwrap_or_default());
                path = format!("{prefix}.{subject}{of_trait}#impl");
                (DefKind::Impl, &it.generics)
            }
            Item::Const(_) => (DefKind::Const, &[]),
            Item::Static(_) => (DefKind::Static, &[]),
            Item::Test(_) => {
                path = format!("{prefix}.test#{name}");
                (DefKind::Test, &[])
            }
            Item::Use(_) | Item::Error(_) => (DefKind::Broken, &[]),
        };
        let param =
            |it: &ast::Generic| GenericParam { name: it.name.text.clone(), is_const: it.is_const };
        params.extend(generics.iter().map(param));
        let public = definition.public.is_some() || matches!(kind, DefKind::Broken);
        Def { syntax: Some(at), params, public, ..Def::new(self.module, kind, name, path) }
    }

    fn add(&mut self, mut def: Def) -> DefId {
        if self.paths.contains_key(&def.path) {
            let mut numbered = (2..).map(|number| format!("{}#{number}", def.path));
            def.path = numbered.find(|path| !self.paths.contains_key(path)).unwrap();
        }
        let path = def.path.clone();
        let id = self.program.add_def(def);
        self.paths.insert(path, id);
        self.defs.push(id);
        id
    }
}

fn last(path: &ast::Path) -> &str {
    path.names.last().map_or("?", |name| &name.text)
}

/// What an impl is for, as a word in its members' paths.
fn subject_name(decl: &ast::Impl) -> String {
    match &decl.ty.kind {
        ast::TypeKind::Path(path) => {
            let param = decl.generics.iter().find(|it| it.name.text == last(path));
            param.and_then(|it| it.bounds.first()).map_or(last(path), last).to_owned()
        }
        ast::TypeKind::Dyn(path) => format!("Dyn{}", last(path)),
        ast::TypeKind::Tuple(items) => format!("Tuple{}", items.len()),
        ast::TypeKind::Array(..) => "Array".into(),
        ast::TypeKind::Slice { .. } => "Slice".into(),
        _ => "Function".into(),
    }
}

fn declare(program: &mut Program, module: ModuleId, defs: &[DefId]) {
    let mut names = std::mem::take(&mut program.modules[module.0 as usize].names);
    let mut tests = FxHashMap::default();
    let mut errors = vec![];
    for &id in defs {
        let def = program.def(id);
        if def.parent.is_some() || def.name == "?" {
            continue;
        }
        let earlier = match def.kind {
            DefKind::Test => tests.insert(def.name.as_str(), id).map(Entity::Def),
            _ => names.add_item(&def.name, Entity::Def(id), def.public),
        };
        if let Some(Entity::Def(earlier)) = earlier {
            let message = format!("`{}` is defined twice", def.name);
            let error = Diagnostic::new(Code::Duplicate, message, program.locate_name(id))
                .note("the first is here", Some(program.locate_name(earlier)))
                .hint("rename one of them: Tine has no overloading");
            errors.push(error);
            continue;
        }
        for (index, name) in program.variant_names(id).enumerate() {
            names.add_variant(name, VariantRef { owner: id, index: index as u32 }, def.public);
        }
    }
    program.load_errors.extend(errors);
    program.modules[module.0 as usize].names = names;
}
