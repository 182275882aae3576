//! Both halves of a program that calls each signature each way, and checks all that arrives.

use crate::generate::{Scalar, Signature, Type, Value};
use std::fmt::Write;

/// The arguments and the result, in each direction.
pub const CHECKS_A_SIGNATURE: usize = 4;

const C_START: &str = "#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

void mismatch(int32_t signature, int32_t check);
static int32_t passed;

int32_t checks_passed(void) { return passed; }
__attribute__((noipa)) uint64_t hide(uint64_t bits) { return bits; }
__attribute__((noipa)) void verdict(int32_t signature, int32_t check, bool ok) {
  if (ok) passed++; else mismatch(signature, check);
}
";

const TINE_START: &str = r#"extern fn checks_passed() -> I32 ! ffi
extern fn hide(bits: U64) -> U64 ! ffi
extern fn verdict(signature: I32, check: I32, ok: Bool) ! ffi

@export("mismatch")
fn mismatch(signature: I32, check: I32) ! log
= log("signature {signature}: {["C's arguments", "C's result", "Tine's arguments", "Tine's result"][check]}")
"#;

#[derive(Clone, Copy, PartialEq)]
enum Language {
    C,
    Tine,
}

use Language::{C, Tine};

impl Language {
    fn choose(self, c: impl Into<String>, tine: impl Into<String>) -> String {
        if self == C { c.into() } else { tine.into() }
    }

    fn name(self, ty: &Type) -> String {
        match ty {
            Type::Scalar(Scalar::Int { bits, signed: true }) => {
                self.choose(format!("int{bits}_t"), format!("I{bits}"))
            }
            Type::Scalar(Scalar::Int { bits, .. }) => {
                self.choose(format!("uint{bits}_t"), format!("U{bits}"))
            }
            Type::Scalar(Scalar::F32) => self.choose("float", "F32"),
            Type::Scalar(Scalar::F64) => self.choose("double", "F64"),
            Type::Scalar(Scalar::Bool) => self.choose("bool", "Bool"),
            Type::Scalar(Scalar::Pointer) => self.choose("void *", "Ptr[Unit]"),
            Type::Array(element, len) => {
                let element = self.name(element);
                self.choose(format!("__typeof__({element}[{len}])"), format!("[{element}; {len}]"))
            }
            Type::Record(record) => record.name.clone(),
        }
    }

    fn declare(self, ty: &Type, text: &mut String) {
        let record = match ty {
            Type::Scalar(_) => return,
            Type::Array(element, _) => return self.declare(element, text),
            Type::Record(record) => record,
        };
        record.fields.iter().for_each(|field| self.declare(field, text));
        let packed = record.packed.then(|| self.choose("__attribute__((packed)) ", "@packed\n"));
        let aligned = record.align.map(|align| {
            self.choose(format!("__attribute__((aligned({align}))) "), format!("@align({align})\n"))
        });
        let attributes: String = packed.into_iter().chain(aligned).collect();
        let (name, fields) = (&record.name, self.typed(record.fields.iter(), 'f'));
        *text += &self.choose(
            format!("typedef struct {attributes}{{ {}; }} {name};\n", fields.join("; ")),
            format!("{attributes}type {name} = {{{}}}\n", fields.join(", ")),
        );
    }

    fn typed<'t>(self, types: impl Iterator<Item = &'t Type>, letter: char) -> Vec<String> {
        let one = |(at, ty)| {
            let ty = self.name(ty);
            self.choose(format!("{ty} {letter}{at}"), format!("{letter}{at}: {ty}"))
        };
        types.enumerate().map(one).collect()
    }

    fn scalar(self, scalar: Scalar, random: u64) -> String {
        let number = f64::from(random as i32) / 3.0 + (random >> 32) as f64 / 7e9;
        match scalar {
            Scalar::Int { bits, signed: true } => {
                format!(
                    "{}{}",
                    (random << (64 - bits)) as i64 >> (64 - bits),
                    self.choose("ll", "")
                )
            }
            Scalar::Int { bits, .. } => {
                format!("{}{}", random << (64 - bits) >> (64 - bits), self.choose("ull", ""))
            }
            Scalar::F32 => format!("{:?}{}", number as f32, self.choose("f", "")),
            Scalar::F64 => format!("{number:?}"),
            Scalar::Bool => (random % 2 == 1).to_string(),
            Scalar::Pointer => self.choose(
                format!("(void *){}ul", random as u32),
                format!("Ptr.at({})", random as u32),
            ),
        }
    }

    fn literal(self, ty: &Type, bits: &mut impl Iterator<Item = u64>) -> String {
        match ty {
            Type::Scalar(scalar) => self.scalar(*scalar, bits.next().unwrap()),
            Type::Array(element, len) => {
                let items: Vec<_> = (0..*len).map(|_| self.literal(element, bits)).collect();
                self.choose(format!("{{{}}}", items.join(", ")), format!("[{}]", items.join(", ")))
            }
            Type::Record(record) => {
                let field =
                    |(at, field)| self.choose("", format!("f{at}: ")) + &self.literal(field, bits);
                let fields: Vec<_> = record.fields.iter().enumerate().map(field).collect();
                format!("{}{{{}}}", self.choose("", &record.name), fields.join(", "))
            }
        }
    }

    /// An integer is cut from a wider one at run time, so its register starts with more in it.
    fn expression(self, value: &Value) -> String {
        let (name, first) = (self.name(&value.ty), value.bits[0]);
        match value.ty {
            Type::Scalar(Scalar::Int { .. }) => self.choose(
                format!("({name})hide({first}ull)"),
                format!("hide({first}).wrap_{}", name.to_lowercase()),
            ),
            _ => {
                let literal = self.literal(&value.ty, &mut value.bits.iter().copied());
                self.choose(format!("({name})"), "") + &literal
            }
        }
    }

    /// An integer is widened first, which shows whether the register was wrongly trusted.
    fn checks(self, value: &Value, path: &str) -> Vec<String> {
        let check = |((path, scalar), &bits): ((String, Scalar), _)| {
            let found = match scalar {
                Scalar::Int { bits: ..64, .. } if !path.contains('.') => self.choose(
                    format!("(int64_t)hide({path})"),
                    format!("hide({path}.wrap_u64).wrap_int"),
                ),
                _ => path,
            };
            format!("{found} == {}", self.scalar(scalar, bits))
        };
        value.ty.scalars(path).into_iter().zip(&value.bits).map(check).collect()
    }

    fn verdict<'v>(
        self,
        index: usize,
        check: u32,
        values: impl Iterator<Item = &'v Value>,
    ) -> String {
        let checks = values.enumerate().flat_map(|(at, it)| self.checks(it, &format!("a{at}")));
        let checks: Vec<_> = checks.chain(["true".into()]).collect();
        // Tine limits how deep an expression may be.
        let and = self.choose(" && ", " and ");
        let groups: Vec<_> = checks.chunks(32).map(|it| format!("({})", it.join(&and))).collect();
        format!("verdict({index}, {check}, {})", groups.join(&and))
    }

    fn types(self, signature: &Signature, text: &mut String) -> (Vec<String>, String) {
        text.push('\n');
        signature.args.iter().chain(&signature.result).for_each(|it| self.declare(&it.ty, text));
        let result = signature.result.as_ref().map(|result| self.name(&result.ty));
        let parameters = self.typed(signature.args.iter().map(|arg| &arg.ty), 'a');
        (parameters, result.unwrap_or(self.choose("void", "Unit")))
    }

    fn arguments<'v>(self, values: impl Iterator<Item = &'v Value>) -> String {
        values.map(|value| self.expression(value)).collect::<Vec<_>>().join(", ")
    }
}

pub fn c(signatures: &[Signature]) -> String {
    let mut text = String::from(C_START);
    for (index, signature) in signatures.iter().enumerate() {
        let Signature { args, extra, result, is_callback } = signature;
        let (parameters, returns) = C.types(signature, &mut text);
        let parameters = if args.is_empty() { "void".into() } else { parameters.join(", ") };
        let dots = if extra.is_some() { ", ..." } else { "" };
        _ = writeln!(text, "{returns} in_c{index}({parameters}{dots}) {{");
        if let Some(extra) = extra {
            _ = writeln!(text, "  va_list rest;\n  va_start(rest, a{});", args.len() - 1);
            for (at, value) in (args.len()..).zip(extra) {
                let promoted = match value.ty {
                    Type::Scalar(Scalar::Int { bits: ..32, .. } | Scalar::Bool) => "int".into(),
                    Type::Scalar(Scalar::F32) => "double".into(),
                    _ => C.name(&value.ty),
                };
                _ = writeln!(text, "  {promoted} a{at} = va_arg(rest, {promoted});");
            }
            text += "  va_end(rest);\n";
        }
        _ = writeln!(text, "  {};", C.verdict(index, 0, args.iter().chain(extra.iter().flatten())));
        _ = writeln!(text, "  return {};\n}}", C.arguments(result.iter()));

        let callee = format!("{returns} in_tine{index}({parameters})");
        _ = match is_callback {
            true => writeln!(text, "void from_c{index}({callee}) {{"),
            false => writeln!(text, "{callee};\nvoid from_c{index}(void) {{"),
        };
        let binding = if result.is_some() { format!("{returns} a0 = ") } else { String::new() };
        _ = writeln!(text, "  {binding}in_tine{index}({});", C.arguments(args.iter()));
        _ = writeln!(text, "  {};\n}}", C.verdict(index, 3, result.iter()));
    }
    text
}

pub fn tine(signatures: &[Signature]) -> String {
    let (mut text, mut main) = (String::from(TINE_START), String::new());
    for (index, signature) in signatures.iter().enumerate() {
        let Signature { args, extra, result, is_callback } = signature;
        let (parameters, returns) = Tine.types(signature, &mut text);
        let (parameters, dots) =
            (parameters.join(", "), if extra.is_some() { ", ..." } else { "" });
        _ = writeln!(text, "extern fn in_c{index}({parameters}{dots}) -> {returns} ! ffi");
        let mut callback = String::new();
        if *is_callback {
            let types: Vec<_> = args.iter().map(|arg| Tine.name(&arg.ty)).collect();
            let ty = format!("extern fn({}) -> {returns}", types.join(", "));
            _ = writeln!(text, "extern fn from_c{index}(callee: {ty}) ! ffi");
            callback = format!("in_tine{index}");
        } else {
            _ = writeln!(text, "extern fn from_c{index}() ! ffi\n@export(\"in_tine{index}\")");
        }
        _ = writeln!(text, "fn in_tine{index}({parameters}) -> {returns} ! ffi\n= do");
        _ = writeln!(text, "  {}", Tine.verdict(index, 2, args.iter()));
        _ = writeln!(text, "  ({})", Tine.arguments(result.iter()));

        _ = writeln!(
            text,
            "@no_inline\nfn both_ways{index}() ! ffi\n  unsafe \"no pointer is followed\"\n= do"
        );
        let mut given = Vec::from_iter(args.iter().map(|arg| Tine.expression(arg)));
        for (at, value) in extra.iter().flatten().enumerate() {
            _ = writeln!(text, "  e{at}: {} = {}", Tine.name(&value.ty), Tine.expression(value));
            given.push(format!("e{at}"));
        }
        let binding = if result.is_some() { "a0 = " } else { "" };
        _ = writeln!(text, "  {binding}in_c{index}({})", given.join(", "));
        _ = writeln!(
            text,
            "  {}\n  from_c{index}({callback})",
            Tine.verdict(index, 1, result.iter())
        );
        _ = writeln!(main, "  both_ways{index}()");
    }
    format!(
        "{text}\nfn main() ! ffi, log\n= do\n{main}  log(\"{{checks_passed()}} checks passed\")\n"
    )
}
