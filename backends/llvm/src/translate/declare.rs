//! Functions' signatures and attributes, and globals with their contents.

use super::Unit;
use crate::Result;
use inkwell::GlobalVisibility;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::llvm_sys::core::LLVMCreateConstantRangeAttribute;
use inkwell::module::Linkage as LlvmLinkage;
use inkwell::types::{BasicType, FunctionType, StructType};
use inkwell::values::{BasicValueEnum, FunctionValue, GlobalValue};
use tine_backend::Level;
use tine_ir::{Access, Function, Global, Image, Linkage, Param, Signature, Type, TypeKind};
use tine_targets::Arch;

/// What LLVM would make out of loops and comparisons, and the runtime doesn't supply.
const ABSENT_ROUTINES: [&str; 5] = ["bcmp", "memchr", "memcmp", "strlen", "wcslen"];

impl<'ctx> Unit<'_, 'ctx> {
    pub(super) fn declare_all(&mut self) -> Result<()> {
        let ir = self.ir;
        for function in ir.functions.values() {
            self.declare_function(function)?;
        }
        let images: Vec<Option<Image>> =
            ir.globals.values().map(|global| self.declare_global(global)).collect();
        for (declared, image) in self.globals.values().zip(images) {
            if let Some(image) = image {
                let parts = self.parts(&image, |symbol| self.address_of(symbol).into());
                declared.set_initializer(&self.context.const_struct(&parts, true));
            }
        }
        Ok(())
    }

    pub fn function_type(&self, signature: &Signature) -> FunctionType<'ctx> {
        let count = signature.fixed_params.map_or(signature.params.len(), |count| count as usize);
        let registers = signature.result_registers(&self.ir.types);
        let passed = &signature.params[registers.iter().len()..count];
        let params: Vec<_> = passed.iter().map(|param| self.scalar(param.ty).into()).collect();
        let variadic = signature.fixed_params.is_some();
        match (signature.result, registers) {
            (Some(result), _) => self.scalar(result).fn_type(&params, variadic),
            (_, Some(record)) => self.registers(record).fn_type(&params, variadic),
            _ => self.context.void_type().fn_type(&params, variadic),
        }
    }

    /// A record that is returned in registers.
    pub fn registers(&self, record: Type) -> StructType<'ctx> {
        let fields = self.ir.types.fields(record).iter().map(|&field| self.scalar(field));
        self.context.struct_type(&fields.collect::<Vec<_>>(), false)
    }

    /// The parameters that LLVM's function has.
    fn passed<'s>(&self, signature: &'s Signature) -> impl Iterator<Item = (u32, &'s Param)> {
        let params = signature.params.iter().filter(|it| it.access != Access::ResultRegisters);
        (0..self.function_type(signature).count_param_types()).zip(params)
    }

    /// The attributes that are part of the calling convention, which a call must repeat.
    pub fn extensions(&self, signature: &Signature) -> Vec<(AttributeLoc, Attribute)> {
        let params = self.passed(signature).map(|(at, param)| (AttributeLoc::Param(at), param.ty));
        let result = signature.params.first().filter(|it| it.access == Access::ResultAddress);
        let result = result.and_then(|param| self.ir.types.pointee(param.ty)).map(|record| {
            let kind = Attribute::get_named_enum_kind_id("sret");
            let ty = self.bytes(self.ir.types.size(record)).into();
            (AttributeLoc::Param(0), self.context.create_type_attribute(kind, ty))
        });
        let extension = |ty: Type| match ty.as_int() {
            // There C leaves whatever it likes above a small value.
            _ if signature.c_convention && self.request.target.arch == Arch::Aarch64 => None,
            None if ty == Type::BOOL => Some("zeroext"),
            _ if !signature.c_convention => None,
            Some((8 | 16, signed)) => Some(if signed { "signext" } else { "zeroext" }),
            Some((32, _)) if self.request.target.arch == Arch::Riscv64 => Some("signext"),
            _ => None,
        };
        params
            .chain(signature.result.map(|ty| (AttributeLoc::Return, ty)))
            .filter_map(|(at, ty)| Some((at, self.attribute(extension(ty)?, 0))))
            .chain(result)
            .collect()
    }

    fn declare_function(&mut self, function: &Function) -> Result<()> {
        let ty = self.function_type(&function.signature);
        let declared = self.module.add_function(&self.device.symbol(&function.name), ty, None);
        self.functions.push(declared);
        self.link(declared.as_global_value(), &function.linkage, function.body.is_some());
        for (at, attribute) in self.extensions(&function.signature) {
            declared.add_attribute(at, attribute);
        }
        for (index, param) in self.passed(&function.signature) {
            for (name, value) in self.promises(param) {
                declared.add_attribute(AttributeLoc::Param(index), self.attribute(name, value));
            }
            // The library's slow paths keep no address. Unless a caller in another unit is told so, it
            // must reload what it lent them after every store.
            let is_slow_path = function.attributes.library && function.attributes.cold;
            if is_slow_path && param.access == Access::Exclusive {
                declared.add_attribute(AttributeLoc::Param(index), self.attribute("captures", 0));
            }
        }

        self.bound_lengths(&function.signature, declared);

        let attributes = &function.attributes;
        let for_size = self.request.level == Level::Size;
        let flags = [
            ("nounwind", true),
            ("noreturn", attributes.never_returns),
            ("cold", attributes.cold || attributes.never_returns && attributes.no_inline),
            // A declared stack belongs to the function's own frame.
            ("noinline", attributes.no_inline || attributes.naked || attributes.stack.is_some()),
            ("naked", attributes.naked),
            // A function that shares a name with one of libc's needn't share its meaning.
            ("nobuiltin", function.linkage != Linkage::Internal),
            ("optsize", for_size),
            // `minsize` turns even shifts into calls of builtins.
            ("minsize", for_size && !self.request.defines_builtins),
        ];
        for (name, _) in flags.into_iter().filter(|(_, wanted)| *wanted) {
            declared.add_attribute(AttributeLoc::Function, self.attribute(name, 0));
        }
        if attributes.never_returns && attributes.no_inline && !for_size {
            // A check shouldn't keep the function that has it from being inlined.
            let cost = self.context.create_string_attribute("call-inline-cost", "0");
            declared.add_attribute(AttributeLoc::Function, cost);
        }
        if function.body.is_some() {
            let set = |key: &str, value: &str| {
                declared.add_attribute(
                    AttributeLoc::Function,
                    self.context.create_string_attribute(key, value),
                );
            };
            // Endless recursion must run out of stack.
            set("disable-tail-calls", "true");
            if self.request.defines_builtins {
                set("no-builtins", "");
            }
            ABSENT_ROUTINES.iter().for_each(|name| set(&format!("no-builtin-{name}"), ""));
            if let Some(section) = &attributes.section {
                declared.set_section(Some(section));
            }
            if let Some(align) = attributes.align {
                declared.as_global_value().set_alignment(align as u32);
            }
        }
        self.device.decorate(self, function, declared)
    }

    /// A slice's length follows its address, and its bytes fit a signed word.
    fn bound_lengths(&self, signature: &Signature, declared: FunctionValue<'ctx>) {
        let types = &self.ir.types;
        let passed: Vec<_> = self.passed(signature).filter(|_| !signature.c_convention).collect();
        for (&(_, address), &(at, length)) in passed.iter().zip(passed.iter().skip(1)) {
            let run = types.pointee(address.ty).map(|run| &types[run]);
            let Some(&TypeKind::Run(element)) = run.filter(|_| length.ty == types.word()) else {
                continue;
            };
            let bits = self.word().get_bit_width();
            let end = (u64::MAX >> (65 - bits)) / types.size(element).max(1) + 1;
            let kind = Attribute::get_named_enum_kind_id("range");
            // SAFETY: each bound is one word, which holds this many bits.
            let range = unsafe {
                Attribute::new(LLVMCreateConstantRangeAttribute(
                    self.context.raw(),
                    kind,
                    bits,
                    &0,
                    &end,
                ))
            };
            declared.add_attribute(AttributeLoc::Param(at), range);
        }
    }

    /// What a parameter's [`Access`] lets LLVM assume.
    fn promises(&self, param: &Param) -> Vec<(&'static str, u64)> {
        let types = &self.ir.types;
        let Some(place) = types.pointee(param.ty).filter(|_| param.access != Access::Unknown)
        else {
            return vec![];
        };
        let mut promises = vec![("noalias", 0)];
        if param.access == Access::Shared {
            promises.push(("readonly", 0));
        }
        // An empty run, like any place of no size, may have any address.
        if types.size(place) > 0 && !matches!(types[place], TypeKind::Run(_)) {
            promises
                .extend([("dereferenceable", types.size(place)), ("align", types.align(place))]);
            if param.access != Access::Shared {
                promises.push(("writable", 0));
            }
        }
        promises
    }

    /// Any visibility but the default tells LLVM that the symbol needs no offset table.
    fn link(&self, declared: GlobalValue, linkage: &Linkage, defined: bool) {
        let request = self.request;
        match linkage {
            Linkage::Internal if defined && request.self_contained => {
                declared.set_linkage(LlvmLinkage::Internal)
            }
            Linkage::Internal => declared.set_visibility(GlobalVisibility::Hidden),
            // Another library, or the program itself, may bring its own.
            Linkage::Exported if defined && request.defines_builtins => {
                declared.set_linkage(LlvmLinkage::WeakODR);
                declared.set_visibility(GlobalVisibility::Hidden);
            }
            _ if request.target.is_board() => declared.set_visibility(GlobalVisibility::Protected),
            Linkage::Exported | Linkage::Imported { .. } => {}
        }
    }

    /// Gives the contents that are still to be set, once every global that they may name exists.
    fn declare_global(&mut self, global: &Global) -> Option<Image> {
        let types = &self.ir.types;
        let image = global
            .value
            .as_ref()
            .filter(|value| !value.is_zero())
            .map(|value| value.image(global.ty, types));
        let ty = match &image {
            Some(image) => {
                let parts = self.parts(image, |_| self.pointer().const_null().into());
                self.context.const_struct(&parts, true).get_type().into()
            }
            // A linker symbol says where something starts, and nothing of its size.
            None if matches!(global.linkage, Linkage::Imported { .. }) => self.bytes(0).into(),
            None => self.stored(global.ty),
        };
        let declared = self.module.add_global(ty, None, &self.device.symbol(&global.name));
        self.globals.push(declared);
        self.link(declared, &global.linkage, global.value.is_some());
        declared.set_constant(!global.mutable);
        declared.set_unnamed_addr(!global.mutable && global.linkage == Linkage::Internal);
        declared.set_alignment(global.align as u32);
        if let Some(section) = &global.section {
            declared.set_section(Some(section));
        }
        if global.value.is_some() && image.is_none() {
            declared.set_initializer(&ty.const_zero());
        }
        image
    }

    /// An image as runs of bytes with addresses between them.
    fn parts(
        &self,
        image: &Image,
        address: impl Fn(tine_ir::Symbol) -> BasicValueEnum<'ctx>,
    ) -> Vec<BasicValueEnum<'ctx>> {
        let mut parts = vec![];
        let mut done = 0;
        let end = (image.bytes.len() as u64, None);
        for (offset, symbol) in
            image.addresses.iter().map(|&(offset, symbol)| (offset, Some(symbol))).chain([end])
        {
            if offset > done {
                parts.push(
                    self.context
                        .const_string(&image.bytes[done as usize..offset as usize], false)
                        .into(),
                );
            }
            parts.extend(symbol.map(&address));
            done = offset + self.ir.types.pointer_bytes();
        }
        parts
    }
}
