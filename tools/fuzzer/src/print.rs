//! A program as Tine source.

use crate::program::*;
use std::fmt::{self, Display, Formatter};

/// Gives a literal its type, wherever it stands.
const PRELUDE: &str = "fn the[T](value: T) -> T = value\n";

fn list<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Type::Int { bits, signed } => write!(f, "{}{bits}", if *signed { 'I' } else { 'U' }),
            Type::Float { bits } => write!(f, "F{bits}"),
            Type::Bool => write!(f, "Bool"),
            Type::Str => write!(f, "Str"),
            Type::Array(element, len) => write!(f, "[{element}; {len}]"),
            Type::List(element) => write!(f, "List[{element}]"),
            Type::Opt(inner) => write!(f, "Opt[{inner}]"),
            Type::Tuple(fields) => write!(f, "({})", list(fields, Type::to_string)),
            Type::Named(index) => write!(f, "T{index}"),
            Type::Proc(result) => write!(f, "Proc(Int) -> {result}"),
        }
    }
}

/// A variant with its fields, as it is built, matched and shown.
pub fn variant(ty: &Type, index: usize, fields: String) -> String {
    let name = match ty {
        Type::Named(declared) => format!("T{declared}V{index}"),
        _ => ["none", "some"][index].to_owned(),
    };
    if fields.is_empty() { name } else { format!("{name}({fields})") }
}

pub fn record(ty: &Type, fields: impl IntoIterator<Item = String>) -> String {
    format!(
        "{ty}{{{}}}",
        list(fields.into_iter().enumerate(), |(index, it)| format!("f{index}: {it}"))
    )
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut printer = Printer { program: self, text: PRELUDE.into(), depth: None };
        for (index, declared) in self.types.iter().enumerate() {
            let ty = Type::Named(index);
            let shape = if declared.is_sum {
                let variants = declared.variants.iter().enumerate();
                variants
                    .map(|(at, fields)| {
                        format!("| {} ", variant(&ty, at, list(fields, Type::to_string)))
                    })
                    .collect()
            } else {
                record(&ty, declared.variants[0].iter().map(Type::to_string)).replacen(
                    &ty.to_string(),
                    "",
                    1,
                ) + " "
            };
            printer.line(0, format!("type {ty} = {shape}derive Eq, Show"));
        }
        self.functions
            .iter()
            .enumerate()
            .for_each(|(index, function)| printer.function(index, function));
        printer.line(0, "\nfn main() ! log = do".into());
        printer.block(1, &self.main);
        f.write_str(&printer.text)
    }
}

struct Printer<'a> {
    program: &'a Program,
    text: String,
    depth: Option<Var>,
}

impl Printer<'_> {
    fn line(&mut self, indent: usize, line: String) {
        self.text += &format!("{}{line}\n", "  ".repeat(indent));
    }

    fn function(&mut self, index: usize, function: &Function) {
        let params = function.params.iter().map(|Param { var, ty, mode }| match mode {
            Mode::Value => format!("v{var}: {ty}"),
            Mode::Mutable => format!("v{var}: &mut {ty}"),
            Mode::Block(from) => format!("v{var}: fn({from}) -> {ty}"),
        });
        let params = list(
            function.depth.map(|depth| format!("v{depth}: Int")).into_iter().chain(params),
            |it| it,
        );
        let result = if function.value.is_some() {
            function.result.to_string()
        } else {
            format!("Seq[{}]", function.result)
        };
        let fails = if function.fails { format!(", fail[{ERROR}]") } else { String::new() };
        self.line(
            0,
            format!("\n{}fn f{index}({params}) -> {result} ! log{fails}", function.attribute),
        );
        function.pre.iter().for_each(|pre| self.line(1, format!("pre {}", self.expr(pre))));
        self.line(0, "= do".into());
        self.depth = function.depth;
        function.body.iter().for_each(|stmt| self.stmt(1, stmt));
        self.line(1, function.value.as_ref().map_or("return".into(), |value| self.expr(value)));
    }

    fn block(&mut self, indent: usize, stmts: &[Stmt]) {
        stmts.iter().for_each(|stmt| self.stmt(indent, stmt));
        if stmts.is_empty() {
            self.line(indent, "()".into());
        }
    }

    fn nested(&mut self, indent: usize, header: String, stmts: &[Stmt]) {
        self.line(indent, header);
        self.block(indent + 1, stmts);
    }

    fn stmt(&mut self, indent: usize, stmt: &Stmt) {
        match stmt {
            Stmt::Let { var, mutable, value } => {
                self.line(
                    indent,
                    format!("{}v{var} = {}", if *mutable { "var " } else { "" }, self.expr(value)),
                );
            }
            Stmt::Catch { var, value, arms } => {
                self.line(indent, format!("v{var} = catch {}", self.expr(value)));
                arms.iter().for_each(|arm| {
                    self.line(
                        indent + 1,
                        format!("{} {}", self.arm(&ERROR, arm), self.expr(&arm.body)),
                    )
                });
            }
            Stmt::Assign(place, operator, value) => {
                let operator = if operator.is_empty() { ":" } else { operator };
                self.line(
                    indent,
                    format!("{} {operator}= {}", self.place(place), self.expr(value)),
                );
            }
            Stmt::Push(place, value) => {
                self.line(indent, format!("{}.push({})", self.place(place), self.expr(value)))
            }
            Stmt::Log(value) => self.line(indent, format!("log(\"{{{}}}\")", self.expr(value))),
            Stmt::If(condition, then, otherwise) => {
                self.nested(indent, format!("if {} then", self.expr(condition)), then);
                if !otherwise.is_empty() {
                    self.nested(indent, "else".into(), otherwise);
                }
            }
            Stmt::Match(subject, arms) => self.arms(indent, self.expr(subject), &subject.ty, arms),
            Stmt::MatchMut(place, ty, arms) => {
                self.arms(indent, format!("&mut {}", self.place(place)), ty, arms)
            }
            Stmt::For(var, seq, body) => {
                self.nested(indent, format!("for v{var} in {}", self.seq(seq)), body)
            }
            Stmt::ForMut(var, place, body) => {
                self.nested(indent, format!("for v{var} in &mut {}", self.place(place)), body)
            }
            Stmt::While(counter, count, body) => {
                self.line(indent, format!("var v{counter} = 0"));
                self.line(indent, format!("while v{counter} < {count}"));
                self.line(indent + 1, format!("v{counter} += 1"));
                self.block(indent + 1, body);
            }
            Stmt::LeaveIf(condition, leave) => {
                self.line(indent, format!("if {} then {}", self.expr(condition), self.leave(leave)))
            }
            Stmt::Yield(value) => self.line(indent, format!("yield {}", self.expr(value))),
            Stmt::Recurse(call) => {
                self.line(indent, format!("if v{} > 0 then", self.depth.expect("it is recursive")));
                self.stmt(indent + 1, call);
            }
        }
    }

    fn arms(&mut self, indent: usize, subject: String, ty: &Type, arms: &[Arm<Vec<Stmt>>]) {
        self.line(indent, format!("match {subject}"));
        arms.iter().for_each(|arm| self.nested(indent + 1, self.arm(ty, arm), &arm.body));
    }

    fn arm<T>(&self, ty: &Type, arm: &Arm<T>) -> String {
        let pattern = arm.variant.map_or("_".into(), |index| {
            variant(ty, index, list(&arm.bindings, |var| format!("v{var}")))
        });
        let guard =
            arm.guard.as_ref().map(|guard| format!(" if {}", self.expr(guard))).unwrap_or_default();
        format!("| {pattern}{guard} =>")
    }

    fn leave(&self, leave: &Leave) -> String {
        match leave {
            Leave::Break => "break".into(),
            Leave::Continue => "continue".into(),
            Leave::Return(None) => "return".into(),
            Leave::Return(Some(value)) => format!("return {}", self.expr(value)),
            Leave::Raise(error) => format!("raise {}", self.expr(error)),
        }
    }

    fn place(&self, place: &Place) -> String {
        place.steps.iter().fold(format!("v{}", place.root), |base, step| match step {
            Step::Field { index, of_tuple } => {
                format!("{base}.{}{index}", if *of_tuple { "" } else { "f" })
            }
            Step::Index(index) => format!("{base}[{}]", self.expr(index)),
        })
    }

    fn lambda(&self, lambda: &Lambda) -> String {
        format!("v{} => {}", lambda.param, self.expr(&lambda.body))
    }

    fn call(&self, call: &Call) -> String {
        let depth = self.program.functions[call.function]
            .depth
            .map(|_| call.depth.map_or("2".into(), |own| format!("v{own} - 1")));
        let args = call.args.iter().map(|arg| match arg {
            Arg::Value(value) => self.expr(value),
            Arg::Mutable(place) => format!("&mut {}", self.place(place)),
            Arg::Block(lambda) => self.lambda(lambda),
        });
        format!("f{}({})", call.function, list(depth.into_iter().chain(args), |it| it))
    }

    fn seq(&self, seq: &Seq) -> String {
        match seq {
            Seq::Range(start, end) => format!("({}..{end})", self.expr(start)),
            Seq::Elements(items) => self.expr(items),
            Seq::Generator(call) => self.call(call),
            Seq::Map(source, change) => {
                format!("{}.map({})", self.seq(source), self.lambda(change))
            }
            Seq::Filter(source, keep) => {
                format!("{}.filter({})", self.seq(source), self.lambda(keep))
            }
            Seq::FlatMap(source, var, inner) => {
                format!("{}.flat_map(v{var} => {})", self.seq(source), self.seq(inner))
            }
            Seq::Take(source, count) => format!("{}.take({count})", self.seq(source)),
            Seq::Skip(source, count) => format!("{}.skip({count})", self.seq(source)),
        }
    }

    /// A number where the other operand gives it its type.
    fn bare(&self, expr: &Expr) -> String {
        match expr.kind {
            ExprKind::Int(number) => number.to_string(),
            ExprKind::Float(number) if number.is_finite() => format!("{number:?}"),
            _ => self.expr(expr),
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        let ty = &expr.ty;
        let all = |items: &[Expr]| list(items, |item| self.bare(item));
        match &expr.kind {
            ExprKind::Float(number) if !number.is_finite() => {
                format!("({number:?}.0 / the[{ty}](0.0))").replace("inf", "1").replace("NaN", "0")
            }
            ExprKind::Int(_) | ExprKind::Float(_) => format!("the[{ty}]({})", self.bare(expr)),
            ExprKind::Bool(truth) => truth.to_string(),
            ExprKind::Text(text, None) => format!("\"{text}\""),
            ExprKind::Text(text, Some(hole)) => format!("\"{text}{{{}}}\"", self.expr(hole)),
            ExprKind::Var(var) => format!("v{var}"),
            ExprKind::Build(index, parts) => match ty {
                Type::Tuple(_) => format!("({})", list(parts, |part| self.expr(part))),
                Type::Array(..) => format!("[{}]", list(parts, |part| self.expr(part))),
                Type::List(_) => format!("the[{ty}]([{}])", all(parts)),
                Type::Opt(_) if parts.is_empty() => format!("the[{ty}](none)"),
                _ if self.program.variants(ty).is_some() => {
                    variant(ty, *index, list(parts, |part| self.expr(part)))
                }
                _ => record(ty, parts.iter().map(|part| self.bare(part))),
            },
            ExprKind::Field(base, index) if matches!(base.ty, Type::Tuple(_)) => {
                format!("{}.{index}", self.expr(base))
            }
            ExprKind::Field(base, index) => format!("{}.f{index}", self.expr(base)),
            ExprKind::Index(base, index) => format!("{}[{}]", self.expr(base), self.bare(index)),
            ExprKind::With(base, index, value) => {
                format!("({} with f{index} := {})", self.expr(base), self.expr(value))
            }
            ExprKind::Operator(operator, left, right) => {
                format!("({} {operator} {})", self.expr(left), self.bare(right))
            }
            ExprKind::Method(name @ ("-" | "~" | "not "), operand, _) => {
                format!("({name}{})", self.expr(operand))
            }
            ExprKind::Method(name @ ("to" | "wrap"), operand, _) => {
                format!("{}.{name}_{}", self.expr(operand), ty.to_string().to_lowercase())
            }
            ExprKind::Method(name, receiver, args) => {
                format!("{}.{name}({})", self.expr(receiver), all(args))
            }
            ExprKind::Pop(place) => format!("{}.pop()", self.place(place)),
            ExprKind::If(parts) => format!(
                "(if {} then {} else {})",
                self.expr(&parts[0]),
                self.expr(&parts[1]),
                self.expr(&parts[2])
            ),
            ExprKind::Unless(condition, leave, value) => {
                format!(
                    "(if {} then {} else {})",
                    self.expr(condition),
                    self.leave(leave),
                    self.expr(value)
                )
            }
            ExprKind::Call(call) => self.call(call),
            ExprKind::Apply(function, arg) => format!("v{function}({})", self.expr(arg)),
            ExprKind::MakeProc(lambda) => format!("the[{ty}]({})", self.lambda(lambda)),
            ExprKind::Collect(seq) => format!("{}.to_list()", self.seq(seq)),
            ExprKind::Fold(seq, start, total, step) => {
                format!(
                    "{}.fold({}, (v{total}, v{}) => {})",
                    self.seq(seq),
                    self.expr(start),
                    step.param,
                    self.expr(&step.body)
                )
            }
            ExprKind::Find(seq, test) => format!("{}.find({})", self.seq(seq), self.lambda(test)),
        }
    }
}
