//! Inline assembly and system calls.

use super::registers::{self, Register};
use crate::translate::Translator;
use crate::{Failure, Result};
use inkwell::InlineAsmDialect;
use inkwell::attributes::AttributeLoc;
use inkwell::types::{BasicType, BasicTypeEnum};
use inkwell::values::{BasicValueEnum, CallSiteValue};
use tine_backend::Error;
use tine_ir::{Asm, AsmOperand, AsmPiece, InstKind, Module, Site, Type, Value};
use tine_targets::{Arch, Os};

const MARK: &str = "// tine asm ";

/// The local label that stands for Intel's `$`.
const HERE: u32 = 98_765;

/// An `asm` as LLVM takes it: outputs come first, and operands are numbered in that order.
#[derive(Default)]
pub struct Call<'ctx> {
    pub constraints: Vec<String>,
    pub results: Vec<BasicTypeEnum<'ctx>>,
    pub args: Vec<BasicValueEnum<'ctx>>,
}

impl<'ctx> Call<'ctx> {
    pub fn input(&mut self, constraint: String, value: BasicValueEnum<'ctx>) -> usize {
        self.args.push(value);
        self.constraints.push(constraint);
        self.constraints.len() - 1
    }

    fn clobber(&mut self, name: &str) {
        self.constraints.push(format!("~{{{name}}}"));
    }

    pub fn build(
        mut self,
        code: &Translator<'_, 'ctx>,
        text: String,
        may_push: bool,
    ) -> Result<CallSiteValue<'ctx>> {
        let (context, arch) = (code.unit.context, code.unit.request.target.arch);
        ["memory"].iter().chain(registers::flags(arch)).for_each(|name| self.clobber(name));
        let params: Vec<_> = self.args.iter().map(|arg| arg.get_type().into()).collect();
        let ty = match self.results[..] {
            [] => context.void_type().fn_type(&params, false),
            [one] => one.fn_type(&params, false),
            _ => context.struct_type(&self.results, false).fn_type(&params, false),
        };
        let is_x86 = arch == Arch::X86_64;
        let dialect = is_x86.then_some(InlineAsmDialect::Intel);
        // Asking for an aligned stack also keeps locals out of the red zone.
        let asm = context.create_inline_asm(
            ty,
            text,
            self.constraints.join(","),
            true,
            is_x86 && may_push,
            dialect,
            false,
        );
        let args: Vec<_> = self.args.iter().map(|&arg| arg.into()).collect();
        Ok(code.builder.build_indirect_call(ty, asm, &args, "")?)
    }
}

fn reject(code: &Translator, message: String) -> Failure {
    Failure(Error::Rejected { message, site: code.site })
}

fn register(code: &Translator, name: &str) -> Result<Register> {
    let arch = code.unit.request.target.arch;
    registers::find(arch, name).ok_or_else(|| {
        reject(code, format!("`{name}` is not a register that `asm` can use on {}", arch.name()))
    })
}

/// The constraint for an operand of this type, in the named register or any that suits it.
fn constraint(code: &Translator, name: Option<&str>, ty: Type) -> Result<String> {
    let (types, arch) = (&code.unit.ir.types, code.unit.request.target.arch);
    if !ty.is_float() && types.size(ty) > types.pointer_bytes() {
        return Err(reject(
            code,
            format!("a 64-bit integer doesn't fit in one register on {}", arch.name()),
        ));
    }
    let Some(name) = name else {
        return Ok(
            if ty.is_float() { registers::float_class(arch, types.size(ty)) } else { "r" }.into()
        );
    };
    let named = register(code, name)?;
    if named.is_float != ty.is_float() {
        let holds = if named.is_float { "floats" } else { "integers and pointers" };
        return Err(reject(code, format!("`{name}` holds only {holds}")));
    }
    Ok(format!("{{{}}}", named.name))
}

pub fn translate(code: &mut Translator, asm: &Asm, number: usize, mark: bool) -> Result<()> {
    let unit = code.unit;
    let mut call = Call::default();
    let mut positions = vec![0; asm.operands.len()];
    let mut outputs = vec![];
    let (mut read, mut written) = (vec![], vec![]);
    for operand in &asm.operands {
        if let AsmOperand::Register { name: Some(name), input, output } = operand {
            let named = register(code, name)?.name;
            for (list, _) in [(&mut read, input), (&mut written, output)]
                .into_iter()
                .filter(|(_, value)| value.is_some())
            {
                if list.contains(&named) {
                    return Err(reject(code, format!("two operands are in `{name}`")));
                }
                list.push(named.clone());
            }
        }
    }
    for (operand, position) in asm.operands.iter().zip(&mut positions) {
        let AsmOperand::Register { name, input, output: Some(output) } = operand else { continue };
        let class = constraint(code, name.as_deref(), code.type_of(*output))?;
        // `&` keeps inputs out of the register, unless the source has put one there itself.
        let shared = input.is_none() && read.iter().any(|named| class == format!("{{{named}}}"));
        *position = call.constraints.len();
        call.constraints.push(format!("={}{class}", if shared { "" } else { "&" }));
        call.results.push(unit.stored(code.type_of(*output)));
        outputs.push(*output);
    }
    for (operand, position) in asm.operands.iter().zip(&mut positions) {
        match operand {
            AsmOperand::Register { name, input: Some(input), output } => {
                let ty = code.type_of(*input);
                let value =
                    if ty == Type::BOOL { code.bits(*input)?.into() } else { code.value(*input) };
                match output {
                    Some(_) => _ = call.input(position.to_string(), value),
                    None => *position = call.input(constraint(code, name.as_deref(), ty)?, value),
                }
            }
            AsmOperand::Symbol(symbol) => {
                *position = call.input("s".into(), unit.address_of(*symbol).into())
            }
            AsmOperand::Register { .. } | AsmOperand::Const(_) => {}
        }
    }
    for name in
        asm.clobbers.iter().filter(|name| !["memory", "cc", "flags"].contains(&name.as_str()))
    {
        let named = register(code, name)?.name;
        if !written.contains(&named) {
            call.clobber(&named);
        }
    }

    let mut text = template(code, asm, &positions)?;
    if mark {
        text = text.lines().map(|line| format!("{line} {MARK}{number}\n")).collect();
    }
    let call = call.build(code, text, !code.function.attributes.naked)?;
    if may_name_a_label(asm) {
        // The first is heeded by the optimiser, and the second by the code generator.
        for promise in ["noduplicate", "convergent"] {
            call.add_attribute(AttributeLoc::Function, unit.attribute(promise, 0));
        }
    }
    let call = call.try_as_basic_value();
    for (index, &output) in (0..).zip(&outputs) {
        let mut value = call.unwrap_basic();
        if outputs.len() > 1 {
            value = code.builder.build_extract_value(value.into_struct_value(), index, "")?;
        }
        if code.type_of(output) == Type::BOOL {
            value = code.of_bits(value.into_int_value(), Type::BOOL)?;
        }
        code.define(output, value);
    }
    Ok(())
}

/// A label that is a number may be defined twice, but no other.
fn may_name_a_label(asm: &Asm) -> bool {
    let is_in_name = |it: char| it.is_alphanumeric() || "_.$\"".contains(it);
    let spelled = asm.template.iter().map(|piece| match piece {
        AsmPiece::Text(text) => text.clone(),
        AsmPiece::Operand { index, .. } => match asm.operands[*index as usize] {
            AsmOperand::Const(number) => number.to_string(),
            _ => "x".into(),
        },
    });
    let text: String = spelled.collect();
    text.match_indices(':').any(|(at, _)| {
        let mut name = text[..at].trim_end().chars().rev().take_while(|&it| is_in_name(it));
        name.any(|it| !it.is_ascii_digit())
    })
}

fn template(code: &Translator, asm: &Asm, positions: &[usize]) -> Result<String> {
    let arch = code.unit.request.target.arch;
    let mut text = String::new();
    let mut within = Within::Code;
    for piece in &asm.template {
        let (index, modifier) = match piece {
            AsmPiece::Text(piece) if piece.contains('\0') => {
                return Err(reject(code, "assembly can't hold a NUL character".into()));
            }
            AsmPiece::Text(piece) if arch == Arch::X86_64 => {
                let pushed = push_intel(&mut text, piece, &mut within);
                let advice = "x86 assembly is in Intel syntax, where no number or name takes a `$`";
                pushed.ok_or_else(|| reject(code, advice.into()))?;
                continue;
            }
            AsmPiece::Text(piece) => {
                text += &piece.replace('$', "$$");
                continue;
            }
            AsmPiece::Operand { index, modifier } => (*index as usize, *modifier),
        };
        let position = positions[index];
        text += &match (&asm.operands[index], modifier) {
            (AsmOperand::Const(value), None) => value.to_string(),
            (AsmOperand::Symbol(_), None) => format!("${{{position}:c}}"),
            (AsmOperand::Register { .. }, None) => format!("${{{position}}}"),
            (operand, Some(written)) => {
                let letter = match operand {
                    AsmOperand::Register { input, output, .. } => {
                        input.or(*output).and_then(|value| {
                            registers::modifier(arch, written, code.type_of(value).is_float())
                        })
                    }
                    _ => None,
                };
                let Some(letter) = letter else {
                    return Err(reject(
                        code,
                        format!("`:{written}` doesn't apply to this operand on {}", arch.name()),
                    ));
                };
                format!("${{{position}:{letter}}}")
            }
        };
    }
    Ok(text)
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Code,
    Comment,
    Quotes(char),
    Escape(char),
}

/// LLVM drops every `$` from Intel syntax, even an escaped one, so each is spelled another way.
/// `None` if one is part of a name.
fn push_intel(text: &mut String, piece: &str, within: &mut Within) -> Option<()> {
    let in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let piece = match within {
        Within::Code if !piece.contains('"') => &piece.replace("'$'", "36"),
        _ => piece,
    };
    for (at, character) in piece.char_indices() {
        match (character, *within) {
            ('$', Within::Quotes(_)) => text.push_str("\\044"),
            ('$', Within::Code)
                if piece[..at].ends_with(in_name) || piece[at + 1..].starts_with(in_name) =>
            {
                return None;
            }
            ('$', Within::Code) => {
                let statement = text.rfind(['\n', ';']).map_or(0, |end| end + 1);
                text.insert_str(statement, &format!("{HERE}: "));
                text.push_str(&format!("{HERE}b"));
            }
            ('$', _) => {}
            _ => text.push(character),
        }
        *within = match (character, *within) {
            ('\n', _) => Within::Code,
            ('#', Within::Code) => Within::Comment,
            ('"' | '\'', Within::Code) => Within::Quotes(character),
            ('\\', Within::Quotes(quote)) => Within::Escape(quote),
            (_, Within::Quotes(quote)) if character == quote => Within::Code,
            (_, Within::Escape(quote)) => Within::Quotes(quote),
            (_, same) => same,
        };
    }
    Some(())
}

pub fn system_call<'ctx>(
    code: &Translator<'_, 'ctx>,
    args: &[Value],
) -> Result<BasicValueEnum<'ctx>> {
    let target = &code.unit.request.target;
    let (text, result, inputs, clobbers): (_, _, _, &[&str]) = match (target.os, target.arch) {
        (Os::Linux, Arch::X86_64) => {
            ("syscall", "rax", ["rax", "rdi", "rsi", "rdx", "r10", "r8", "r9"], &["rcx", "r11"])
        }
        (Os::Linux, Arch::Aarch64) => {
            ("svc #0", "x0", ["x8", "x0", "x1", "x2", "x3", "x4", "x5"], &[])
        }
        (Os::Linux, Arch::Riscv64) => {
            ("ecall", "x10", ["x17", "x10", "x11", "x12", "x13", "x14", "x15"], &[])
        }
        _ => return Err(code.unsupported("a Linux system call on a target without Linux")),
    };
    let results = vec![code.unit.word().into()];
    let mut call = Call { constraints: vec![format!("={{{result}}}")], results, args: vec![] };
    for (name, &arg) in inputs.iter().zip(args) {
        call.input(format!("{{{name}}}"), code.value(arg));
    }
    clobbers.iter().for_each(|name| call.clobber(name));
    Ok(call.build(code, text.into(), false)?.try_as_basic_value().unwrap_basic())
}

/// The number of the `asm` whose marked line an error quotes.
pub fn culprit(error: &str) -> Option<usize> {
    error.rsplit_once(MARK)?.1.lines().next()?.trim().parse().ok()
}

/// For an error that quotes no line: the user's first `asm`.
pub fn likeliest_site(module: &Module) -> Site {
    let mut found = None;
    for function in module.functions.values().filter(|function| !function.attributes.library) {
        if let Some(body) = &function.body {
            tine_ir::walk(&body.block, &mut |inst| {
                if matches!(inst.kind, InstKind::Asm(_)) {
                    found.get_or_insert(inst.site);
                }
            });
        }
    }
    found.unwrap_or(Site::NONE)
}

/// Turns `<inline asm>:2:1: what`, with the line quoted below it, into one sentence.
pub fn explain(error: &str) -> String {
    let mut lines = error.lines();
    let first = lines.next().unwrap_or_default();
    let what = if first.starts_with('<') {
        first.split_once(": ").map_or(first, |(_, what)| what)
    } else {
        first
    };
    match lines.next().map(str::trim).filter(|line| !line.is_empty()) {
        Some(line) => format!("the assembler refuses `{line}`: {what}"),
        None => format!("the assembler refuses this: {what}"),
    }
}
