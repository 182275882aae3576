//! What only a kernel's own body has: its thread's ids, and group memory.

use super::Writer;
use super::env::Env;
use tine_check::def::FunctionKind;
use tine_check::hir::{self, ExprId, ExprKind, LocalId};
use tine_diagnostic::Code;
use tine_ir::{self as ir, InstKind, Op, Place, Type, Value};

/// No GPU promises a group more.
const MAX_GROUP_BYTES: u64 = 48 << 10;

impl<'p> Writer<'_, 'p> {
    /// Reads the ids at the start, where a block that becomes a function can capture them.
    pub(super) fn read_thread_values(&mut self, env: &Env<'p>) {
        let body = env.body();
        body.walk(body.value, &mut |id| {
            if let ExprKind::Thread(which, axis) = body[id].kind {
                let which = thread_value(which);
                let read = || self.b.op(Type::I64, Op::Thread(which, axis));
                self.thread_values.entry((which, axis)).or_insert_with(read);
            }
        });
    }

    pub(super) fn thread_value(&mut self, which: hir::ThreadValue, axis: u8) -> Value {
        let which = thread_value(which);
        let known = self.thread_values.get(&(which, axis)).copied();
        known.unwrap_or_else(|| self.b.op(Type::I64, Op::Thread(which, axis)))
    }

    /// The array, if `value` is a call of `shared`. With no barrier no thread can see what another
    /// writes, so each has its own.
    pub(super) fn group_memory(
        &mut self,
        env: &Env<'p>,
        local: LocalId,
        value: ExprId,
    ) -> Option<Place> {
        let (body, program) = (env.body(), self.lowerer.program);
        let grid = body.grid.as_ref()?;
        let ExprKind::Call { callee, .. } = body[value].kind else { return None };
        if program.signature(callee).kind != FunctionKind::Intrinsic
            || program.name(callee) != "shared"
        {
            return None;
        }
        let ty = self.ty(env, value);
        let array = self.lowerer.repr(ty).ir;
        if self.lowerer.module.types.size(array) > MAX_GROUP_BYTES {
            let message = format!(
                "`{}` needs over {} KiB of group memory",
                body[local].name,
                MAX_GROUP_BYTES >> 10
            );
            self.lowerer.error(
                Code::BeyondKernelLimits,
                message,
                "work on a smaller tile at a time",
            );
        }
        if !grid.has_barrier {
            let place = self.variable(env, local);
            self.b.push(InstKind::Zero(place.clone()));
            return Some(place);
        }
        let address = self.lowerer.module.types.reference(array);
        Some(Place::behind(self.b.op(address, Op::GroupMemory(local.0))))
    }
}

fn thread_value(which: hir::ThreadValue) -> ir::ThreadValue {
    match which {
        hir::ThreadValue::Gid => ir::ThreadValue::Gid,
        hir::ThreadValue::Lid => ir::ThreadValue::Lid,
        hir::ThreadValue::GroupId => ir::ThreadValue::GroupId,
        hir::ThreadValue::GroupSize => ir::ThreadValue::GroupSize,
        hir::ThreadValue::GridSize => ir::ThreadValue::GridSize,
    }
}
