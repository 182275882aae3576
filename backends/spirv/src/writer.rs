//! The module being written: its types, constants and variables.
//!
//! Every number is held as an unsigned integer of 32 or 64 bits, with zeros above its own width.
//! That goes for floats too, so nothing but arithmetic can change their bits.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, InsertPoint, Instruction, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, GlslStd450Op,
    MemoryModel, Op, StorageClass, Word,
};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use tine_ir::{Constant, FuncId, GlobalId, Module, Type, TypeKind};

pub struct Writer<'a> {
    pub module: &'a Module,
    pub builder: Builder,
    glsl: Word,
    types: FxHashMap<Type, Word>,
    constants: FxHashMap<(Word, u64), Word>,
    functions: FxHashMap<FuncId, Word>,
    globals: FxHashMap<GlobalId, Word>,
    /// By the size of their elements.
    buffer_types: FxHashMap<u64, Word>,
    /// The widths of the floats that the device computes with.
    float_widths: BTreeSet<u32>,
    /// The variables that any entry point may use.
    shared_variables: Vec<Word>,
    entry_points: Vec<EntryPoint>,
}

pub struct EntryPoint {
    pub function: Word,
    pub name: String,
    pub threads: u32,
    pub variables: Vec<Word>,
}

impl<'a> Writer<'a> {
    pub fn new(module: &'a Module) -> Writer<'a> {
        let mut builder = Builder::new();
        builder.set_version(1, 5);
        builder.capability(Capability::Shader);
        builder.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        Writer {
            module,
            glsl: builder.ext_inst_import("GLSL.std.450"),
            builder,
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            functions: FxHashMap::default(),
            globals: FxHashMap::default(),
            buffer_types: FxHashMap::default(),
            float_widths: BTreeSet::new(),
            shared_variables: vec![],
            entry_points: vec![],
        }
    }

    pub fn add_entry_point(&mut self, entry: EntryPoint) {
        self.entry_points.push(entry);
    }

    pub fn finish(mut self) -> Vec<u32> {
        if !self.float_widths.is_empty() {
            self.require(Capability::RoundingModeRTE);
            self.require(Capability::SignedZeroInfNanPreserve);
        }
        for entry in self.entry_points {
            let variables = [&entry.variables[..], &self.shared_variables].concat();
            self.builder.entry_point(
                ExecutionModel::GLCompute,
                entry.function,
                entry.name,
                variables,
            );
            self.builder.execution_mode(
                entry.function,
                ExecutionMode::LocalSize,
                [entry.threads, 1, 1],
            );
            for &bits in &self.float_widths {
                for mode in
                    [ExecutionMode::RoundingModeRTE, ExecutionMode::SignedZeroInfNanPreserve]
                {
                    self.builder.execution_mode(entry.function, mode, [bits]);
                }
            }
        }
        self.builder.module().assemble()
    }

    pub fn require(&mut self, capability: Capability) {
        let declared = &self.builder.module_ref().capabilities;
        if !declared.iter().any(|it| it.operands[0] == Operand::Capability(capability)) {
            self.builder.capability(capability);
        }
    }

    /// A number's own width.
    pub fn bits(&self, ty: Type) -> u32 {
        self.module.types.size(ty) as u32 * 8
    }

    /// The IR's type for what a number is held in.
    pub fn container(&self, ty: Type) -> Type {
        if self.bits(ty) == 64 { Type::U64 } else { Type::U32 }
    }

    /// What a scalar, or an array of cells, is held in.
    pub fn ty(&mut self, ty: Type) -> Word {
        if let Some(&known) = self.types.get(&ty) {
            return known;
        }
        let made = match self.module.types[ty] {
            TypeKind::Bool => self.builder.type_bool(),
            TypeKind::Array(cell, len) => {
                let (cell, len) = (self.ty(cell), self.constant(Type::U32, len));
                self.builder.type_array(cell, len)
            }
            _ if self.bits(ty) == 64 => {
                self.require(Capability::Int64);
                self.builder.type_int(64, 0)
            }
            _ => self.builder.type_int(32, 0),
        };
        self.types.insert(ty, made);
        made
    }

    /// The type in which the device computes with `F32` or `F64`.
    pub fn float_type(&mut self, ty: Type) -> Word {
        if ty == Type::F64 {
            self.require(Capability::Float64);
        }
        self.float_widths.insert(self.bits(ty));
        self.builder.type_float(self.bits(ty), None)
    }

    /// The type of a buffer's elements, which have their own width.
    pub fn stored_type(&mut self, bytes: u64) -> Word {
        match bytes {
            1 => self.require(Capability::StorageBuffer8BitAccess),
            2 => self.require(Capability::StorageBuffer16BitAccess),
            8 => self.require(Capability::Int64),
            _ => {}
        }
        self.builder.type_int(bytes as u32 * 8, 0)
    }

    pub fn pointer(&mut self, class: StorageClass, to: Word) -> Word {
        self.builder.type_pointer(None, class, to)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Word {
        let (held_in, wide) = (self.ty(ty), self.bits(ty) == 64);
        *self.constants.entry((held_in, bits)).or_insert_with(|| match ty {
            Type::BOOL if bits == 0 => self.builder.constant_false(held_in),
            Type::BOOL => self.builder.constant_true(held_in),
            _ if wide => self.builder.constant_bit64(held_in, bits),
            _ => self.builder.constant_bit32(held_in, bits as u32),
        })
    }

    pub fn zero(&mut self, array: Type) -> Word {
        let held_in = self.ty(array);
        *self.constants.entry((held_in, 0)).or_insert_with(|| self.builder.constant_null(held_in))
    }

    pub fn function(&mut self, id: FuncId) -> Word {
        *self.functions.entry(id).or_insert_with(|| self.builder.id())
    }

    /// A constant array of cells; `None` for any other global.
    pub fn global(&mut self, id: GlobalId) -> Option<Word> {
        if let Some(&known) = self.globals.get(&id) {
            return Some(known);
        }
        let global = &self.module.globals[id];
        let cell = self.module.types.element(global.ty)?;
        let Some(Constant::Aggregate(cells)) = &global.value else { return None };
        let cells = cells.iter().map(|value| match value {
            Constant::Scalar(bits) => Some(self.constant(cell, *bits)),
            _ => None,
        });
        let (cells, ty) = (cells.collect::<Option<Vec<_>>>()?, self.ty(global.ty));
        let value = self.builder.constant_composite(ty, cells);
        let variable = self.module_variable(StorageClass::Private, ty, Some(value));
        self.shared_variables.push(variable);
        self.globals.insert(id, variable);
        Some(variable)
    }

    /// A view of a storage buffer as unsigned elements of this size.
    pub fn buffer(&mut self, binding: u32, bytes: u64) -> Word {
        let element = self.stored_type(bytes);
        let block = *self.buffer_types.entry(bytes).or_insert_with(|| {
            let run = self.builder.type_runtime_array(element);
            self.builder.decorate(
                run,
                Decoration::ArrayStride,
                [Operand::LiteralBit32(bytes as u32)],
            );
            let block = self.builder.type_struct([run]);
            self.builder.decorate(block, Decoration::Block, []);
            self.builder.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
            block
        });
        let variable = self.module_variable(StorageClass::StorageBuffer, block, None);
        self.builder.decorate(variable, Decoration::DescriptorSet, [Operand::LiteralBit32(0)]);
        self.builder.decorate(variable, Decoration::Binding, [Operand::LiteralBit32(binding)]);
        variable
    }

    /// A vector of three `U32`s: its variable, and its value.
    pub fn built_in(&mut self, which: BuiltIn) -> (Word, Word) {
        let uint = self.ty(Type::U32);
        let vector = self.builder.type_vector(uint, 3);
        let variable = self.module_variable(StorageClass::Input, vector, None);
        self.builder.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(which)]);
        (variable, self.value(Op::Load, vector, &[variable]))
    }

    pub fn module_variable(&mut self, class: StorageClass, ty: Word, value: Option<Word>) -> Word {
        let (pointer, id) = (self.pointer(class, ty), self.builder.id());
        let operands = [Some(Operand::StorageClass(class)), value.map(Operand::IdRef)];
        let operands = operands.into_iter().flatten().collect();
        let variable = Instruction::new(Op::Variable, Some(pointer), Some(id), operands);
        self.builder.insert_types_global_values(InsertPoint::End, variable);
        id
    }

    pub fn push(&mut self, op: Op, result: Option<(Word, Word)>, operands: Vec<Operand>) {
        let (ty, id) = result.unzip();
        let inserted = self
            .builder
            .insert_into_block(InsertPoint::End, Instruction::new(op, ty, id, operands));
        inserted.expect("instructions are written only while a block is open");
    }

    pub fn value_with(&mut self, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        let id = self.builder.id();
        self.push(op, Some((ty, id)), operands);
        id
    }

    pub fn value(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        self.value_with(op, ty, ids(operands))
    }

    /// An instruction whose result is held as `ty` is.
    pub fn op(&mut self, op: Op, ty: Type, operands: &[Word]) -> Word {
        let ty = self.ty(ty);
        self.value(op, ty, operands)
    }

    /// An instruction whose second operand is a constant of its own type.
    pub fn op_with(&mut self, op: Op, ty: Type, left: Word, right: u64) -> Word {
        let right = self.constant(ty, right);
        self.op(op, ty, &[left, right])
    }

    pub fn extended(&mut self, op: GlslStd450Op, ty: Word, operand: Word) -> Word {
        let operands = vec![
            Operand::IdRef(self.glsl),
            Operand::LiteralExtInstInteger(op as u32),
            Operand::IdRef(operand),
        ];
        self.value_with(Op::ExtInst, ty, operands)
    }
}

pub fn ids(words: &[Word]) -> Vec<Operand> {
    words.iter().copied().map(Operand::IdRef).collect()
}
