//! Writes a function's body in order, for lowering and for passes.

use crate::{
    BinaryOp, Block, Body, Comparison, Inst, InstKind, Local, LocalInfo, Op, Signature, Site, Type,
    UnaryOp, Value,
};

/// Whatever is pushed after a block's terminator is dropped, so a caller needn't track which
/// code can run.
pub struct Builder {
    pub body: Body,
    /// The site given to new instructions.
    pub site: Site,
    current: Block,
    enclosing: Vec<Block>,
}

impl Builder {
    pub fn new(signature: &Signature) -> Builder {
        let mut body = Body::default();
        body.params = signature.params.iter().map(|param| body.values.push(param.ty)).collect();
        Builder::rewrite(body).0
    }

    /// Keeps a body's values, locals and labels, and hands back its instructions to be pushed anew.
    pub fn rewrite(mut body: Body) -> (Builder, Block) {
        let old = std::mem::take(&mut body.block);
        (Builder { body, site: Site::NONE, current: vec![], enclosing: vec![] }, old)
    }

    pub fn finish(mut self) -> Body {
        self.push(InstKind::Unreachable);
        Body { block: self.current, ..self.body }
    }

    /// Starts a nested block, which the matching [`Builder::close`] hands back.
    pub fn open(&mut self) {
        self.resume(vec![]);
    }

    /// As [`Builder::open`], for a block that has been begun.
    pub fn resume(&mut self, block: Block) {
        self.enclosing.push(std::mem::replace(&mut self.current, block));
    }

    pub fn close(&mut self) -> Block {
        let outer = self.enclosing.pop().expect("every `close` has its `open`");
        std::mem::replace(&mut self.current, outer)
    }

    pub fn block(&mut self, write: impl FnOnce(&mut Builder)) -> Block {
        self.open();
        write(self);
        self.close()
    }

    /// Whether the current block has its terminator.
    pub fn has_ended(&self) -> bool {
        crate::has_ended(&self.current)
    }

    pub fn push(&mut self, kind: InstKind) {
        if !self.has_ended() {
            self.current.push(Inst { kind, site: self.site });
        }
    }

    /// Pushes a finished block's instructions, with the sites that they have.
    pub fn append(&mut self, mut block: Block) {
        if !self.has_ended() {
            self.current.append(&mut block);
        }
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.body.values[value]
    }

    pub fn local(&mut self, ty: Type) -> Local {
        self.body.locals.push(LocalInfo { ty, name: None })
    }

    pub fn op(&mut self, ty: Type, op: Op) -> Value {
        let value = self.body.values.push(ty);
        self.push(InstKind::Let(value, op));
        value
    }

    /// An integer, a `Bool` or a null address.
    pub fn int(&mut self, ty: Type, value: i128) -> Value {
        self.op(ty, Op::Const(ty.encode(value)))
    }

    pub fn unary(&mut self, op: UnaryOp, value: Value) -> Value {
        self.op(self.type_of(value), Op::Unary(op, value))
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.op(self.type_of(left), Op::Binary(op, left, right))
    }

    pub fn binary_with(&mut self, op: BinaryOp, left: Value, right: i128) -> Value {
        let right = self.int(self.type_of(left), right);
        self.binary(op, left, right)
    }

    pub fn compare(&mut self, how: Comparison, left: Value, right: Value) -> Value {
        self.op(Type::BOOL, Op::Compare(how, left, right))
    }

    pub fn compare_with(&mut self, how: Comparison, left: Value, right: i128) -> Value {
        let right = self.int(self.type_of(left), right);
        self.compare(how, left, right)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.op(self.type_of(then), Op::Select(condition, then, otherwise))
    }

    pub fn convert(&mut self, value: Value, to: Type) -> Value {
        if self.type_of(value) == to { value } else { self.op(to, Op::Convert(value)) }
    }

    pub fn bit_cast(&mut self, value: Value, to: Type) -> Value {
        if self.type_of(value) == to { value } else { self.op(to, Op::BitCast(value)) }
    }
}
