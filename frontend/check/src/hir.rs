//! A checked body: every name resolved, every type known, every coercion written out.
//!
//! Methods, `|>`, `with`, `_` arguments, operators on other than numbers and `Bool`, and string
//! interpolation have become calls, lambdas and bindings. A function's name used as a block or a
//! `Proc` has become a lambda. Branches that `target` rules out are gone. An expression of type
//! `Never` may stand where any type is expected, and a refined value where its base type is.

use crate::def::DefId;
use crate::ty::Ty;
use tine_diagnostic::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExprId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PatId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocalId(pub u32);

#[derive(Clone, Debug)]
pub struct Body {
    pub locals: Vec<Local>,
    pub exprs: Vec<Expr>,
    pub pats: Vec<Pat>,
    pub params: Vec<LocalId>,
    pub pre: Vec<Contract>,
    pub post: Vec<Contract>,
    /// `result`, if there is a `post`.
    pub result: Option<LocalId>,
    pub grid: Option<Grid>,
    /// Of type `Unit` in a generator.
    pub value: ExprId,
}

#[derive(Clone, Debug)]
pub struct Contract {
    pub test: ExprId,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Grid {
    /// One `Int` for each axis, computed from the parameters.
    pub threads: Vec<ExprId>,
    pub group: Vec<u32>,
    pub has_barrier: bool,
}

#[derive(Clone, Debug)]
pub struct Local {
    pub name: String,
    pub ty: Ty,
    pub kind: LocalKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalKind {
    /// A plain binding or a read-only parameter.
    Fixed,
    Var,
    /// Another name for a place: a `&mut T` parameter, or a binding of `match &mut` or
    /// `for x in &mut xs`. Its type is `T`.
    MutRef,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    /// A trap is reported at its first token.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// Of any integer or float type.
    Int(i128),
    /// Rounded once from the text, to each width.
    Float(f64, f32),
    Bool(bool),
    Str(String),
    /// A `[U8; N]`.
    Bytes(Vec<u8>),
    Local(LocalId),
    Const(DefId, Vec<Ty>),
    /// The `Int` value of a `const` parameter.
    ConstParam(u32),
    Static(DefId),
    /// A function as an `extern fn(A) -> B` value.
    FunctionAddress(DefId),
    Thread(ThreadValue, u8),

    Tuple(Vec<ExprId>),
    /// An array or a `List`, as the type says.
    Elements(Vec<ExprId>),
    /// `[value; n]`, an array.
    Repeat(ExprId),
    /// A record, variant, enum value or `bits` value, its fields in the order written. `variant`
    /// is an index, and 0 where there are none. A range is a `Range` or `RangeInclusive` record.
    Construct {
        variant: u32,
        fields: Vec<(u32, ExprId)>,
    },
    /// Of a tuple, record or `bits` value.
    Field(ExprId, u32),
    /// The base is an array, a `List` or a slice, and the index any integer.
    Index(ExprId, ExprId),
    /// All or part of an array, a `List` or a slice. If its type is a mutable slice, the base is
    /// a place that can change, or a mutable slice. Bounds are any integers.
    Slice {
        base: ExprId,
        start: Option<ExprId>,
        end: Option<ExprId>,
        inclusive: bool,
    },
    /// The argument for a `&mut T` parameter, or the subject of `match &mut`. Its type is `T`.
    BorrowMut(ExprId),
    /// Between a `bits` or enum type and its integer, unchecked.
    Reinterpret(ExprId),
    /// Checks the value against the refinement at the top of this expression's type.
    Refine(ExprId),
    ToDyn(ExprId),
    /// A range or a read-only slice as a `Seq`.
    ToSeq(ExprId),

    Unary(UnaryOp, ExprId),
    /// On numbers or `Bool`s of one type; only a shift's count may have another.
    Binary(BinaryOp, ExprId, ExprId),
    And(ExprId, ExprId),
    Or(ExprId, ExprId),
    /// Its bindings last through the rest of an `and` chain, and the branch, arm or loop body
    /// that the chain guards.
    Is(ExprId, PatId),

    /// `callee` may be a trait's method: see `Program::resolve`. It may be a kernel: a launch.
    Call {
        callee: DefId,
        type_args: Vec<Ty>,
        args: Vec<ExprId>,
    },
    /// Of a block, a `Proc` or an `extern fn` value.
    CallValue {
        callee: ExprId,
        args: Vec<ExprId>,
    },
    /// A block or a `Proc`, as the type says. It shares the enclosing body's locals. A block's
    /// body may have a `Seq` type.
    Lambda {
        params: Vec<LocalId>,
        body: ExprId,
    },
    Asm(Box<Asm>),

    /// A scope. All but the last expression are statements, whose values are dropped; the last
    /// is the value. Empty means `Unit`.
    Block(Vec<ExprId>),
    /// Only directly inside a `Block`. `otherwise` never ends.
    Let {
        pattern: PatId,
        value: ExprId,
        otherwise: Option<ExprId>,
    },
    /// The place is made of `Local`, `Field` and `Index`.
    Assign {
        place: ExprId,
        value: ExprId,
    },
    /// What the place of the nearest enclosing `Assign` holds: the left side of `+=` and its kin.
    Current,
    If {
        condition: ExprId,
        then: ExprId,
        otherwise: Option<ExprId>,
    },
    Match {
        subject: ExprId,
        arms: Vec<Arm>,
    },
    While {
        condition: ExprId,
        body: ExprId,
    },
    Loop(ExprId),
    /// The subject is a `Seq`, or a mutable slice, whose elements the pattern then names in place.
    For {
        pattern: PatId,
        subject: ExprId,
        body: ExprId,
    },
    Break,
    Continue,
    /// Leaves the nearest lambda, or the function. A generator's has no value.
    Return(Option<ExprId>),
    Yield(ExprId),
    /// Goes to the nearest enclosing handler, or `fail[E]` of the signature, whose type equals
    /// the value's as written here, before any instantiation.
    Raise(ExprId),
    /// What no arm matches is raised again.
    Catch {
        body: ExprId,
        handlers: Vec<Handler>,
    },
    /// An error has been reported already.
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadValue {
    Gid,
    Lid,
    GroupId,
    GroupSize,
    GridSize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Neg,
    /// `not` and `~`.
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    /// Integers only.
    Rem,
    WrapAdd,
    WrapSub,
    WrapMul,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Debug)]
pub struct Arm {
    pub pattern: PatId,
    pub guard: Option<ExprId>,
    pub body: ExprId,
}

/// The arms of a `catch` for one type of error. A `_` arm may stand in several.
#[derive(Clone, Debug)]
pub struct Handler {
    pub error: Ty,
    pub arms: Vec<Arm>,
}

/// Its value is its outputs, in order: `Unit`, the only one, or a tuple.
#[derive(Clone, Debug)]
pub struct Asm {
    pub template: Vec<AsmPiece>,
    pub operands: Vec<AsmOperand>,
    pub clobbers: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum AsmPiece {
    Text(String),
    /// `{name}` or `{name:w}`.
    Operand {
        index: u32,
        modifier: Option<char>,
    },
}

/// `register` is a named one; `None` leaves the choice to the compiler.
#[derive(Clone, Debug)]
pub enum AsmOperand {
    In {
        register: Option<String>,
        value: ExprId,
    },
    Out {
        register: Option<String>,
        ty: Ty,
    },
    InOut {
        register: Option<String>,
        value: ExprId,
    },
    Const(i128),
    /// A function that isn't generic, or a static.
    Sym(DefId),
}

#[derive(Clone, Debug)]
pub struct Pat {
    pub kind: PatKind,
    pub ty: Ty,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PatKind {
    Wild,
    Bind(LocalId),
    Bool(bool),
    /// Integers from the first to the second, both included.
    Range(i128, i128),
    /// Any other literal or constant: binds `subject`, then evaluates `test`.
    Test {
        subject: LocalId,
        test: ExprId,
        literal: Option<Vec<u8>>,
    },
    /// A tuple, record, `bits` value, variant or enum value; `variant` as in `Construct`.
    Destructure {
        variant: u32,
        fields: Vec<(u32, PatId)>,
    },
    /// Every alternative binds the same locals.
    Or(Vec<PatId>),
}

impl std::ops::Index<ExprId> for Body {
    type Output = Expr;
    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.0 as usize]
    }
}

impl std::ops::Index<PatId> for Body {
    type Output = Pat;
    fn index(&self, id: PatId) -> &Pat {
        &self.pats[id.0 as usize]
    }
}

impl std::ops::Index<LocalId> for Body {
    type Output = Local;
    fn index(&self, id: LocalId) -> &Local {
        &self.locals[id.0 as usize]
    }
}

impl Body {
    /// Visits the expressions directly inside `id`, in the order that they are evaluated.
    pub fn each_child(&self, id: ExprId, visit: &mut dyn FnMut(ExprId)) {
        use ExprKind::*;
        match &self[id].kind {
            Int(_) | Float(..) | Bool(_) | Str(_) | Bytes(_) | Local(_) | Const(..)
            | ConstParam(_) | Static(_) | FunctionAddress(_) | Thread(..) | Current | Break
            | Continue | Error => {}
            Tuple(items) | Elements(items) | Block(items) | Call { args: items, .. } => {
                items.iter().copied().for_each(visit);
            }
            Repeat(inner)
            | Field(inner, _)
            | BorrowMut(inner)
            | Reinterpret(inner)
            | Refine(inner)
            | ToDyn(inner)
            | ToSeq(inner)
            | Unary(_, inner)
            | Loop(inner)
            | Yield(inner)
            | Raise(inner)
            | Lambda { body: inner, .. } => visit(*inner),
            Index(first, second)
            | Binary(_, first, second)
            | And(first, second)
            | Or(first, second)
            | Assign { place: first, value: second }
            | While { condition: first, body: second } => {
                visit(*first);
                visit(*second);
            }
            Construct { fields, .. } => fields.iter().for_each(|&(_, value)| visit(value)),
            Slice { base, start, end, .. } => {
                [Some(*base), *start, *end].into_iter().flatten().for_each(visit);
            }
            Is(value, pattern) => {
                visit(*value);
                self.each_test(*pattern, visit);
            }
            CallValue { callee, args } => {
                visit(*callee);
                args.iter().copied().for_each(visit);
            }
            Asm(asm) => {
                for operand in &asm.operands {
                    if let AsmOperand::In { value, .. } | AsmOperand::InOut { value, .. } = operand
                    {
                        visit(*value);
                    }
                }
            }
            Let { pattern, value, otherwise } => {
                visit(*value);
                self.each_test(*pattern, visit);
                otherwise.iter().copied().for_each(visit);
            }
            If { condition, then, otherwise } => {
                [Some(*condition), Some(*then), *otherwise].into_iter().flatten().for_each(visit);
            }
            Match { subject, arms } => {
                visit(*subject);
                self.each_in_arms(arms, visit);
            }
            For { subject, body, .. } => {
                visit(*subject);
                visit(*body);
            }
            Return(value) => value.iter().copied().for_each(visit),
            Catch { body, handlers } => {
                visit(*body);
                handlers.iter().for_each(|handler| self.each_in_arms(&handler.arms, visit));
            }
        }
    }

    /// Visits `id` and every expression inside it, parents first.
    pub fn walk(&self, id: ExprId, visit: &mut dyn FnMut(ExprId)) {
        visit(id);
        self.each_child(id, &mut |child| self.walk(child, visit));
    }

    /// Visits `id` and every pattern inside it, parents first.
    pub fn walk_pattern(&self, id: PatId, visit: &mut dyn FnMut(&Pat)) {
        visit(&self[id]);
        match &self[id].kind {
            PatKind::Destructure { fields, .. } => {
                fields.iter().for_each(|&(_, field)| self.walk_pattern(field, visit));
            }
            PatKind::Or(choices) => choices.iter().for_each(|&it| self.walk_pattern(it, visit)),
            _ => {}
        }
    }

    fn each_test(&self, pattern: PatId, visit: &mut dyn FnMut(ExprId)) {
        self.walk_pattern(pattern, &mut |pattern| {
            if let PatKind::Test { test, .. } = pattern.kind {
                visit(test);
            }
        });
    }

    fn each_in_arms(&self, arms: &[Arm], visit: &mut dyn FnMut(ExprId)) {
        for arm in arms {
            self.each_test(arm.pattern, visit);
            arm.guard.into_iter().for_each(&mut *visit);
            visit(arm.body);
        }
    }
}
