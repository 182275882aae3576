//! What the runtime needs from the modules of a user's board.

use super::{Entity, Origin, Program};
use crate::effect;
use crate::ty::Ty;
use tine_diagnostic::{Code, Diagnostic, Location};

struct Needed {
    module: &'static str,
    name: &'static str,
    param: Option<Ty>,
    result: Ty,
    /// The rest of its signature, as a user would write it.
    written: &'static str,
}

impl Program {
    pub(super) fn check_board_modules(&self) -> Vec<Diagnostic> {
        let (board, clock) = ("std.board", "std.support.clock");
        let (byte, int, unit) = (Ty::byte(), Ty::int(), Ty::unit());
        let needs =
            |module, name, param, result, written| Needed { module, name, param, result, written };
        let all = [
            needs(board, "init", None, unit, "()"),
            needs(board, "put", Some(byte), unit, "(byte: U8)"),
            needs(board, "exit", Some(byte), unit, "(status: U8)"),
            needs(clock, "init", None, unit, "()"),
            needs(clock, "hz", None, int, "() -> Int"),
            needs(clock, "now", None, int, "() -> Int"),
            needs(clock, "wake_at", Some(int), unit, "(deadline: Int)"),
        ];
        all.iter().filter_map(|needed| self.unmet(needed)).collect()
    }

    fn unmet(&self, needed: &Needed) -> Option<Diagnostic> {
        let &Needed { module, name, param, result, written } = needed;
        let id = self.module_named(module).filter(|&id| self.module(id).origin == Origin::Board)?;
        let (message, at) = match self.item_in(id, name) {
            Some((Entity::Def(def), _)) if self.is_incomplete(def) => return None,
            Some((Entity::Def(def), is_pub)) if self.is_function(def) => {
                let ty = &self.signature(def).ty;
                let params = ty.params.iter().map(|it| (it.ty, it.by_mut_ref));
                let fits = params.eq(param.map(|ty| (ty, false)))
                    && (ty.result == result || ty.result == Ty::never())
                    && ty.effects.fails.is_empty()
                    && (name != "put" || ty.effects.plain & effect::LOG == 0);
                if fits && is_pub && !self.is_generic(def) {
                    return None;
                }
                (format!("`{name}` is not as the runtime needs it"), self.locate_name(def))
            }
            _ => {
                let at = Location { module: module.into(), bytes: 0..0 };
                (format!("this module has no function `{name}`, which the runtime needs"), at)
            }
        };
        let barred = if name == "put" { "`fail` or `log`" } else { "`fail`" };
        let hint = format!("write `pub fn {name}{written}`, with any effects but {barred}");
        Some(Diagnostic::new(Code::BadBoardModule, message, at).hint(hint))
    }
}
