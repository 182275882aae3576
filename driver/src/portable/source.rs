//! The source's names and places, for the C back end.

use crate::Session;
use rustc_hash::FxHashMap;
use tine_check::def::{DefId, Shape};
use tine_check::ty::TyKind;
use tine_ir::{Function, Module, Site};

pub struct Names<'a> {
    session: &'a Session,
    module: &'a Module,
    /// The IR knows a type by the last part of its path.
    types: FxHashMap<&'a str, Vec<DefId>>,
}

impl<'a> Names<'a> {
    pub fn new(session: &'a Session, module: &'a Module) -> Names<'a> {
        let (program, mut types) = (&session.program, FxHashMap::<_, Vec<_>>::default());
        let definitions = program.modules().flat_map(|name| program.definitions(name));
        for def in definitions.filter(|&def| program.is_type(def)) {
            types.entry(program.name(def)).or_default().push(def);
        }
        Names { session, module, types }
    }
}

impl tine_c::Source for Names<'_> {
    fn place(&self, site: Site) -> (String, u32, u32) {
        let record = self.session.site(self.module, site);
        (record.file, record.line, record.column)
    }

    fn parameters(&self, function: &Function) -> Vec<String> {
        let program = &self.session.program;
        let path = &self.module.definitions[function.site.definition as usize];
        // Blocks and wrappers have their owner's site, and parameters of their own.
        let rest = function.name.strip_prefix(path.as_str());
        let is_itself =
            rest.is_some_and(|it| it.is_empty() || it.starts_with('[') && it.ends_with(']'));
        let Some(def) = program.find(path).filter(|&def| is_itself && program.is_function(def))
        else {
            return vec![];
        };
        let signature = program.signature(def);
        let params = signature.ty.params.iter().zip(&signature.param_names);
        let names = params.flat_map(|(param, name)| match param.ty.kind() {
            TyKind::Slice { .. } => vec![name.clone(), format!("{name}_len")],
            TyKind::Tuple(items) if items.is_empty() => vec![],
            _ => vec![name.clone()],
        });
        names.collect()
    }

    fn fields(&self, record: &str, count: usize) -> Option<Vec<String>> {
        let program = &self.session.program;
        let mut fitting = self.types.get(record)?.iter().filter_map(|&def| {
            let Shape::Record(fields) = &program.type_def(def).shape else { return None };
            (fields.len() == count).then(|| fields.iter().map(|field| field.name.clone()).collect())
        });
        fitting.next().filter(|_| fitting.next().is_none())
    }
}
