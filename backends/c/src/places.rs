//! Places: reading, writing and copying them, and their addresses.

use crate::dialect::suffix;
use crate::expression::Expr;
use crate::function::Writer;
use crate::types::ELEMENTS;
use tine_ir::{Place, Root, Step, Type, TypeKind, Value};

enum Spot {
    /// A variable or a part of one, which its own type reads and writes.
    Named(Expr),
    /// An array that isn't in a struct, or an array's member; `true` if it is named.
    Elements(Expr, bool),
    /// A typed pointer.
    Behind(Expr),
    /// A part of what a pointer leads to.
    Inside(Expr),
    /// A `void *`, for what is packed or has no size.
    Bytes(Expr),
}

impl Spot {
    fn part(expr: Expr, is_named: bool) -> Spot {
        if is_named { Spot::Named(expr) } else { Spot::Inside(expr) }
    }

    /// A pointer of any type.
    fn pointer(self) -> Expr {
        match self {
            Spot::Named(place) | Spot::Inside(place) => place.prefix("&"),
            Spot::Elements(pointer, _) | Spot::Behind(pointer) | Spot::Bytes(pointer) => pointer,
        }
    }

    fn member(self, name: &str) -> (Expr, bool) {
        match self {
            Spot::Named(place) => (place.postfix(&format!(".{name}")), true),
            Spot::Inside(place) => (place.postfix(&format!(".{name}")), false),
            other => (other.pointer().postfix(&format!("->{name}")), false),
        }
    }

    fn moved(self, bytes: &Expr) -> Spot {
        let start = self.pointer();
        Spot::Bytes(if bytes.text == "0" {
            start
        } else {
            Expr::call("tine_offset", &[&start, bytes])
        })
    }
}

impl Writer<'_, '_> {
    fn root(&mut self, root: Root, ty: Type) -> Spot {
        let types = &self.unit.module.types;
        let name = match root {
            Root::Deref(address) => {
                let pointer = self.take(address);
                return match types[ty] {
                    // After the passes, a GPU's buffers and group memory are plain arrays.
                    _ if self.dialect.is_gpu() => Spot::Elements(pointer, true),
                    TypeKind::Run(element) if self.unit.has_size(element) => {
                        Spot::Elements(pointer, false)
                    }
                    _ if self.unit.has_size(ty) => Spot::Behind(pointer),
                    _ => Spot::Bytes(pointer),
                };
            }
            _ if !self.unit.has_size(ty) => {
                return Spot::Bytes(self.unit.literal(Type::PTR, types.align(ty)));
            }
            Root::Global(id) => Expr::atom(&self.unit.globals[id]),
            Root::Local(local) => Expr::atom(&self.locals[local]),
        };
        if types.element(ty).is_some() { Spot::Elements(name, true) } else { Spot::Named(name) }
    }

    fn spot(&mut self, place: &Place) -> (Spot, Type) {
        let types = &self.unit.module.types;
        let mut ty = self.unit.module.root_type(self.body, place.root);
        let mut spot = self.root(place.root, ty);
        for step in &place.path {
            (spot, ty) = match *step {
                Step::Field(index) => {
                    let field = types.fields(ty)[index as usize];
                    if matches!(spot, Spot::Bytes(_))
                        || self.unit.is_packed(ty)
                        || !self.unit.has_size(field)
                    {
                        (spot.moved(&Expr::atom(types.offset(ty, index).to_string())), field)
                    } else {
                        let (member, is_named) =
                            spot.member(&self.unit.aggregate(ty).members[index as usize]);
                        (Spot::part(member, is_named), field)
                    }
                }
                Step::Index(index) => {
                    let element = types.element(ty).expect("only arrays and runs are indexed");
                    let spot = match Self::open(spot) {
                        Spot::Elements(array, is_named) => {
                            let index = self.index(index);
                            Spot::part(array.postfix(&format!("[{}]", index.text)), is_named)
                        }
                        bytes => bytes.moved(&self.distance(index, element)),
                    };
                    (spot, element)
                }
            };
        }
        (spot, ty)
    }

    /// Takes an array out of its struct.
    fn open(spot: Spot) -> Spot {
        match spot {
            Spot::Elements(..) | Spot::Bytes(_) => spot,
            wrapped => {
                let (array, is_named) = wrapped.member(ELEMENTS);
                Spot::Elements(array, is_named)
            }
        }
    }

    fn index(&mut self, index: Value) -> Expr {
        match self.constants.get(&index) {
            Some(&known) if known < 1 << 31 => Expr::atom(known.to_string()),
            // A compiler warns of an index that is a `char`.
            _ if self.type_of(index) == Type::I8 => self.take(index).cast("int"),
            _ => self.take(index),
        }
    }

    /// In bytes.
    fn distance(&mut self, index: Value, element: Type) -> Expr {
        let (index, size) = (self.index(index), self.unit.module.types.size(element));
        match size {
            0 => Expr::atom("0"),
            _ if size == 1 || index.text == "0" => index,
            _ => index.cast("size_t").infix("*", &Expr::atom(size.to_string())),
        }
    }

    pub fn load(&mut self, place: &Place) -> Expr {
        let (spot, ty) = self.spot(place);
        self.reads_memory |=
            !matches!(place.root, Root::Global(id) if !self.unit.module.globals[id].mutable);
        match spot {
            Spot::Named(byte) if ty == Type::BOOL && !self.is_flag(place) => {
                let zero = Expr::atom("0");
                byte.infix("!=", &zero).with_opposite(byte.infix("==", &zero))
            }
            Spot::Named(variable) => variable,
            spot => {
                let loaded = Expr::call(&format!("tine_load_{}", suffix(ty)), &[&spot.pointer()]);
                let is_typed = self.unit.module.types.pointee(ty).is_some();
                if is_typed { loaded.cast(&self.unit.value_type(ty)) } else { loaded }
            }
        }
    }

    /// A whole `Bool` local only ever holds 0 or 1.
    fn is_flag(&self, place: &Place) -> bool {
        matches!(place.root, Root::Local(_)) && place.path.is_empty()
    }

    pub fn store(&mut self, place: &Place, value: Value) {
        let ((spot, ty), value) = (self.spot(place), self.take(value));
        let text = match spot {
            Spot::Named(variable) => {
                if let Root::Local(local) = place.root {
                    *self.assignments.entry(self.locals[local].clone()).or_default() += 1;
                }
                format!("{} = {};", variable.text, value.text)
            }
            spot => format!("tine_store_{}({}, {});", suffix(ty), spot.pointer().text, value.text),
        };
        self.statement(text);
    }

    /// For an atomic on a GPU.
    pub fn cell(&mut self, place: &Place) -> Expr {
        self.spot(place).0.pointer()
    }

    pub fn address(&mut self, place: &Place) -> Expr {
        let (spot, ty) = self.spot(place);
        let is_run = matches!(self.unit.module.types[ty], TypeKind::Run(_));
        let wanted = match self.unit.module.types.element(ty) {
            Some(element) if is_run => self.unit.pointer_to(element),
            _ => self.unit.pointer_to(ty),
        };
        let is_exact = match spot {
            Spot::Elements(..) => is_run,
            Spot::Bytes(_) => false,
            _ => !self.is_constant(place),
        };
        if is_exact { spot.pointer() } else { spot.pointer().cast_pointer(&wanted) }
    }

    fn is_constant(&self, place: &Place) -> bool {
        matches!(place.root, Root::Global(id) if !self.unit.module.globals[id].mutable)
    }

    pub fn elements(&mut self, place: &Place, first: Value, result: Type) -> Expr {
        let (spot, ty) = self.spot(place);
        let types = &self.unit.module.types;
        let element = types.element(ty).expect("only arrays and runs have elements");
        let is_start = self.constants.get(&first) == Some(&0);
        let (pointer, is_exact) = match Self::open(spot) {
            Spot::Elements(array, _) if is_start => (array, !self.is_constant(place)),
            // An empty run may be null, to which not even zero can be added.
            Spot::Elements(array, _) if !matches!(types[ty], TypeKind::Run(_)) => {
                (array.infix("+", &self.index(first)), !self.is_constant(place))
            }
            spot => (spot.moved(&self.distance(first, element)).pointer(), false),
        };
        if is_exact { pointer } else { pointer.cast_pointer(&self.unit.value_type(result)) }
    }

    fn size_of(&mut self, ty: Type) -> String {
        match self.unit.module.types[ty] {
            TypeKind::Array(..) => self.unit.module.types.size(ty).to_string(),
            _ => format!("sizeof({})", self.unit.stored_type(ty)),
        }
    }

    pub fn copy(&mut self, to: &Place, from: &Place) {
        let ((target, ty), (source, _)) = (self.spot(to), self.spot(from));
        if !self.unit.has_size(ty) || to == from {
            return;
        }
        let is_named = |place: &Place| !matches!(place.root, Root::Deref(_));
        let are_apart = is_named(to) && is_named(from) && to.root != from.root;
        let function = if are_apart { "memcpy" } else { "memmove" };
        let (target, source, size) = (target.pointer(), source.pointer(), self.size_of(ty));
        self.statement(format!("{function}({}, {}, {size});", target.text, source.text));
    }

    pub fn zero(&mut self, place: &Place) {
        let (spot, ty) = self.spot(place);
        let text = match (spot, &self.unit.module.types[ty]) {
            _ if !self.unit.has_size(ty) => return,
            (Spot::Elements(array, _), TypeKind::Array(_, len)) if self.dialect.is_gpu() => {
                let index = self.scope.variable("i", self.dialect);
                format!(
                    "for (int {index} = 0; {index} < {len}; {index}++) {}[{index}] = 0;",
                    array.text
                )
            }
            (Spot::Named(variable), _) if self.dialect.is_gpu() => {
                format!("{} = 0;", variable.text)
            }
            (spot, _) => format!("memset({}, 0, {});", spot.pointer().text, self.size_of(ty)),
        };
        self.statement(text);
    }

    pub fn move_elements(&mut self, to: Value, from: Value, count: Value) {
        let types = &self.unit.module.types;
        let element = types.pointee(self.type_of(to)).and_then(|run| types.element(run));
        let bytes = self.distance(count, element.expect("elements move between runs"));
        let [to, from] = [to, from].map(|it| self.take(it));
        self.perform(None, &Expr::call("tine_move", &[&to, &from, &bytes]));
    }
}
