//! From the IR to LLVM's. Aggregates are plain bytes here, so the IR's layout is the only one.

mod control;
mod debug;
mod declare;
mod lines;
mod memory;
mod operations;
mod recursion;

pub use control::Translator;
pub use debug::Described;
pub use lines::Lines;

use crate::{Failure, Result};
use cranelift_entity::PrimaryMap;
use inkwell::AddressSpace;
use inkwell::attributes::Attribute;
use inkwell::context::Context;
use inkwell::llvm_sys::core::LLVMArrayType2;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;
use inkwell::types::{ArrayType, AsTypeRef, BasicTypeEnum, IntType, PointerType};
use inkwell::values::{BasicValueEnum, FunctionValue, GlobalValue, PointerValue};
use std::borrow::Cow;
use tine_backend::Request;
use tine_ir::{self as ir, Asm, FuncId, GlobalId, Op, Symbol, Type, TypeKind};

/// What differs between a CPU and a GPU.
pub trait Device {
    /// The symbol for a function or a global.
    fn symbol<'a>(&self, name: &'a str) -> Cow<'a, str>;

    /// Adds the device's own attributes to a function that has just been declared.
    fn decorate<'ctx>(
        &self,
        unit: &Unit<'_, 'ctx>,
        function: &ir::Function,
        declared: FunctionValue<'ctx>,
    ) -> Result<()>;

    /// Adds the device's own code at the start of a function.
    fn begin(&self, _: &Translator) -> Result<()> {
        Ok(())
    }

    /// Whether it has conversions to 64-bit integers, but nothing that rounds to a whole float.
    fn rounds_by_call(&self, _: &Request) -> bool {
        false
    }

    /// Translates `Site`, `SystemCall`, `StackPointer`, `Thread` and `GroupMemory`.
    fn operation<'ctx>(
        &self,
        code: &mut Translator<'_, 'ctx>,
        op: &Op,
    ) -> Result<BasicValueEnum<'ctx>>;

    fn asm(&self, code: &mut Translator, asm: &Asm) -> Result<()>;

    fn barrier(&self, code: &mut Translator) -> Result<()> {
        Err(code.unsupported("a barrier"))
    }
}

/// One module on its way to LLVM.
pub struct Unit<'a, 'ctx> {
    pub context: &'ctx Context,
    /// It refers to the module, so it is dropped first.
    pub lines: Option<Lines<'ctx>>,
    /// In place of `lines`, with `-g`.
    pub described: Option<Described<'a>>,
    pub module: Module<'ctx>,
    pub ir: &'a ir::Module,
    pub request: &'a Request,
    pub device: &'a dyn Device,
    pub functions: PrimaryMap<FuncId, FunctionValue<'ctx>>,
    pub globals: PrimaryMap<GlobalId, GlobalValue<'ctx>>,
}

impl<'a, 'ctx> Unit<'a, 'ctx> {
    pub fn translate(
        context: &'ctx Context,
        machine: &TargetMachine,
        ir: &'a ir::Module,
        request: &'a Request,
        device: &'a dyn Device,
    ) -> Result<Unit<'a, 'ctx>> {
        let module = context.create_module("tine");
        module.set_triple(&machine.get_triple());
        module.set_data_layout(&machine.get_target_data().get_data_layout());
        let (functions, globals) = (PrimaryMap::new(), PrimaryMap::new());
        let is_optimised = request.level != tine_backend::Level::Quick;
        let described = ir.debug.as_ref().map(|it| Described::new(&module, it, is_optimised));
        let lines = (request.describe && described.is_none()).then(|| Lines::new(&module, ir));
        let mut unit =
            Unit { context, module, ir, request, device, functions, globals, lines, described };
        unit.declare_all()?;
        let recursive = recursion::cycle_heads(ir);
        for (id, function) in &ir.functions {
            if let Some(body) = &function.body {
                Translator::translate(&unit, id, body, recursive.contains(id))?;
            }
        }
        unit.lines.iter().for_each(Lines::end);
        unit.described.iter().for_each(|described| described.end(&unit));
        Ok(unit)
    }

    pub fn pointer(&self) -> PointerType<'ctx> {
        self.context.ptr_type(AddressSpace::default())
    }

    pub fn word(&self) -> IntType<'ctx> {
        self.integer(self.ir.types.pointer_bytes() * 8)
    }

    pub fn integer(&self, bits: u64) -> IntType<'ctx> {
        match bits {
            8 => self.context.i8_type(),
            16 => self.context.i16_type(),
            32 => self.context.i32_type(),
            64 => self.context.i64_type(),
            _ => self.context.i128_type(),
        }
    }

    /// The type of a value.
    pub fn scalar(&self, ty: Type) -> BasicTypeEnum<'ctx> {
        match self.ir.types[ty] {
            TypeKind::Bool => self.context.bool_type().into(),
            TypeKind::Int { bits, .. } => self.integer(bits.into()).into(),
            TypeKind::Float { bits: 32 } => self.context.f32_type().into(),
            TypeKind::Float { .. } => self.context.f64_type().into(),
            _ => self.pointer().into(),
        }
    }

    /// The type of a place.
    pub fn stored(&self, ty: Type) -> BasicTypeEnum<'ctx> {
        match ty {
            Type::BOOL => self.context.i8_type().into(),
            _ if self.ir.types.is_scalar(ty) => self.scalar(ty),
            _ => self.bytes(self.ir.types.size(ty)).into(),
        }
    }

    pub fn bytes(&self, count: u64) -> ArrayType<'ctx> {
        // SAFETY: LLVM gives an array type. inkwell's own way to make one stops at 2^32 elements.
        unsafe { ArrayType::new(LLVMArrayType2(self.context.i8_type().as_type_ref(), count)) }
    }

    pub fn address_of(&self, symbol: Symbol) -> PointerValue<'ctx> {
        match symbol {
            Symbol::Function(id) => self.functions[id].as_global_value().as_pointer_value(),
            Symbol::Global(id) => self.globals[id].as_pointer_value(),
        }
    }

    /// One of LLVM's own attributes; `value` is 0 where it takes none.
    pub fn attribute(&self, name: &str, value: u64) -> Attribute {
        self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value)
    }

    pub fn intrinsic(
        &self,
        name: &str,
        overloads: &[BasicTypeEnum<'ctx>],
    ) -> Result<FunctionValue<'ctx>> {
        inkwell::intrinsics::Intrinsic::find(name)
            .and_then(|intrinsic| intrinsic.get_declaration(&self.module, overloads))
            .ok_or_else(|| Failure::internal(format!("LLVM has no {name}")))
    }
}
