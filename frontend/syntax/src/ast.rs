//! The syntax of a module as plain data.
//!
//! Every `Span` counts tokens from the start of the nearest enclosing [`Definition`]. Wherever an
//! `Error` node stands, the parser has reported why.

use serde::{Deserialize, Serialize};
use std::ops::Range;
use tine_diagnostic::Span;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Module {
    pub definitions: Vec<Definition>,
}

/// A top-level item, or a member of an `impl` or a `trait`. Its tokens start at its attributes.
/// Those of an `impl` or a `trait` stop at the end of the header.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub item: Item,
    /// A kernel's `@grid` is among them.
    pub attributes: Vec<Attribute>,
    /// The `pub` keyword.
    pub public: Option<Span>,
    /// The `///` lines above it, without their slashes.
    pub docs: String,
    /// The bytes of each token in the module's text. Never empty.
    pub tokens: Vec<Range<u32>>,
    /// Of its tokens and their grouping into blocks and statements; not of comments or spacing.
    pub hash: u128,
    /// The same, up to a function's or a test's body, or a constant's or a static's value.
    pub signature_hash: u128,
    /// Whether the parser had to skip some of it, so that a name, a field, a variant, an arm or a
    /// use of something may be missing.
    pub incomplete: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Item {
    Use(Vec<Import>),
    Function(Box<Function>),
    Type(Box<TypeDecl>),
    Trait(Box<Trait>),
    Impl(Box<Impl>),
    Const(Box<Const>),
    Static(Box<Static>),
    Test(Box<Test>),
    /// With the name that it was to define, if the parser could tell: uses of it need no error.
    Error(Option<Name>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attribute {
    pub name: Name,
    pub args: Vec<Expr>,
    pub span: Span,
}

/// `use a.{b, c as d}` is the two imports `a.b` and `a.c as d`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    pub path: Vec<Name>,
    pub alias: Option<Name>,
    /// Whether the last name stood between braces.
    pub braced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FunctionKind {
    Plain,
    Extern,
    Kernel,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub kind: FunctionKind,
    pub name: Name,
    pub generics: Vec<Generic>,
    pub receiver: Option<Receiver>,
    /// Those after the receiver.
    pub params: Vec<Param>,
    /// The `...` that ends the parameters.
    pub variadic: Option<Span>,
    /// From `(` to `)`.
    pub params_span: Span,
    pub result: Option<Type>,
    pub effects: Effects,
    pub pre: Vec<Contract>,
    pub post: Vec<Contract>,
    /// `unsafe "why"`.
    pub unsafe_reason: Option<Text>,
    /// What follows `interrupt`: the name `timer`, or a constant expression.
    pub interrupt: Option<Expr>,
    /// `from "m"`.
    pub library: Option<Text>,
    /// `as "symbol"`.
    pub symbol: Option<Text>,
    /// The parser lets any function go without one.
    pub body: Option<Expr>,
}

/// A string with no holes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Text {
    pub value: String,
    pub span: Span,
}

/// `self` or `&mut self`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receiver {
    pub mutable: bool,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    /// May be `_`.
    pub name: Name,
    pub ty: Type,
}

/// `T`, `T: A + B` or `const N`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generic {
    pub name: Name,
    pub is_const: bool,
    pub bounds: Vec<Path>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effects {
    pub items: Vec<Effect>,
    /// The token before the `!`, or the one that a new list would follow.
    pub after: Span,
    /// From the `!` to the end of the list, any parentheses included.
    pub span: Option<Span>,
}

/// `log` or `fail[E]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub name: Name,
    pub argument: Option<Type>,
    pub span: Span,
}

/// A `pre`, a `post` or a `where`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contract {
    pub test: Expr,
    /// Its tokens, with one space wherever there was any spacing.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypeDecl {
    pub name: Name,
    pub opaque: bool,
    pub generics: Vec<Generic>,
    pub shape: Shape,
    pub derives: Vec<Name>,
    /// The dotted name after `drop`.
    pub drop: Option<Vec<Name>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    Alias(Type),
    Record(Vec<FieldDecl>),
    /// `repr` is the `U8` of `type Mode: U8 = ...`.
    Sum {
        repr: Option<Type>,
        variants: Vec<Variant>,
    },
    Bits {
        repr: Type,
        fields: Vec<BitField>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldDecl {
    pub name: Name,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub name: Name,
    pub payload: Payload,
    /// The `3` of `Fast = 3`.
    pub value: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Payload {
    None,
    Tuple(Vec<Type>),
    Record(Vec<FieldDecl>),
}

/// `name: T @ low`, `@ low..high` or `@ low..=high`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BitField {
    pub name: Name,
    pub ty: Type,
    pub low: Expr,
    pub high: Option<Expr>,
    pub inclusive: bool,
    pub write_one_to_clear: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trait {
    pub name: Name,
    pub generics: Vec<Generic>,
    pub supertraits: Vec<Path>,
    /// Functions, constants and errors.
    pub members: Vec<Definition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Impl {
    pub generics: Vec<Generic>,
    pub of_trait: Option<Path>,
    pub ty: Type,
    /// Functions, constants and errors.
    pub members: Vec<Definition>,
}

/// The parser requires a value everywhere but in a trait.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Const {
    pub name: Name,
    pub ty: Type,
    pub value: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Static {
    pub name: Name,
    pub ty: Type,
    /// `None` exactly when it is `extern`.
    pub value: Option<Expr>,
    /// `from "library"`.
    pub library: Option<Text>,
    /// `as "symbol"`.
    pub symbol: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Test {
    pub name: Name,
    pub body: Expr,
}

/// `a.b.C[X, Y]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Path {
    pub names: Vec<Name>,
    pub args: Vec<Type>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TypeKind {
    /// As a type's argument, it may also name a constant.
    Path(Path),
    /// `()` is empty.
    Tuple(Vec<Type>),
    Array(Box<Type>, Box<Expr>),
    /// `&[T]` or `&mut [T]`. The `[T]` of `impl[T] [T]` is a read-only one.
    Slice {
        element: Box<Type>,
        mutable: bool,
    },
    /// `&mut T`, wherever it was written.
    MutRef(Box<Type>),
    Function(Box<FunctionType>),
    Dyn(Path),
    Refined(Box<Type>, Box<Contract>),
    /// A type's argument that can only be a value: `4`, `N + 1`.
    Const(Box<Expr>),
    /// `_`.
    Infer,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FunctionTypeKind {
    Block,
    Proc,
    Extern,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FunctionType {
    pub kind: FunctionTypeKind,
    pub params: Vec<Type>,
    pub result: Option<Type>,
    pub effects: Effects,
}

/// Parentheses leave no node: they only widen the span.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ExprKind {
    /// A character too. A `-` directly before a number is part of it.
    Int(i128),
    /// Text that Rust's `parse` reads.
    Float(String),
    Bool(bool),
    /// `""` has no parts, and two texts are never adjacent.
    Str(Vec<StrPart>),
    Bytes(Vec<u8>),
    /// `self` and `Self` too.
    Name(String),
    /// `_`.
    Placeholder,
    /// `()` is empty.
    Tuple(Vec<Expr>),
    Array(Vec<Expr>),
    /// `[value; count]`.
    Repeat(Box<Expr>, Box<Expr>),
    /// `P{x: 1, y}`, where `y` has become `y: y`.
    Record {
        path: Box<Path>,
        fields: Vec<(Name, Expr)>,
    },
    /// A field, a method, a tuple's `0`, or a name inside a module or a type.
    Field(Box<Expr>, Name),
    /// An index, a range or type arguments (see [`Expr::to_type`]). There is at least one.
    Index(Box<Expr>, Vec<Expr>),
    /// Only directly between the brackets of an `Index`: what can't be read as an expression.
    Type(Box<Type>),
    Call(Box<Expr>, Vec<Expr>),
    /// `&mut e`, wherever it was written.
    BorrowMut(Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary {
        op: BinaryOp,
        op_span: Span,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `value |> function`.
    Pipe(Box<Expr>, Box<Expr>),
    /// The parser lets an end be open only directly in an `Index`.
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        inclusive: bool,
    },
    Is(Box<Expr>, Box<Pattern>),
    /// `p with x := 2, a.b[i] := 3`.
    With(Box<Expr>, Vec<Update>),
    Lambda(Vec<LambdaParam>, Box<Expr>),
    Asm(Box<Asm>),
    /// The last statement is its value.
    Block(Vec<Expr>),
    /// Only directly inside a `Block`.
    Let(Box<Let>),
    /// `place := value`, or `place += value` and its kin.
    Assign {
        op: Option<BinaryOp>,
        op_span: Span,
        place: Box<Expr>,
        value: Box<Expr>,
    },
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    Match(Box<Expr>, Vec<Arm>),
    Catch(Box<Expr>, Vec<Arm>),
    While {
        condition: Box<Expr>,
        body: Box<Expr>,
    },
    Loop(Box<Expr>),
    For {
        pattern: Box<Pattern>,
        subject: Box<Expr>,
        body: Box<Expr>,
    },
    Break,
    Continue,
    Return(Option<Box<Expr>>),
    Yield(Box<Expr>),
    Raise(Box<Expr>),
    Error,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StrPart {
    Text(String),
    Hole(Expr, Option<FormatSpec>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FormatSpec {
    pub fill: char,
    /// `<`, `^` or `>`.
    pub align: Option<char>,
    pub plus: bool,
    pub alternate: bool,
    pub zero: bool,
    pub width: u32,
    pub precision: Option<u32>,
    /// One of `x X b o e c`.
    pub kind: Option<char>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnaryOp {
    Neg,
    Not,
    /// `~`.
    BitNot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryOp {
    Or,
    And,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    BitOr,
    BitXor,
    BitAnd,
    Shl,
    Shr,
    Add,
    Sub,
    WrapAdd,
    WrapSub,
    Mul,
    Div,
    Rem,
    WrapMul,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Update {
    /// Never empty.
    pub path: Vec<Step>,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Field(Name),
    Index(Expr),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LambdaParam {
    pub pattern: Pattern,
    pub ty: Option<Type>,
}

/// `x = e`, `var x: T = e`, `_ = e` or `some(v) = e else return`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Let {
    /// `var` makes every name in the pattern changeable.
    pub mutable: bool,
    pub pattern: Pattern,
    pub ty: Option<Type>,
    pub equals: Span,
    pub value: Expr,
    pub otherwise: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Asm {
    pub template: Vec<AsmPiece>,
    pub operands: Vec<AsmOperand>,
    pub clobbers: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AsmPiece {
    Text(String),
    /// `{name}` or `{name:w}`.
    Operand {
        name: Name,
        modifier: Option<char>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AsmOperand {
    pub name: Name,
    /// Whether the name was quoted, and so is a register's.
    pub register: bool,
    pub kind: AsmOperandKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AsmOperandKind {
    In(Expr),
    Out(Type),
    InOut(Expr),
    Const(Expr),
    Sym(Vec<Name>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PatternKind {
    Wild,
    /// A binding, a constant or a bare variant: only name resolution can tell.
    Path(Vec<Name>),
    /// An `Int`, a `Float`, a `Bool`, `Bytes`, or a `Str` with no holes.
    Literal(Box<Expr>),
    /// Each end is an `Int`, a `Float` or a dotted name. One may be open.
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        inclusive: bool,
    },
    Tuple(Vec<Pattern>),
    /// `some(v)` or `Shape.Square(side)`.
    Variant(Vec<Name>, Vec<Pattern>),
    /// `P{x, y: 0}`, where `x` has become `x: x`. `rest` is a closing `..`.
    Record {
        path: Vec<Name>,
        fields: Vec<(Name, Pattern)>,
        rest: bool,
    },
    Or(Vec<Pattern>),
    Error,
}
