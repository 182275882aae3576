//! Attributes, and the clauses that tell the linker about a definition.

use crate::def::{Attributes, DefId, Interrupt};
use crate::infer::Context;
use crate::program::{DefKind, Program};
use crate::suggest;
use tine_diagnostic::Code;
use tine_syntax::ast::{self, Item};

const NAMES: [&str; 16] = [
    "inline",
    "no_inline",
    "naked",
    "fast_math",
    "no_heap",
    "no_trap",
    "no_div",
    "packed",
    "align",
    "stack",
    "section",
    "export",
    "arch",
    "grid",
    "grid2",
    "grid3",
];

impl Program {
    pub fn attributes(&self, def: DefId) -> &Attributes {
        let compute = || Context::declare(self, def, Context::own_attributes);
        self.def(def).attributes.get_or_compute(compute)
    }
}

impl Context<'_> {
    fn own_attributes(&mut self) -> Attributes {
        let mut all = Attributes::default();
        let program = self.program;
        let Some((item, syntax)) = program.item(self.def).zip(program.syntax(self.def)) else {
            return all;
        };
        self.no_duplicates(syntax.attributes.iter().map(|it| &it.name), "attribute");
        for attribute in &syntax.attributes {
            if self.is_in_place(attribute, item) {
                self.apply(attribute, &mut all);
            }
        }
        match item {
            Item::Static(decl) if decl.value.is_none() => {
                self.foreign_names(decl.symbol.as_ref(), decl.library.as_ref(), &mut all);
            }
            Item::Function(function) if function.kind == ast::FunctionKind::Extern => {
                self.foreign_names(function.symbol.as_ref(), function.library.as_ref(), &mut all);
            }
            Item::Function(function) => {
                all.interrupt = function.interrupt.as_ref().and_then(|it| self.interrupt(it));
            }
            _ => {}
        }
        if all.inline && (all.no_inline || all.naked) {
            let message = "`@inline` contradicts another attribute here";
            self.error(
                Code::BadAttribute,
                program.name_span(self.def),
                message,
                "keep one of them",
            );
        }
        all
    }

    fn foreign_names(
        &mut self,
        symbol: Option<&ast::Text>,
        library: Option<&ast::Text>,
        all: &mut Attributes,
    ) {
        for name in [symbol, library].into_iter().flatten() {
            if name.value.is_empty() || name.value.contains(char::is_control) {
                let message = "a name for the linker can't be empty or hold a control character";
                self.error(Code::BadAttribute, name.span, message, "spell it as C does");
            }
        }
        all.symbol = Some(symbol.map_or(self.program.name(self.def), |it| &it.value).to_owned());
        all.library = library.map(|it| it.value.clone());
    }

    fn is_in_place(&mut self, attribute: &ast::Attribute, item: &Item) -> bool {
        let name = attribute.name.text.as_str();
        let kind = self.program.function_syntax(self.def).map(|function| function.kind);
        let is_code = kind.is_some_and(|kind| kind != ast::FunctionKind::Extern);
        let is_static = matches!(self.program.def(self.def).kind, DefKind::Static);
        let is_record = matches!(item, Item::Type(it) if matches!(it.shape, ast::Shape::Record(_)));
        let (fits, place) = match name {
            "arch" => return true,
            "intrinsic" if self.program.is_std(self.def) => return false,
            "packed" => (is_record, "a record"),
            "align" => (is_record || is_code || is_static, "a record, a function or a static"),
            "section" | "export" => (is_code || is_static, "a function or a static"),
            "stack" => (kind.is_some(), "a function"),
            "grid" | "grid2" | "grid3" => {
                (kind == Some(ast::FunctionKind::Kernel), "a `kernel fn`")
            }
            _ if NAMES.contains(&name) => (is_code, "a function with a body"),
            _ => {
                let message = format!("unknown attribute `@{name}`");
                let hint = match name {
                    "derive" => "write `derive Eq, Show` after the type".to_owned(),
                    "test" => "a test is `test name = condition`".to_owned(),
                    _ => format!("the attributes are {}", suggest::quoted(NAMES)),
                };
                let error = self.diagnostic(Code::BadAttribute, attribute.name.span, message);
                self.diagnostics.push(suggest::respell(error.hint(hint), name, NAMES.to_vec()));
                return false;
            }
        };
        if !fits {
            let message = format!("`@{name}` belongs on {place}");
            self.error(Code::BadAttribute, attribute.span, message, "remove it");
        }
        fits
    }

    fn apply(&mut self, attribute: &ast::Attribute, all: &mut Attributes) {
        let name = attribute.name.text.as_str();
        let text = |arg: &ast::Expr| {
            arg.as_text().filter(|it| !it.is_empty() && !it.contains('\0')).map(str::to_owned)
        };
        let expected = match (name, attribute.args.as_slice()) {
            ("grid" | "grid2" | "grid3", _) => return,
            ("arch", args) if !args.is_empty() && args.iter().all(|it| text(it).is_some()) => {
                return;
            }
            ("section", [arg]) if text(arg).is_some() => return all.section = text(arg),
            ("export", [arg]) if text(arg).is_some() => return all.export = text(arg),
            ("arch" | "section" | "export", _) => "a name in quotes",
            ("stack", [arg]) => {
                let size = self.integer_within(arg, 0..=u32::MAX.into(), "a stack's size");
                return all.stack = size.map(|size| size as u64);
            }
            ("align", [arg]) => match self.integer_within(arg, 1..=1 << 28, "an alignment") {
                Some(align) if align.count_ones() != 1 => "a power of two",
                align => return all.align = align.map(|align| align as u64),
            },
            ("stack" | "align", _) => "a number of bytes",
            (_, [_, ..]) => "no arguments",
            ("inline", _) => return all.inline = true,
            ("no_inline", _) => return all.no_inline = true,
            ("naked", _) => return all.naked = true,
            ("fast_math", _) => return all.fast_math = true,
            ("no_heap", _) => return all.no_heap = true,
            ("no_trap", _) => return all.no_trap = true,
            ("no_div", _) => return all.no_div = true,
            _ => return all.packed = true,
        };
        let hint = "as in `@inline`, `@align(16)` and `@export(\"name\")`";
        self.error(Code::BadAttribute, attribute.span, format!("`@{name}` takes {expected}"), hint);
    }

    fn interrupt(&mut self, source: &ast::Expr) -> Option<Interrupt> {
        if matches!(&source.kind, ast::ExprKind::Name(name) if name == "timer") {
            return Some(Interrupt::Timer);
        }
        let line = self.integer_within(source, 0..=u16::MAX.into(), "an interrupt's number")?;
        Some(Interrupt::Line(line as u32))
    }
}
