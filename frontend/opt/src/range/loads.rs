//! What is known of a number that is loaded.

use super::interval::Interval;
use super::memory::{Cell, remember};
use super::walk::{Held, State, Walker};
use crate::split::is_overlay;
use tine_ir::list::LEN;
use tine_ir::{Op, Place, Step, Type};

impl Walker<'_> {
    pub fn load(&mut self, state: &mut State, ty: Type, place: &Place) -> Held {
        let bounds = Interval::of(ty, &self.module.types);
        if let Some(local) = self.aliases.variable(place) {
            return state.variables.get(local.as_u32()).copied().unwrap_or_else(|| {
                let held = Held { number: self.terms.unknown(bounds), drift: None };
                *state.variables.slot(local.as_u32()).insert(held)
            });
        }
        let extent = self.extent(state, place);
        let number = if let Some(cell) =
            state.cells.iter().find(|cell| (cell.extent, cell.ty) == (extent, ty))
        {
            cell.value
        } else if let Some(bits) = self.aliases.constant(place, |value| self.number(state, value)) {
            self.compute(state, ty, &Op::Const(bits))
        } else {
            // A length fits a signed word.
            let high = if self.is_length(place) { bounds.high / 2 } else { bounds.high };
            let value = self.terms.unknown(Interval { high, ..bounds });
            remember(&mut state.cells, Cell { extent, ty, value });
            value
        };
        Held { number, drift: None }
    }

    /// A pass may load a list's length ahead of the test of a sum's tag. The word may then be another
    /// variant's field, of which nothing is known.
    fn is_length(&self, place: &Place) -> bool {
        let [way @ .., Step::Field(LEN)] = &place.path[..] else { return false };
        let types = &self.module.types;
        let mut ty = self.module.root_type(self.body, place.root);
        for &step in way {
            ty = match step {
                _ if is_overlay(types, ty) => return false,
                Step::Field(field) => types.fields(ty)[field as usize],
                Step::Index(_) => types.element(ty).expect("only arrays and runs are indexed"),
            };
        }
        types.is_list(ty)
    }
}
