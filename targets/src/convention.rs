//! Where C puts arguments and results, on each target.
//!
//! A call is reduced to one whose parameters are only words and floats, which every back end
//! passes alike: each takes the next register of its class, and words go on to the stack once
//! those run out.

use crate::{Arch, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    SystemV,
    Aapcs64,
    Aapcs {
        hard_float: bool,
    },
    /// `float` is the size of the widest float that goes in a float register, or zero.
    RiscV {
        word: u64,
        float: u64,
    },
}

/// What a convention needs to know of a type.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
    /// Arm ignores the alignment that a record asks for itself, and goes by its members'.
    pub member_align: u64,
    /// In order. They may be left out past [`Layout::LARGEST_IN_REGISTERS`] bytes.
    pub scalars: Vec<Scalar>,
    pub is_record: bool,
    pub has_union: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub offset: u64,
    pub size: u64,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Pointer,
    Float,
}

/// Bytes of a value that travel as one float, or in the low end of one word. They may run up to a
/// word past the value's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub offset: u64,
    pub size: u64,
    pub as_float: bool,
}

/// A parameter of the reduced call. Its number is that of the argument that it carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A scalar, as itself.
    Whole(usize),
    Part(usize, Piece),
    /// The address of a copy that the callee may change.
    Copy(usize),
    UnusedWord,
    UnusedFloat,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Returned {
    /// A scalar, or nothing.
    Directly,
    InRegisters(Vec<Piece>),
    /// Through an address that the caller passes ahead of the slots.
    InMemory,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub slots: Vec<Slot>,
    pub result: Returned,
}

impl Target {
    pub fn convention(&self) -> Convention {
        match self.arch {
            Arch::X86_64 => Convention::SystemV,
            Arch::Aarch64 => Convention::Aapcs64,
            Arch::Thumb => Convention::Aapcs { hard_float: self.triple.ends_with("hf") },
            Arch::Riscv64 | Arch::Riscv32 => {
                let has_doubles = self.features.iter().any(|feature| feature == "+d");
                let float = match self.abi.as_ref().map(|abi| abi.chars().last()) {
                    Some(Some('d')) => 8,
                    Some(Some('f')) => 4,
                    None if has_doubles => 8,
                    _ => 0,
                };
                Convention::RiscV { word: self.pointer_bytes(), float }
            }
        }
    }
}

impl Layout {
    /// Four doubles, on Arm.
    pub const LARGEST_IN_REGISTERS: u64 = 32;

    /// Its floats, if it is one to four of one type and nothing else.
    fn like_floats(&self) -> Option<Vec<Piece>> {
        let first = self.scalars.first()?;
        let alike = self.scalars.iter().all(|it| it.kind == Kind::Float && it.size == first.size);
        let count = self.scalars.len() as u64;
        (alike && count <= 4 && count * first.size == self.size)
            .then(|| self.scalars.iter().map(Scalar::piece).collect())
    }
}

impl Scalar {
    fn piece(&self) -> Piece {
        Piece { offset: self.offset, size: self.size, as_float: self.kind == Kind::Float }
    }
}

impl Convention {
    /// `fixed` is how many of the arguments come before a `...`.
    pub fn plan(self, args: &[Layout], fixed: Option<usize>, result: Option<&Layout>) -> Plan {
        let (word, word_registers) = match self {
            Convention::SystemV => (8, 6),
            Convention::Aapcs64 => (8, 8),
            Convention::Aapcs { .. } => (4, 4),
            Convention::RiscV { word, .. } => (word, 8),
        };
        let mut call = Call { word, word_registers, ..Call::default() };
        let hard_float = self == Convention::Aapcs { hard_float: true } && fixed.is_none();
        let result = match result.filter(|it| it.is_record && it.size > 0) {
            None => Returned::Directly,
            Some(record) => {
                let pieces = self.result_registers(record, word, hard_float);
                pieces.map_or(Returned::InMemory, Returned::InRegisters)
            }
        };
        // AArch64 has a register for this address alone.
        call.word_registers -= usize::from(result == Returned::InMemory && self != Self::Aapcs64);
        let floats = args.iter().flat_map(|it| &it.scalars).filter(|it| it.kind == Kind::Float);
        if fixed.is_none() && floats.count() <= 8 && args.iter().all(|it| !it.is_record) {
            return Plan { slots: (0..args.len()).map(Slot::Whole).collect(), result };
        }
        for (index, layout) in args.iter().enumerate().filter(|(_, layout)| layout.size > 0) {
            let arg = Argument { index, layout, word };
            match self {
                Convention::SystemV => call.system_v(arg),
                Convention::Aapcs64 => call.aapcs64(arg),
                Convention::Aapcs { .. } => call.aapcs(arg, hard_float),
                Convention::RiscV { float, .. } => {
                    call.risc_v(arg, float, fixed.is_some_and(|fixed| index >= fixed));
                }
            }
        }
        Plan { slots: call.into_slots(), result }
    }

    fn result_registers(self, record: &Layout, word: u64, hard_float: bool) -> Option<Vec<Piece>> {
        let in_words = |most: u64| (record.size <= most * word).then(|| words(record.size, word));
        match self {
            Convention::SystemV => eightbytes(record),
            Convention::Aapcs64 => record.like_floats().or_else(|| in_words(2)),
            Convention::Aapcs { .. } => {
                record.like_floats().filter(|_| hard_float).or_else(|| in_words(1))
            }
            Convention::RiscV { float, .. } => {
                flattened(record, word, float).or_else(|| in_words(2))
            }
        }
    }
}

fn words(size: u64, word: u64) -> Vec<Piece> {
    let piece = |index| Piece { offset: index * word, size: word, as_float: false };
    (0..size.div_ceil(word)).map(piece).collect()
}

/// System V's classes. Eight bytes that are only padding take no register.
fn eightbytes(layout: &Layout) -> Option<Vec<Piece>> {
    if layout.size > 16 || layout.scalars.iter().any(|it| it.offset % it.size != 0) {
        return None;
    }
    let classify = |piece: Piece| {
        let mut inside = layout.scalars.iter().filter(|it| it.offset / 8 == piece.offset / 8);
        inside.clone().next()?;
        Some(Piece { as_float: inside.all(|it| it.kind == Kind::Float), ..piece })
    };
    Some(words(layout.size, 8).into_iter().filter_map(classify).collect())
}

/// On RISC-V one float, two floats, or a float and an integer go in registers of their own classes.
fn flattened(layout: &Layout, word: u64, float: u64) -> Option<Vec<Piece>> {
    let fits = |scalar: &Scalar| match scalar.kind {
        Kind::Integer => scalar.size <= word,
        Kind::Float => scalar.size <= float,
        Kind::Pointer => false,
    };
    let scalars = &layout.scalars;
    let has_float = scalars.iter().any(|it| it.kind == Kind::Float);
    (has_float && !layout.has_union && scalars.len() <= 2 && scalars.iter().all(fits))
        .then(|| scalars.iter().map(Scalar::piece).collect())
}

#[derive(Clone, Copy)]
struct Argument<'a> {
    index: usize,
    layout: &'a Layout,
    word: u64,
}

impl Argument<'_> {
    fn slot(self, piece: Piece) -> Slot {
        let Layout { is_record, size, scalars, .. } = self.layout;
        if !is_record && *size <= piece.size && piece.as_float == (scalars[0].kind == Kind::Float) {
            return Slot::Whole(self.index);
        }
        Slot::Part(self.index, piece)
    }

    fn words(self) -> Vec<Slot> {
        words(self.layout.size, self.word).into_iter().map(|piece| self.slot(piece)).collect()
    }
}

#[derive(Default)]
struct Call {
    word: u64,
    word_registers: usize,
    words: Vec<Slot>,
    floats: Vec<Slot>,
    /// Once a float aggregate has gone to the stack, Arm uses no more float registers.
    floats_are_closed: bool,
    stack: Vec<Slot>,
}

impl Call {
    fn words_left(&self) -> usize {
        self.word_registers - self.words.len()
    }

    fn close_words(&mut self) {
        self.words.resize(self.word_registers, Slot::UnusedWord);
    }

    /// The number of registers is even, so this counts from the end.
    fn skip_to_even_word(&mut self) {
        if self.words_left() % 2 == 1 {
            self.words.push(Slot::UnusedWord);
        }
    }

    fn push_stack(&mut self, slots: Vec<Slot>, align: u64) {
        let start = self.stack.len().next_multiple_of((align / self.word).max(1) as usize);
        self.stack.resize(start, Slot::UnusedWord);
        self.stack.extend(slots);
    }

    /// Uses registers for all the pieces, or for none.
    fn try_registers(&mut self, arg: Argument, pieces: &[Piece]) -> bool {
        let floats = pieces.iter().filter(|piece| piece.as_float).count();
        if self.floats.len() + floats > 8 || pieces.len() - floats > self.words_left() {
            return false;
        }
        for &piece in pieces {
            let class = if piece.as_float { &mut self.floats } else { &mut self.words };
            class.push(arg.slot(piece));
        }
        true
    }

    /// Fills the registers that are left, and puts the rest on the stack.
    fn split(&mut self, mut slots: Vec<Slot>, align: u64) {
        if self.words_left() == 0 {
            return self.push_stack(slots, align);
        }
        self.words.extend(slots.drain(..self.words_left().min(slots.len())));
        self.stack.extend(slots);
    }

    fn system_v(&mut self, arg: Argument) {
        if !eightbytes(arg.layout).is_some_and(|pieces| self.try_registers(arg, &pieces)) {
            self.push_stack(arg.words(), arg.layout.align);
        }
    }

    fn aapcs64(&mut self, arg: Argument) {
        let align = arg.layout.member_align.min(16);
        if let Some(pieces) = arg.layout.like_floats() {
            if self.floats_are_closed || !self.try_registers(arg, &pieces) {
                self.floats_are_closed = true;
                self.push_stack(arg.words(), align);
            }
        } else if arg.layout.size > 16 {
            self.split(vec![Slot::Copy(arg.index)], 8);
        } else {
            if align == 16 {
                self.skip_to_even_word();
            }
            if arg.words().len() > self.words_left() {
                self.close_words();
            }
            self.split(arg.words(), align);
        }
    }

    fn aapcs(&mut self, arg: Argument, hard_float: bool) {
        let align = arg.layout.member_align.min(8);
        if let Some(pieces) = arg.layout.like_floats().filter(|_| hard_float) {
            if self.floats_are_closed || !self.try_vfp(arg, &pieces) {
                self.floats_are_closed = true;
                self.push_stack(arg.words(), align);
            }
            return;
        }
        if align == 8 {
            self.skip_to_even_word();
        }
        if arg.words().len() > self.words_left() && !self.stack.is_empty() {
            self.close_words();
        }
        self.split(arg.words(), align);
    }

    /// Takes the first free run of s0 to s15, which may be a gap that aligning a double left.
    /// Here `floats` has an entry for each of those, so a double has two.
    fn try_vfp(&mut self, arg: Argument, pieces: &[Piece]) -> bool {
        let width = (pieces[0].size / 4) as usize;
        let count = width * pieces.len();
        let is_free = |at| self.floats.get(at).is_none_or(|slot| *slot == Slot::UnusedFloat);
        let mut starts = (0..=16 - count).step_by(width);
        let Some(start) = starts.find(|&start| (start..start + count).all(is_free)) else {
            return false;
        };
        self.floats.resize(self.floats.len().max(start + count), Slot::UnusedFloat);
        for (registers, &piece) in self.floats[start..].chunks_mut(width).zip(pieces) {
            registers.fill(arg.slot(piece));
        }
        true
    }

    fn risc_v(&mut self, arg: Argument, float: u64, is_variadic: bool) {
        let pieces = flattened(arg.layout, self.word, float).filter(|_| !is_variadic);
        if pieces.is_some_and(|pieces| self.try_registers(arg, &pieces)) {
            return;
        }
        if arg.layout.size > 2 * self.word {
            return self.split(vec![Slot::Copy(arg.index)], self.word);
        }
        if is_variadic && arg.layout.align > self.word {
            self.skip_to_even_word();
        }
        self.split(arg.words(), arg.layout.align);
    }

    fn into_slots(mut self) -> Vec<Slot> {
        if !self.stack.is_empty() {
            self.close_words();
        }
        self.floats.dedup_by(|a, b| a == b && *a != Slot::UnusedFloat);
        [self.words, self.floats, self.stack].concat()
    }
}
