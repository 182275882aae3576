//! What is known on the paths that have put off the same retains: which values and slots hold the same
//! pointer, and what each flag or tag can be.

use tine_ir::{Local, Type, Value};

/// Older ones are forgotten, so that each step takes constant time.
const MAX_BINDINGS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Value(Value),
    /// A scalar at this offset in a local.
    Slot(Local, u64, Type),
}

/// A set of numbers, with a bit for each. The highest bit stands for all the larger ones too.
pub type Numbers = u64;
pub const ANY: Numbers = !0;
pub const ZERO: Numbers = 1;
const LARGE: Numbers = 1 << 63;
/// A cell is null or aligned, which is how a sum comes to use the numbers between.
pub const CELLS: Numbers = !0b1110;

/// The numbers for which a test holds, and those for which it doesn't.
pub fn split_by(numbers: impl IntoIterator<Item = u64>) -> [Numbers; 2] {
    let chosen = numbers.into_iter().fold(0, |set, number| set | 1 << number.min(63));
    [chosen, !chosen | LARGE]
}

/// An index into [`State::numbers`]. Whatever has the same symbol holds the same number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Symbol(usize);

#[derive(Clone, Default, PartialEq, Eq)]
pub struct State {
    /// The retains that have been put off, in order of their positions in the function.
    pub pending: Vec<(usize, Symbol)>,
    bindings: Vec<(Key, Symbol)>,
    numbers: Vec<Numbers>,
}

impl State {
    pub fn fresh(&mut self, numbers: Numbers) -> Symbol {
        self.numbers.push(numbers);
        Symbol(self.numbers.len() - 1)
    }

    fn find(&self, key: Key) -> Option<Symbol> {
        self.bindings.iter().rev().find(|it| it.0 == key).map(|it| it.1)
    }

    pub fn symbol(&mut self, key: Key) -> Symbol {
        self.find(key).unwrap_or_else(|| {
            let symbol = self.fresh(ANY);
            self.bind(key, symbol);
            symbol
        })
    }

    /// The key has no symbol yet.
    pub fn bind(&mut self, key: Key, symbol: Symbol) {
        if self.bindings.len() == MAX_BINDINGS {
            self.bindings.remove(0);
        }
        self.bindings.push((key, symbol));
    }

    pub fn forget(&mut self, is_stale: impl Fn(Key) -> bool) {
        self.bindings.retain(|it| !is_stale(it.0));
    }

    /// Drops the symbols that nothing has, once there are many. Any that the caller holds are void.
    pub fn tidy(&mut self) {
        if self.numbers.len() > 2 * MAX_BINDINGS {
            *self = self.join(self);
        }
    }

    pub fn numbers(&self, symbol: Symbol) -> Numbers {
        self.numbers[symbol.0]
    }

    /// Gives whether that is possible.
    pub fn assume(&mut self, symbol: Symbol, numbers: Numbers) -> bool {
        self.numbers[symbol.0] &= numbers;
        if self.numbers(symbol) == ZERO {
            // Counting a null cell does nothing.
            self.pending.retain(|it| it.1 != symbol);
        }
        self.numbers(symbol) != 0
    }

    pub fn is_like(&self, other: &State) -> bool {
        self.pending.iter().map(|it| it.0).eq(other.pending.iter().map(|it| it.0))
    }

    /// Of two like states: whether some slot holds one retained cell here, and another there.
    pub fn chooses_otherwise(&self, other: &State) -> bool {
        let rank = |state: &State, symbol| state.pending.iter().position(|it| it.1 == symbol);
        self.bindings.iter().any(|&(key, symbol)| {
            let differs = || Some(rank(self, symbol)? != rank(other, other.find(key)?)?);
            matches!(key, Key::Slot(..)) && differs() == Some(true)
        })
    }

    /// What holds in both of two like states. Symbols are numbered as they appear.
    pub fn join(&self, other: &State) -> State {
        let mut pairs = vec![];
        let mut paired = |pair: (Symbol, Symbol)| {
            Symbol(pairs.iter().position(|&it| it == pair).unwrap_or_else(|| {
                pairs.push(pair);
                pairs.len() - 1
            }))
        };
        let pending = self.pending.iter().zip(&other.pending);
        let pending = pending.map(|(a, b)| (a.0, paired((a.1, b.1)))).collect();
        let bindings = self.bindings.iter();
        let bindings = bindings.filter_map(|&(key, a)| Some((key, paired((a, other.find(key)?)))));
        let bindings = bindings.collect();
        let numbers = pairs.iter().map(|&(a, b)| self.numbers(a) | other.numbers(b)).collect();
        State { pending, bindings, numbers }
    }
}
