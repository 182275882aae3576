//! The scalars that memory is known to hold, and which writes can change them.

use super::terms::Number;
use cranelift_entity::{EntitySet, SecondaryMap};
use tine_ir::{
    Access, Body, Constant, GlobalId, InstKind, Local, Module, Op, Place, Root, Signature, Step,
    Type, Value, walk,
};

/// Older ones are forgotten, so that a write costs constant time.
const MAX_CELLS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Local(Local),
    Global(GlobalId),
    /// A parameter whose [`Access`] is known.
    Parameter(Value),
    Pointer(Number),
    /// Any address.
    Anywhere,
}

/// Bytes from `start` up to `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub base: Base,
    start: u64,
    end: u64,
    /// The place is all of those bytes, not some element among them.
    pub is_exact: bool,
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub extent: Extent,
    pub ty: Type,
    pub value: Number,
}

/// What holds for a whole function.
pub struct Aliases<'a> {
    module: &'a Module,
    body: &'a Body,
    /// Those whose address is taken.
    escaped_locals: EntitySet<Local>,
    /// The locals that only whole loads and stores name are the rest.
    locals_in_memory: EntitySet<Local>,
    /// Each parameter's access, and whether other addresses are made from it.
    parameters: SecondaryMap<Value, Option<(Access, bool)>>,
}

impl Extent {
    pub const ANYWHERE: Extent =
        Extent { base: Base::Anywhere, start: 0, end: u64::MAX, is_exact: false };
}

impl<'a> Aliases<'a> {
    pub fn new(module: &'a Module, signature: &Signature, body: &'a Body) -> Aliases<'a> {
        let mut aliases = Aliases {
            module,
            body,
            escaped_locals: EntitySet::new(),
            locals_in_memory: EntitySet::new(),
            parameters: SecondaryMap::new(),
        };
        for (&value, param) in body.params.iter().zip(&signature.params) {
            aliases.parameters[value] =
                (param.access != Access::Unknown).then_some((param.access, false));
        }
        walk(&body.block, &mut |inst| aliases.note(&inst.kind));
        aliases
    }

    fn note(&mut self, kind: &InstKind) {
        let mut escape = |value: Value| {
            if let Some((access, false)) = self.parameters[value] {
                self.parameters[value] = Some((access, true));
            }
        };
        match kind {
            InstKind::Store(_, value) => escape(*value),
            InstKind::Let(_, Op::Load(_)) | InstKind::Copy { .. } | InstKind::Zero(_) => {}
            other => other.each_operand(|&value| escape(value)),
        }
        let is_plain = matches!(kind, InstKind::Let(_, Op::Load(_)) | InstKind::Store(..));
        kind.each_place(|place| {
            let Root::Local(local) = place.root else { return };
            if !is_plain || !place.path.is_empty() {
                self.locals_in_memory.insert(local);
            }
            if matches!(kind, InstKind::Let(_, Op::Address(_) | Op::Elements(..))) {
                self.escaped_locals.insert(local);
            }
        });
    }

    /// The local, if the place is one that is no part of memory.
    pub fn variable(&self, place: &Place) -> Option<Local> {
        match place.root {
            Root::Local(local) if !self.locals_in_memory.contains(local) => Some(local),
            _ => None,
        }
    }

    /// `number` gives what is known of a value.
    pub fn extent(&self, place: &Place, number: impl Fn(Value) -> Option<Number>) -> Extent {
        let base = match place.root {
            Root::Local(local) => Base::Local(local),
            Root::Global(global) => Base::Global(global),
            Root::Deref(address) if self.parameters[address].is_some() => Base::Parameter(address),
            Root::Deref(address) => match number(address) {
                Some(address) => Base::Pointer(address),
                None => return Extent::ANYWHERE,
            },
        };
        let types = &self.module.types;
        let (mut ty, mut start) = (self.module.root_type(self.body, place.root), 0u64);
        for &step in &place.path {
            let (part, offset) = match step {
                Step::Field(field) => (types.fields(ty)[field as usize], types.offset(ty, field)),
                Step::Index(index) => {
                    let element = types.element(ty).expect("only arrays and runs are indexed");
                    let index = number(index).and_then(Number::as_constant);
                    let Some(index) = index.and_then(|index| u32::try_from(index).ok()) else {
                        // A run's size counts as zero.
                        let end = if types.size(ty) == 0 {
                            u64::MAX
                        } else {
                            start.saturating_add(types.size(ty))
                        };
                        return Extent { base, start, end, is_exact: false };
                    };
                    (element, types.size(element).saturating_mul(index.into()))
                }
            };
            (ty, start) = (part, start.saturating_add(offset));
        }
        Extent { base, start, end: start.saturating_add(types.size(ty)), is_exact: true }
    }

    /// Whether an address from elsewhere may lead there.
    fn is_exposed(&self, base: Base) -> bool {
        match base {
            Base::Local(local) => self.escaped_locals.contains(local),
            Base::Parameter(value) => self.parameters[value].is_some_and(|(_, escaped)| escaped),
            Base::Global(_) | Base::Pointer(_) | Base::Anywhere => true,
        }
    }

    fn may_change(&self, write: Extent, cell: Extent) -> bool {
        let is_unknown = |base| matches!(base, Base::Pointer(_) | Base::Anywhere);
        match cell.base {
            base if base == write.base => write.start < cell.end && cell.start < write.end,
            Base::Global(global) if !self.module.globals[global].mutable => false,
            Base::Parameter(value)
                if matches!(self.parameters[value], Some((Access::Shared, _))) =>
            {
                false
            }
            base => {
                (is_unknown(base) || is_unknown(write.base))
                    && self.is_exposed(base)
                    && self.is_exposed(write.base)
            }
        }
    }

    /// Other threads of the group may have written anything that they can reach.
    pub fn forget_at_barrier(&self, cells: &mut Vec<Cell>) {
        cells.retain(|cell| match cell.extent.base {
            Base::Parameter(value) => matches!(self.parameters[value], Some((Access::Shared, _))),
            base => matches!(base, Base::Local(_)),
        });
    }

    pub fn forget(&self, cells: &mut Vec<Cell>, write: Extent) {
        cells.retain(|cell| !self.may_change(write, cell.extent));
    }

    /// The bits at a place in a constant.
    pub fn constant(&self, place: &Place, number: impl Fn(Value) -> Number) -> Option<u64> {
        let Root::Global(global) = place.root else { return None };
        let global = &self.module.globals[global];
        let mut constant = global.value.as_ref().filter(|_| !global.mutable)?;
        for &step in &place.path {
            let index = match step {
                Step::Field(field) => field as usize,
                Step::Index(index) => number(index).as_constant()?.try_into().ok()?,
            };
            constant = match constant {
                Constant::Zero => break,
                Constant::Bytes(bytes) => return bytes.get(index).map(|&byte| byte.into()),
                Constant::Aggregate(parts) => parts.get(index)?,
                Constant::Member(member, value) if *member as usize == index => value,
                _ => return None,
            };
        }
        match *constant {
            Constant::Zero => Some(0),
            Constant::Scalar(bits) => Some(bits),
            _ => None,
        }
    }
}

pub fn remember(cells: &mut Vec<Cell>, cell: Cell) {
    if cell.extent.is_exact {
        if cells.len() == MAX_CELLS {
            cells.remove(0);
        }
        cells.push(cell);
    }
}

/// Whether it may write to memory that it doesn't name, or let another thread's writes be seen.
pub fn writes_anywhere(kind: &InstKind) -> bool {
    match kind {
        InstKind::Let(_, op) => crate::edit::has_effect(op) || matches!(op, Op::IsUnique(_)),
        InstKind::MoveElements { .. }
        | InstKind::VolatileStore { .. }
        | InstKind::AtomicStore { .. }
        | InstKind::Fence
        | InstKind::Barrier
        | InstKind::Call { .. }
        | InstKind::Asm(_)
        | InstKind::Launch { .. }
        | InstKind::Retain(_)
        | InstKind::Release { .. }
        | InstKind::Free { .. } => true,
        _ => false,
    }
}
