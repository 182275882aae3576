//! Types as the entry file can write them, and code that prints any value.

use std::collections::BTreeSet;
use tine_check::Program;
use tine_check::def::{DefId, Shape};
use tine_check::ty::{Ty, TyKind};

/// Why a function is left out.
pub type Unfit = String;

pub struct Speller<'p> {
    pub program: &'p Program,
    /// The `use` lines that what has been spelled needs.
    pub imports: BTreeSet<String>,
    /// The types that have a printing function, and those functions.
    printed: Vec<Ty>,
    pub printers: String,
}

impl<'p> Speller<'p> {
    pub fn new(program: &'p Program) -> Self {
        Speller { program, imports: BTreeSet::new(), printed: vec![], printers: String::new() }
    }

    pub fn name(&mut self, def: DefId) -> Result<String, Unfit> {
        let (program, name) = (self.program, self.program.name(def));
        if let Some(spelled) = program.spelling_in_entry(def) {
            return Ok(spelled);
        }
        if !program.is_pub(def) {
            return Err(format!("`{name}` is private to `{}`", program.module_of(def)));
        }
        let alias = format!("{}_module", program.module_of(def).replace('.', "_"));
        self.imports.insert(format!("use {} as {alias}\n", program.module_of(def)));
        Ok(format!("{alias}.{name}"))
    }

    pub fn ty(&mut self, ty: Ty) -> Result<String, Unfit> {
        let mut list = |types: &[Ty]| {
            types
                .iter()
                .map(|&it| self.ty(it))
                .collect::<Result<Vec<_>, _>>()
                .map(|it| it.join(", "))
        };
        Ok(match ty.kind() {
            TyKind::Tuple(items) if !items.is_empty() => format!("({})", list(items)?),
            TyKind::Array(element, len) => format!("[{}; {}]", list(&[*element])?, self.ty(*len)?),
            TyKind::Slice { element, .. } => format!("List[{}]", list(&[*element])?),
            TyKind::Named(def, args) if args.is_empty() => self.name(*def)?,
            TyKind::Named(def, args) => {
                let args = list(args)?;
                format!("{}[{args}]", self.name(*def)?)
            }
            TyKind::Refined(base, test, _) => {
                format!("{} where {}", list(&[*base])?, self.program.refinement_text(*test))
            }
            _ => self.program.type_name(ty),
        })
    }

    /// Whether the entry file may look inside.
    pub fn is_open(&self, def: DefId) -> bool {
        !self.program.is_opaque(def) || self.program.module_of(def) == self.program.entry_name()
    }

    /// A call that prints the value of `expr`, whether or not its type has `Show`.
    pub fn print(&mut self, ty: Ty, expr: &str) -> Result<String, Unfit> {
        let ty = ty.unrefined();
        if let Some(index) = self.printed.iter().position(|&it| it == ty) {
            return Ok(format!("print_for_fuzz{index}({expr})"));
        }
        let (index, spelled) = (self.printed.len(), self.ty(ty)?);
        self.printed.push(ty);
        let body = self.printing(ty)?.join("\n").replace('\n', "\n  ");
        self.printers += &format!(
            "fn print_for_fuzz{index}(value: {spelled}) ! log = do\n  {body}\n  print(\";\")\n"
        );
        self.print(ty, expr)
    }

    fn printing(&mut self, ty: Ty) -> Result<Vec<String>, Unfit> {
        let program = self.program;
        let mut each = |element, source: &str| {
            Ok(vec![format!("for item in {source}\n  {}", self.print(element, "item")?)])
        };
        match ty.kind() {
            TyKind::Int(_) | TyKind::Float(_) | TyKind::Bool => {
                Ok(vec!["print(\"{value}\")".into()])
            }
            TyKind::Array(element, _) | TyKind::Slice { element, .. } => each(*element, "value"),
            TyKind::Tuple(items) => (0..)
                .zip(items)
                .map(|(index, &item)| self.print(item, &format!("value.{index}")))
                .collect(),
            TyKind::Named(def, args) => match (program.path(*def), &program.type_def(*def).shape) {
                _ if *def == program.lang().str => Ok(vec!["print(value)".into()]),
                _ if *def == program.lang().list => each(args[0], "value"),
                ("std.set.Set", _) => each(args[0], "value.items"),
                ("std.map.Map", _) => each(Ty::new(TyKind::Tuple(args.clone())), "value.items"),
                _ if !self.is_open(*def) => Ok(vec![]),
                (_, Shape::Bits(..)) => Ok(vec!["print(\"{value.raw}\")".into()]),
                (_, Shape::Record(fields)) => fields
                    .iter()
                    .map(|it| self.print(it.ty.substitute(args), &format!("value.{}", it.name)))
                    .collect(),
                (_, Shape::Sum(variants) | Shape::Enum(_, variants)) => {
                    let mut lines = vec!["match value".to_owned()];
                    for variant in variants {
                        let names: Vec<_> =
                            variant.fields.iter().map(|it| it.name.as_str()).collect();
                        let (labels, end) = labels(&self.variant(*def, &variant.name)?, &names);
                        let pattern: String = labels
                            .iter()
                            .enumerate()
                            .map(|(index, label)| format!("{label}part{index}"))
                            .collect();
                        lines.push(format!(
                            "  | {pattern}{end} =>\n    print(\"{} \")",
                            variant.name
                        ));
                        for (index, field) in variant.fields.iter().enumerate() {
                            lines.push(format!(
                                "    {}",
                                self.print(field.ty.substitute(args), &format!("part{index}"))?
                            ));
                        }
                    }
                    Ok(lines)
                }
            },
            _ => Ok(vec![]),
        }
    }

    pub fn variant(&mut self, def: DefId, name: &str) -> Result<String, Unfit> {
        Ok(if def == self.program.lang().opt {
            name.into()
        } else {
            format!("{}.{name}", self.name(def)?)
        })
    }
}

/// What stands before each field of a literal or a pattern, and what ends it.
pub fn labels(head: &str, fields: &[&str]) -> (Vec<String>, String) {
    let Some(first) = fields.first() else { return (vec![], head.into()) };
    let is_named = *first != "0";
    let (open, close) = if is_named { ('{', "}") } else { ('(', ")") };
    let label = |(index, name)| {
        let before = if index == 0 { format!("{head}{open}") } else { ", ".into() };
        if is_named { format!("{before}{name}: ") } else { before }
    };
    (fields.iter().enumerate().map(label).collect(), close.into())
}
