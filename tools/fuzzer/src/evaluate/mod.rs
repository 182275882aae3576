//! What a program must do, worked out with none of the compiler's code. Values are copied whole,
//! and a `&mut` is copied in and back out, so nothing here shares, counts or moves.

mod number;

use crate::print;
use crate::program::*;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

/// Steps, and parts of values, after which a program counts as too long to use.
const FUEL: usize = 200_000;

#[derive(Clone, PartialEq, PartialOrd)]
pub enum Value {
    Int(i128),
    Float(f64),
    Bool(bool),
    Str(String),
    /// A variant's position, and the fields or elements.
    Parts(usize, Vec<Value>),
    /// An index into [`Machine::closures`].
    Closure(usize),
}

/// The number is that of the frame which the jump is for.
pub enum Jump {
    Break(usize),
    Continue(usize),
    Return(usize, Option<Value>),
    Raise(usize, Value),
    /// A `take` or a `find` has all that it wants.
    Enough(usize),
    Trap(&'static str),
    /// It ran too long, or shrinking has left it using a variable that is gone.
    Unusable,
}

type Flow<T = ()> = Result<T, Jump>;
type Sink<'s, 'p> = &'s dyn Fn(&mut Machine<'p>, Value) -> Flow;

#[derive(Clone, Default)]
struct Frame {
    id: usize,
    variables: Rc<RefCell<HashMap<Var, Value>>>,
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub output: String,
    /// How the trap's line starts, after `trap: `.
    pub trap: Option<&'static str>,
}

struct Machine<'p> {
    program: &'p Program,
    output: String,
    spent: usize,
    next_id: usize,
    closures: Vec<(Frame, &'p Lambda)>,
}

/// `None` if the program is of no use.
pub fn evaluate(program: &Program) -> Option<Outcome> {
    let mut machine =
        Machine { program, output: String::new(), spent: 0, next_id: 0, closures: vec![] };
    let trap = match machine.block(&Frame::default(), &program.main, &|_, _| Ok(())) {
        Ok(()) => None,
        Err(Jump::Trap(kind)) => Some(kind),
        Err(_) => return None,
    };
    Some(Outcome { output: machine.output, trap })
}

impl Value {
    fn optional(inner: Option<Value>) -> Value {
        Value::Parts(inner.is_some().into(), inner.into_iter().collect())
    }

    fn parts(&mut self) -> &mut Vec<Value> {
        let Value::Parts(_, parts) = self else { unreachable!("it has parts") };
        parts
    }

    fn part(&mut self, at: i128) -> Flow<&mut Value> {
        usize::try_from(at)
            .ok()
            .and_then(|at| self.parts().get_mut(at))
            .ok_or(Jump::Trap("index out of bounds"))
    }

    fn int(&self) -> i128 {
        let Value::Int(number) = self else { unreachable!("it is an integer") };
        *number
    }

    fn size(&self) -> usize {
        match self {
            Value::Parts(_, parts) => 1 + parts.iter().map(Value::size).sum::<usize>(),
            Value::Str(text) => 1 + text.len(),
            _ => 1,
        }
    }
}

impl Frame {
    fn set(&self, var: Var, value: Value) {
        self.variables.borrow_mut().insert(var, value);
    }

    fn at<T>(&self, root: Var, path: &[i128], visit: impl FnOnce(&mut Value) -> T) -> Flow<T> {
        let mut variables = self.variables.borrow_mut();
        let root = variables.get_mut(&root).ok_or(Jump::Unusable)?;
        path.iter().try_fold(root, |value, &at| value.part(at)).map(visit)
    }

    fn get(&self, root: Var, path: &[i128]) -> Flow<Value> {
        self.at(root, path, |value| value.clone())
    }
}

impl<'p> Machine<'p> {
    fn show(&self, value: &Value, ty: &Type) -> String {
        match value {
            Value::Int(number) => number.to_string(),
            Value::Float(number) if *ty == (Type::Float { bits: 32 }) => {
                format!("{:?}", *number as f32)
            }
            Value::Float(number) => format!("{number:?}"),
            Value::Bool(truth) => truth.to_string(),
            Value::Str(text) => text.clone(),
            Value::Closure(_) => unreachable!("a function isn't shown"),
            Value::Parts(index, parts) => {
                let variants = self.program.variants(ty);
                let types = match (ty.element(), &variants) {
                    (Some(element), _) => vec![element.clone(); parts.len()],
                    (_, Some(variants)) => variants[*index].clone(),
                    _ => self.program.fields(ty),
                };
                let shown: Vec<_> =
                    parts.iter().zip(&types).map(|(part, ty)| self.show(part, ty)).collect();
                match ty {
                    Type::Array(..) | Type::List(_) => format!("[{}]", shown.join(", ")),
                    Type::Tuple(_) => format!("({})", shown.join(", ")),
                    // One field may be an empty text.
                    _ if variants.is_some() => {
                        print::variant(ty, *index, String::new())
                            + &parts
                                .first()
                                .map(|_| format!("({})", shown.join(", ")))
                                .unwrap_or_default()
                    }
                    _ => print::record(ty, shown),
                }
            }
        }
    }

    fn fresh_id(&mut self) -> usize {
        self.next_id += 1;
        self.next_id
    }

    fn block(&mut self, frame: &Frame, stmts: &'p [Stmt], sink: Sink<'_, 'p>) -> Flow {
        stmts.iter().try_for_each(|stmt| self.stmt(frame, stmt, sink))
    }

    /// One pass of a loop.
    fn pass(&mut self, frame: &Frame, body: &'p [Stmt], sink: Sink<'_, 'p>) -> Flow {
        match self.block(frame, body, sink) {
            Err(Jump::Continue(id)) if id == frame.id => Ok(()),
            ended => ended,
        }
    }

    fn stmt(&mut self, frame: &Frame, stmt: &'p Stmt, sink: Sink<'_, 'p>) -> Flow {
        let looped = match stmt {
            Stmt::For(var, seq, body) => self.seq(frame, seq, &|this, item| {
                frame.set(*var, item);
                this.pass(frame, body, sink)
            }),
            Stmt::ForMut(var, place, body) => {
                let path = self.path(frame, place)?;
                (0..frame.at(place.root, &path, |items| items.parts().len())?).try_for_each(|at| {
                    self.lend(frame, place.root, &path, &[(at, *var)], |this| {
                        this.pass(frame, body, sink)
                    })
                })
            }
            Stmt::While(counter, count, body) => (1..=*count).try_for_each(|pass| {
                frame.set(*counter, Value::Int(pass as i128));
                self.pass(frame, body, sink)
            }),
            _ => return self.plain_stmt(frame, stmt, sink),
        };
        match looped {
            Err(Jump::Break(id)) if id == frame.id => Ok(()),
            ended => ended,
        }
    }

    /// Runs `work` with variables standing for parts of a place.
    fn lend<T>(
        &mut self,
        frame: &Frame,
        root: Var,
        path: &[i128],
        parts: &[(usize, Var)],
        work: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<T> {
        for &(at, var) in parts {
            frame.set(var, frame.at(root, path, |whole| whole.parts()[at].clone())?);
        }
        let result = work(self);
        for &(at, var) in parts {
            let value = frame.get(var, &[])?;
            frame.at(root, path, |whole| whole.parts()[at] = value)?;
        }
        result
    }

    fn plain_stmt(&mut self, frame: &Frame, stmt: &'p Stmt, sink: Sink<'_, 'p>) -> Flow {
        match stmt {
            Stmt::Let { var, value, .. } => frame.set(*var, self.expr(frame, value)?),
            Stmt::Catch { var, value, arms } => {
                let value = match self.expr(frame, value) {
                    Err(Jump::Raise(id, error)) if id == frame.id => {
                        match self.choose(frame, &error, arms)? {
                            Some(arm) => self.expr(frame, &arm.body),
                            None => Err(Jump::Raise(id, error)),
                        }
                    }
                    ended => ended,
                };
                frame.set(*var, value?);
            }
            Stmt::Assign(place, operator, value) => {
                let path = self.path(frame, place)?;
                let old =
                    (!operator.is_empty()).then(|| frame.get(place.root, &path)).transpose()?;
                let mut new = self.expr(frame, value)?;
                if let Some(old) = old {
                    new = number::operate(operator, &value.ty, old, new)?;
                }
                frame.at(place.root, &path, |target| *target = new)?;
            }
            Stmt::Push(place, value) => {
                let (path, value) = (self.path(frame, place)?, self.expr(frame, value)?);
                frame.at(place.root, &path, |list| list.parts().push(value))?;
            }
            Stmt::Log(expr) => {
                let value = self.expr(frame, expr)?;
                let line = self.show(&value, &expr.ty) + "\n";
                self.output += &line;
            }
            Stmt::If(condition, then, otherwise) => {
                let chosen = if self.holds(frame, condition)? { then } else { otherwise };
                self.block(frame, chosen, sink)?;
            }
            Stmt::Match(subject, arms) => {
                let subject = self.expr(frame, subject)?;
                let arm = self.choose(frame, &subject, arms)?.ok_or(Jump::Unusable)?;
                self.block(frame, &arm.body, sink)?;
            }
            Stmt::MatchMut(place, _, arms) => {
                let path = self.path(frame, place)?;
                let arm = self
                    .choose(frame, &frame.get(place.root, &path)?, arms)?
                    .ok_or(Jump::Unusable)?;
                let parts: Vec<_> = arm.bindings.iter().copied().enumerate().collect();
                self.lend(frame, place.root, &path, &parts, |this| {
                    this.block(frame, &arm.body, sink)
                })?;
            }
            Stmt::LeaveIf(condition, leave) => self.leave_if(frame, condition, leave)?,
            Stmt::Yield(value) => self.expr(frame, value).and_then(|value| sink(self, value))?,
            Stmt::Recurse(call) => {
                if frame.get(DEPTH, &[])?.int() > 0 {
                    self.stmt(frame, call, sink)?;
                }
            }
            Stmt::For(..) | Stmt::ForMut(..) | Stmt::While(..) => unreachable!("it is a loop"),
        }
        Ok(())
    }

    fn choose<T>(
        &mut self,
        frame: &Frame,
        subject: &Value,
        arms: &'p [Arm<T>],
    ) -> Flow<Option<&'p Arm<T>>> {
        let Value::Parts(variant, fields) = subject else { unreachable!("only sums are matched") };
        for arm in arms.iter().filter(|arm| arm.variant.is_none_or(|wanted| wanted == *variant)) {
            arm.bindings.iter().zip(fields).for_each(|(&var, field)| frame.set(var, field.clone()));
            if arm.guard.as_ref().map_or(Ok(true), |guard| self.holds(frame, guard))? {
                return Ok(Some(arm));
            }
        }
        Ok(None)
    }

    fn holds(&mut self, frame: &Frame, condition: &'p Expr) -> Flow<bool> {
        Ok(self.expr(frame, condition)? == Value::Bool(true))
    }

    fn leave_if(&mut self, frame: &Frame, condition: &'p Expr, leave: &'p Leave) -> Flow {
        if !self.holds(frame, condition)? {
            return Ok(());
        }
        Err(match leave {
            Leave::Break => Jump::Break(frame.id),
            Leave::Continue => Jump::Continue(frame.id),
            Leave::Return(value) => {
                Jump::Return(frame.id, value.as_ref().map(|it| self.expr(frame, it)).transpose()?)
            }
            Leave::Raise(error) => Jump::Raise(frame.id, self.expr(frame, error)?),
        })
    }

    fn path(&mut self, frame: &Frame, place: &'p Place) -> Flow<Vec<i128>> {
        let step = |step: &'p Step| match step {
            Step::Field { index, .. } => Ok(*index as i128),
            Step::Index(index) => Ok(self.expr(frame, index)?.int()),
        };
        place.steps.iter().map(step).collect()
    }

    fn exprs(&mut self, frame: &Frame, exprs: &'p [Expr]) -> Flow<Vec<Value>> {
        exprs.iter().map(|expr| self.expr(frame, expr)).collect()
    }

    fn expr(&mut self, frame: &Frame, expr: &'p Expr) -> Flow<Value> {
        let value = match &expr.kind {
            ExprKind::Int(number) => Value::Int(*number),
            ExprKind::Float(number) => Value::Float(*number),
            ExprKind::Bool(truth) => Value::Bool(*truth),
            ExprKind::Text(text, None) => Value::Str(text.clone()),
            ExprKind::Text(text, Some(hole)) => self
                .expr(frame, hole)
                .map(|it| Value::Str(text.clone() + &self.show(&it, &hole.ty)))?,
            ExprKind::Var(var) => frame.get(*var, &[])?,
            ExprKind::Build(variant, parts) => Value::Parts(*variant, self.exprs(frame, parts)?),
            ExprKind::Field(base, index) => self.expr(frame, base)?.parts().swap_remove(*index),
            ExprKind::Index(base, index) => {
                self.expr(frame, base)?.part(self.expr(frame, index)?.int())?.clone()
            }
            ExprKind::With(base, index, value) => {
                let mut copy = self.expr(frame, base)?;
                copy.parts()[*index] = self.expr(frame, value)?;
                copy
            }
            ExprKind::Operator("and", left, right) => {
                Value::Bool(self.holds(frame, left)? && self.holds(frame, right)?)
            }
            ExprKind::Operator("or", left, right) => {
                Value::Bool(self.holds(frame, left)? || self.holds(frame, right)?)
            }
            ExprKind::Operator(operator, left, right) => number::operate(
                operator,
                &left.ty,
                self.expr(frame, left)?,
                self.expr(frame, right)?,
            )?,
            ExprKind::Method(name, receiver, args) => number::method(
                name,
                &receiver.ty,
                &expr.ty,
                self.expr(frame, receiver)?,
                &self.exprs(frame, args)?,
            )?,
            ExprKind::Pop(place) => frame.at(place.root, &self.path(frame, place)?, |list| {
                Value::optional(list.parts().pop())
            })?,
            ExprKind::If(parts) => self
                .holds(frame, &parts[0])
                .and_then(|holds| self.expr(frame, &parts[2 - usize::from(holds)]))?,
            ExprKind::Unless(condition, leave, value) => {
                self.leave_if(frame, condition, leave).and_then(|()| self.expr(frame, value))?
            }
            ExprKind::Call(call) => {
                self.call(frame, call, &|_, _| Ok(()))?.expect("it is no generator")
            }
            ExprKind::Apply(function, arg) => {
                let Value::Closure(index) = frame.get(*function, &[])? else {
                    unreachable!("it is a function")
                };
                let (arg, (home, lambda)) = (self.expr(frame, arg)?, self.closures[index].clone());
                self.apply(&home, lambda, arg)?
            }
            ExprKind::MakeProc(lambda) => {
                let copies = Rc::new(RefCell::new(frame.variables.borrow().clone()));
                self.closure(Frame { id: frame.id, variables: copies }, lambda)
            }
            ExprKind::Collect(_) | ExprKind::Fold(..) | ExprKind::Find(..) => {
                self.consume(frame, expr)?
            }
        };
        self.spent += value.size();
        if self.spent > FUEL { Err(Jump::Unusable) } else { Ok(value) }
    }

    fn consume(&mut self, frame: &Frame, expr: &'p Expr) -> Flow<Value> {
        let result = RefCell::new(Value::Parts(0, vec![]));
        match &expr.kind {
            ExprKind::Collect(seq) => self.seq(frame, seq, &|_, item| {
                result.borrow_mut().parts().push(item);
                Ok(())
            })?,
            ExprKind::Fold(seq, start, total, step) => {
                // A start is a literal or a variable that the chain leaves alone, so its turn doesn't matter.
                result.replace(self.expr(frame, start)?);
                self.seq(frame, seq, &|this, item| {
                    frame.set(*total, result.borrow().clone());
                    result.replace(this.apply(frame, step, item)?);
                    Ok(())
                })?;
            }
            ExprKind::Find(seq, test) => self.until_enough(frame, seq, &|this, item| {
                let found = this.apply(frame, test, item.clone())? == Value::Bool(true);
                result.replace(Value::optional(found.then_some(item)));
                Ok(found)
            })?,
            _ => unreachable!("it consumes no sequence"),
        }
        Ok(result.into_inner())
    }

    fn until_enough(
        &mut self,
        frame: &Frame,
        seq: &'p Seq,
        is_enough: &dyn Fn(&mut Self, Value) -> Flow<bool>,
    ) -> Flow {
        let own = self.fresh_id();
        match self.seq(frame, seq, &|this, item| {
            if is_enough(this, item)? { Err(Jump::Enough(own)) } else { Ok(()) }
        }) {
            Err(Jump::Enough(id)) if id == own => Ok(()),
            ended => ended,
        }
    }

    fn closure(&mut self, frame: Frame, lambda: &'p Lambda) -> Value {
        self.closures.push((frame, lambda));
        Value::Closure(self.closures.len() - 1)
    }

    fn apply(&mut self, frame: &Frame, lambda: &'p Lambda, arg: Value) -> Flow<Value> {
        frame.set(lambda.param, arg);
        self.expr(frame, &lambda.body)
    }

    fn call(&mut self, caller: &Frame, call: &'p Call, sink: Sink<'_, 'p>) -> Flow<Option<Value>> {
        let function = &self.program.functions[call.function];
        let frame = Frame { id: self.fresh_id(), ..Frame::default() };
        frame.set(
            DEPTH,
            Value::Int(
                call.depth.map_or(Ok(3), |_| caller.get(DEPTH, &[]).map(|it| it.int()))? - 1,
            ),
        );
        let mut lent = vec![];
        for (param, arg) in function.params.iter().zip(&call.args) {
            match arg {
                Arg::Value(value) => frame.set(param.var, self.expr(caller, value)?),
                Arg::Block(lambda) => frame.set(param.var, self.closure(caller.clone(), lambda)),
                Arg::Mutable(place) => {
                    lent.push((param.var, place.root, self.path(caller, place)?))
                }
            }
        }
        for (var, root, path) in &lent {
            frame.set(*var, caller.get(*root, path)?);
        }
        if !function.pre.as_ref().map_or(Ok(true), |pre| self.holds(&frame, pre))? {
            return Err(Jump::Trap("contract violated"));
        }
        let value = |this: &mut Self| {
            function.value.as_ref().map(|value| this.expr(&frame, value)).transpose()
        };
        let result = self.block(&frame, &function.body, sink).and_then(|()| value(self));
        for (var, root, path) in &lent {
            let value = frame.get(*var, &[])?;
            caller.at(*root, path, |target| *target = value)?;
        }
        match result {
            Err(Jump::Return(id, value)) if id == frame.id => Ok(value),
            Err(Jump::Raise(id, error)) if id == frame.id => Err(Jump::Raise(caller.id, error)),
            ended => ended,
        }
    }

    fn seq(&mut self, frame: &Frame, seq: &'p Seq, sink: Sink<'_, 'p>) -> Flow {
        let seen = std::cell::Cell::new(0);
        let count = || seen.replace(seen.get() + 1) + 1;
        match seq {
            Seq::Range(start, end) => (self.expr(frame, start)?.int()..*end as i128)
                .try_for_each(|it| sink(self, Value::Int(it))),
            Seq::Elements(items) => {
                self.expr(frame, items)?.parts().drain(..).try_for_each(|item| sink(self, item))
            }
            Seq::Generator(call) => self.call(frame, call, sink).map(drop),
            Seq::Map(source, change) => self.seq(frame, source, &|this, item| {
                this.apply(frame, change, item).and_then(|it| sink(this, it))
            }),
            Seq::Filter(source, keep) => self.seq(frame, source, &|this, item| {
                if this.apply(frame, keep, item.clone())? == Value::Bool(true) {
                    sink(this, item)
                } else {
                    Ok(())
                }
            }),
            Seq::FlatMap(source, var, inner) => self.seq(frame, source, &|this, item| {
                frame.set(*var, item);
                this.seq(frame, inner, sink)
            }),
            Seq::Take(source, wanted) => self.until_enough(frame, source, &|this, item| {
                sink(this, item).map(|()| count() == *wanted)
            }),
            Seq::Skip(source, skipped) => self.seq(frame, source, &|this, item| {
                if count() > *skipped { sink(this, item) } else { Ok(()) }
            }),
        }
    }
}

/// Where a frame keeps how much deeper its function may recurse.
const DEPTH: Var = Var::MAX;
