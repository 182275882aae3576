//! Compiling for a processor.

mod asm;
mod facts;
mod fill;
mod registers;
mod sections;
mod stack;

use crate::translate::{Described, Device, Translator, Unit};
use crate::{Failure, Result, pipeline};
use inkwell::GlobalVisibility;
use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::targets::{
    CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine,
    TargetMachineOptions, TargetTriple,
};
use inkwell::values::{BasicValueEnum, FunctionValue};
use std::borrow::Cow;
use std::cell::RefCell;
use tine_backend::{Emit, Error, Level, Request, site_symbol};
use tine_ir::{Asm, Function, Module, Op, Site};
use tine_targets::Arch;

#[derive(Default)]
struct Cpu {
    /// The site of each `asm` so far.
    assembly: RefCell<Vec<Site>>,
    /// Ends each line of assembly with a comment that numbers its `asm`. LLVM's error quotes the
    /// line, and its C interface gives no other way to tell where that came from.
    mark_assembly: bool,
}

pub fn compile(module: &Module, request: &Request) -> Result<Vec<u8>> {
    let machine = machine(request)?;
    let plain = Cpu::default();
    let error = match plain.compile(module, request, &machine)? {
        Ok(bytes) => return Ok(bytes),
        Err(error) if plain.assembly.borrow().is_empty() => return Err(Failure::internal(error)),
        Err(error) => error,
    };
    let marked = Cpu { mark_assembly: true, ..Cpu::default() };
    let marked_error = marked.compile(module, request, &machine)?.err().unwrap_or_default();
    let site =
        asm::culprit(&marked_error).and_then(|index| plain.assembly.borrow().get(index).copied());
    let site = site.unwrap_or_else(|| asm::likeliest_site(module));
    Err(Failure(Error::Rejected { message: asm::explain(&error), site }))
}

fn machine(request: &Request) -> Result<TargetMachine> {
    let target = &request.target;
    let everything = InitializationConfig::default();
    match target.arch {
        Arch::X86_64 => Target::initialize_x86(&everything),
        Arch::Aarch64 => Target::initialize_aarch64(&everything),
        Arch::Riscv64 | Arch::Riscv32 => Target::initialize_riscv(&everything),
        Arch::Thumb => Target::initialize_arm(&everything),
    }
    let (mut cpu, mut features) = (target.cpu.clone(), target.features.clone());
    if cpu == "native" {
        cpu = TargetMachine::get_host_cpu_name().to_string();
        features.push(TargetMachine::get_host_cpu_features().to_string());
    }
    // A board's runtime learns from the features alone what state an interrupt must save.
    if target.is_board() && matches!(target.arch, Arch::Riscv32 | Arch::Riscv64) {
        features.splice(0..0, ["-zalrsc", "-zaamo", "-f"].map(String::from));
    }
    if target.is_baseline() {
        features.push("+strict-align".into());
    }
    // LLVM knows RISC-V by its bare name, with the extensions as features.
    let triple = match (target.arch, target.triple.split_once('-')) {
        (Arch::Riscv64 | Arch::Riscv32, Some((_, rest))) => {
            format!("{}-{rest}", target.arch.name())
        }
        _ => target.triple.clone(),
    };
    let triple = TargetMachine::normalize_triple(&TargetTriple::create(&triple));
    let options = TargetMachineOptions::new()
        .set_cpu(&cpu)
        .set_features(&features.join(","))
        .set_abi(target.abi.as_deref().unwrap_or(""))
        .set_level(pipeline::code_level(request.level))
        .set_reloc_mode(if request.pic { RelocMode::PIC } else { RelocMode::Static })
        // RISC-V's small model can't reach an address from 2^31 up, where its RAM usually starts.
        .set_code_model(if target.arch == Arch::Riscv64 {
            CodeModel::Medium
        } else {
            CodeModel::Default
        });
    Target::from_triple(&triple)
        .map_err(Failure::internal)?
        .create_target_machine_from_options(&triple, options)
        .ok_or_else(|| {
            Failure::internal(format!("LLVM has no code generator for {}", target.triple))
        })
}

impl Cpu {
    /// The inner error is the code generator's.
    fn compile(
        &self,
        module: &Module,
        request: &Request,
        machine: &TargetMachine,
    ) -> Result<std::result::Result<Vec<u8>, String>> {
        let context = Context::create();
        let unit = Unit::translate(&context, machine, module, request, self)?;
        pipeline::optimise(&unit.module, machine, request)?;
        if unit.described.is_some() {
            Described::keep_return_addresses(&unit.module);
        }
        if request.target.arch == Arch::Thumb {
            stack::make_overflow_visible(&unit, &machine.get_target_data())?;
        }
        sections::assign(&unit);
        sections::keep_exports(&unit);
        let generate = |form| pipeline::generate(&unit.module, machine, form);
        Ok(match &request.emit {
            Emit::LlvmIr => Ok(unit.module.print_to_string().to_bytes().to_vec()),
            Emit::Assembly => generate(FileType::Assembly).map(|it| it.bytes),
            _ if !request.describe => generate(FileType::Object).map(|it| it.bytes),
            _ => {
                unit.lines.iter().for_each(|lines| lines.flatten(&unit.module));
                let facts = facts::prepare(&unit, &machine.get_target_data())?;
                let mut object = generate(FileType::Object);
                if let Ok(object) = &mut object {
                    facts::complete(facts, &object.warnings, &mut object.bytes)?;
                }
                object.map(|it| it.bytes)
            }
        })
    }
}

impl Device for Cpu {
    fn symbol<'a>(&self, name: &'a str) -> Cow<'a, str> {
        // LLVM reserves `llvm.`, which a user's module may be called; it drops a first byte of 1.
        if name.starts_with("llvm.") { format!("\u{1}{name}").into() } else { name.into() }
    }

    fn decorate<'ctx>(
        &self,
        unit: &Unit<'_, 'ctx>,
        function: &Function,
        declared: FunctionValue<'ctx>,
    ) -> Result<()> {
        if function.body.is_none() {
            return Ok(());
        }
        let target = &unit.request.target;
        let add = |attribute| declared.add_attribute(AttributeLoc::Function, attribute);
        if target.arch != Arch::Thumb {
            add(unit.context.create_string_attribute("probe-stack", "inline-asm"));
            add(unit.context.create_string_attribute(
                "stack-probe-size",
                &stack::probe_step(target).to_string(),
            ));
        }
        if target.is_board() {
            // An exception's frame is pushed just below the stack pointer.
            add(unit.attribute("noredzone", 0));
        }
        Ok(())
    }

    fn begin(&self, code: &Translator) -> Result<()> {
        let request = code.unit.request;
        let is_memset = request.defines_builtins && code.function.name == "memset";
        let for_speed = matches!(request.level, Level::Speed | Level::Aggressive);
        if is_memset && for_speed && request.target.arch == Arch::X86_64 {
            fill::fill_if_long(code)?;
        }
        Ok(())
    }

    fn rounds_by_call(&self, request: &Request) -> bool {
        request.target.cpu == "x86-64" && !request.target.is_board()
    }

    fn operation<'ctx>(
        &self,
        code: &mut Translator<'_, 'ctx>,
        op: &Op,
    ) -> Result<BasicValueEnum<'ctx>> {
        let unit = code.unit;
        match op {
            Op::Site(site) => Ok(site_address(unit, *site)),
            Op::SystemCall(args) => asm::system_call(code, args),
            Op::StackPointer => {
                let address = code.intrinsic("llvm.stacksave", &[unit.pointer().into()], &[])?;
                Ok(code
                    .builder
                    .build_ptr_to_int(address.into_pointer_value(), unit.word(), "")?
                    .into())
            }
            _ => Err(code.unsupported("a GPU thread's position")),
        }
    }

    fn asm(&self, code: &mut Translator, asm: &Asm) -> Result<()> {
        let mut seen = self.assembly.borrow_mut();
        seen.push(code.site);
        asm::translate(code, asm, seen.len() - 1, self.mark_assembly)
    }
}

fn site_address<'ctx>(unit: &Unit<'_, 'ctx>, site: Site) -> BasicValueEnum<'ctx> {
    let Some(name) = site_symbol(unit.ir, site) else { return unit.pointer().const_null().into() };
    let record = unit.module.get_global(&name).unwrap_or_else(|| {
        let word = unit.ir.types.pointer_bytes();
        let record = unit.module.add_global(unit.bytes(word + 8), None, &name);
        record.set_constant(true);
        record.set_alignment(word as u32);
        record.set_visibility(GlobalVisibility::Hidden);
        record
    });
    record.as_pointer_value().into()
}
