//! The fields of `bits` types.

use super::{Where, Writer};
use tine_check::def::{BitField, Shape};
use tine_check::ty::{Ty, TyKind};
use tine_ir::{BinaryOp, Comparison, Reason, Type, Value};

impl<'p> Writer<'_, 'p> {
    /// None for other types.
    pub(super) fn bit_fields(&self, ty: Ty) -> &'p [BitField] {
        match ty.kind() {
            TyKind::Named(def, _)
                if let Shape::Bits(_, fields) = &self.lowerer.program.type_def(*def).shape =>
            {
                fields
            }
            _ => &[],
        }
    }

    pub(super) fn extract_bits(&mut self, raw: Value, ty: Ty, index: u32, at: Where) -> Value {
        let field = &self.bit_fields(ty)[index as usize];
        let field_ty = self.lowerer.concrete(field.ty, &[]);
        let result = self.lowerer.repr(field_ty).ir;
        let bits = self.b.type_of(raw).as_int().expect("a `bits` type is an integer").0;
        let raw = self.b.convert(raw, Type::int(bits, result.is_signed()));
        let value = if result.is_signed() {
            let at_top = self.b.binary_with(
                BinaryOp::Shl,
                raw,
                (u32::from(bits) - field.low - field.width).into(),
            );
            self.b.binary_with(BinaryOp::Shr, at_top, (u32::from(bits) - field.width).into())
        } else {
            let at_bottom = self.b.binary_with(BinaryOp::Shr, raw, field.low.into());
            self.b.binary_with(BinaryOp::And, at_bottom, (1 << field.width) - 1)
        };
        if result == Type::BOOL {
            return self.b.compare_with(Comparison::Ne, value, 0);
        }
        let value = self.b.convert(value, result);
        // A device, or `from_raw`, can leave a pattern there that no variant has.
        if let Some(sum) = self.lowerer.sum(field_ty)
            && (sum.variants.len() as u128) < 1 << field.width
        {
            let mut is_variant = self.b.int(Type::BOOL, 0);
            for variant in &sum.variants {
                let is_this = self.b.compare_with(Comparison::Eq, value, variant.tag);
                is_variant = self.b.binary(BinaryOp::Or, is_variant, is_this);
            }
            self.check(is_variant, Reason::Conversion, at);
        }
        value
    }

    pub(super) fn insert_bits(
        &mut self,
        raw: Value,
        ty: Ty,
        index: u32,
        value: Value,
        at: Where,
    ) -> Value {
        let field = &self.bit_fields(ty)[index as usize];
        let mask = (1i128 << field.width) - 1;
        let range =
            if self.b.type_of(value).is_signed() { (-(mask + 1) / 2, mask / 2) } else { (0, mask) };
        for fits in self.within(value, range) {
            self.check(fits, Reason::Conversion, at);
        }
        let value = self.b.convert(value, self.b.type_of(raw));
        let value = self.b.binary_with(BinaryOp::And, value, mask);
        let value = self.b.binary_with(BinaryOp::Shl, value, field.low.into());
        let others = self.b.binary_with(BinaryOp::And, raw, !(mask << field.low));
        self.b.binary(BinaryOp::Or, others, value)
    }
}
