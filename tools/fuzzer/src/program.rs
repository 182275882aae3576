//! A generated program. Every variable, in whichever function, has a number of its own.

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Int {
        bits: u32,
        signed: bool,
    },
    Float {
        bits: u32,
    },
    Bool,
    Str,
    Array(Box<Type>, usize),
    List(Box<Type>),
    Opt(Box<Type>),
    Tuple(Vec<Type>),
    /// An index into [`Program::types`].
    Named(usize),
    /// From `Int` to this.
    Proc(Box<Type>),
}

pub const INT: Type = Type::Int { bits: 64, signed: true };
/// The type of every failure. It is a sum.
pub const ERROR: Type = Type::Named(0);

/// A record has one list of fields, and a sum one for each variant. The first needs no recursion.
#[derive(Clone, Debug)]
pub struct Declared {
    pub is_sum: bool,
    pub variants: Vec<Vec<Type>>,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub types: Vec<Declared>,
    pub functions: Vec<Function>,
    pub main: Vec<Stmt>,
}

pub type Var = usize;

#[derive(Clone, Debug, PartialEq)]
pub enum Mode {
    Value,
    Mutable,
    /// A block from this type to the parameter's.
    Block(Type),
}

#[derive(Clone, Debug)]
pub struct Param {
    pub var: Var,
    pub ty: Type,
    pub mode: Mode,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub attribute: &'static str,
    pub params: Vec<Param>,
    /// What it gives, or yields.
    pub result: Type,
    pub fails: bool,
    /// It calls itself, so its blocks are reached through pointers. The variable counts down.
    pub depth: Option<Var>,
    pub pre: Option<Expr>,
    pub body: Vec<Stmt>,
    /// `None` for a generator.
    pub value: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub ty: Type,
    pub kind: ExprKind,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Int(i128),
    Float(f64),
    Bool(bool),
    /// Text, then a hole.
    Text(String, Option<Box<Expr>>),
    Var(Var),
    /// A tuple, array, list, record or variant; `some` is variant 1.
    Build(usize, Vec<Expr>),
    Field(Box<Expr>, usize),
    Index(Box<Expr>, Box<Expr>),
    With(Box<Expr>, usize, Box<Expr>),
    Operator(&'static str, Box<Expr>, Box<Expr>),
    /// `to` and `wrap` take their suffix from the type.
    Method(&'static str, Box<Expr>, Vec<Expr>),
    /// `pop` on a list.
    Pop(Place),
    If(Box<[Expr; 3]>),
    /// Leaves if the condition holds, and else has the value.
    Unless(Box<Expr>, Box<Leave>, Box<Expr>),
    Call(Call),
    /// Of a block or a `Proc`.
    Apply(Var, Box<Expr>),
    MakeProc(Box<Lambda>),
    Collect(Box<Seq>),
    Fold(Box<Seq>, Box<Expr>, Var, Box<Lambda>),
    Find(Box<Seq>, Box<Lambda>),
}

#[derive(Clone, Debug)]
pub enum Leave {
    Break,
    Continue,
    Return(Option<Expr>),
    Raise(Expr),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub function: usize,
    /// In a function's call of itself, its own depth; elsewhere it starts at 2.
    pub depth: Option<Var>,
    pub args: Vec<Arg>,
}

#[derive(Clone, Debug)]
pub enum Arg {
    Value(Expr),
    Mutable(Place),
    Block(Lambda),
}

#[derive(Clone, Debug)]
pub struct Lambda {
    pub param: Var,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub root: Var,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub enum Step {
    Field { index: usize, of_tuple: bool },
    Index(Expr),
}

#[derive(Clone, Debug)]
pub enum Seq {
    Range(Expr, usize),
    Elements(Expr),
    Generator(Call),
    Map(Box<Seq>, Lambda),
    Filter(Box<Seq>, Lambda),
    FlatMap(Box<Seq>, Var, Box<Seq>),
    Take(Box<Seq>, usize),
    Skip(Box<Seq>, usize),
}

#[derive(Clone, Debug)]
pub struct Arm<T> {
    /// `None` is `_`.
    pub variant: Option<usize>,
    pub bindings: Vec<Var>,
    pub guard: Option<Expr>,
    pub body: T,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Let {
        var: Var,
        mutable: bool,
        value: Expr,
    },
    Catch {
        var: Var,
        value: Expr,
        arms: Vec<Arm<Expr>>,
    },
    /// The operator is empty for `:=`.
    Assign(Place, &'static str, Expr),
    Push(Place, Expr),
    Log(Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Match(Expr, Vec<Arm<Vec<Stmt>>>),
    MatchMut(Place, Type, Vec<Arm<Vec<Stmt>>>),
    For(Var, Seq, Vec<Stmt>),
    ForMut(Var, Place, Vec<Stmt>),
    /// Runs while its counter is below the number.
    While(Var, usize, Vec<Stmt>),
    LeaveIf(Expr, Leave),
    Yield(Expr),
    /// The function's call of itself, unless its depth has run out.
    Recurse(Box<Stmt>),
}

impl Type {
    pub fn range(&self) -> (i128, i128) {
        match *self {
            Type::Int { bits, signed: true } => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            Type::Int { bits, .. } => (0, (1 << bits) - 1),
            _ => unreachable!("not an integer"),
        }
    }

    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::Array(element, _) | Type::List(element) => Some(element),
            _ => None,
        }
    }
}

impl Program {
    /// Each variant's fields, for a sum or an `Opt`.
    pub fn variants(&self, ty: &Type) -> Option<Vec<Vec<Type>>> {
        match ty {
            Type::Opt(inner) => Some(vec![vec![], vec![(**inner).clone()]]),
            Type::Named(index) if self.types[*index].is_sum => {
                Some(self.types[*index].variants.clone())
            }
            _ => None,
        }
    }

    /// Of a tuple or a record.
    pub fn fields(&self, ty: &Type) -> Vec<Type> {
        match ty {
            Type::Tuple(fields) => fields.clone(),
            Type::Named(index) if !self.types[*index].is_sum => {
                self.types[*index].variants[0].clone()
            }
            _ => vec![],
        }
    }
}

impl ExprKind {
    pub fn of(self, ty: &Type) -> Expr {
        Expr { ty: ty.clone(), kind: self }
    }
}
