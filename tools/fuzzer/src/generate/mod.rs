//! Makes a program from a seed. It keeps to the borrowing rules by hiding whatever is borrowed.

mod expr;
mod stmt;
mod types;

use crate::evaluate::evaluate;
use crate::program::*;
use fastrand::Rng;

#[derive(Clone)]
struct Variable {
    var: Var,
    ty: Type,
    mode: Mode,
}

/// What the code being made may use.
#[derive(Clone, Default)]
struct Scope {
    variables: Vec<Variable>,
    in_loop: bool,
    may_raise: bool,
    /// What `return` takes, where it is allowed.
    returns: Option<Option<Type>>,
    yields: Option<Type>,
    /// In a contract or a `Proc`: no calls, which may log.
    is_pure: bool,
}

struct Generator {
    rng: Rng,
    program: Program,
    next_var: Var,
    /// The types that this program mostly uses, so that its variables meet each other.
    favourites: Vec<Type>,
    has_floats: bool,
}

pub fn generate(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let has_floats = rng.u8(..3) == 0;
    let mut generator =
        Generator { rng, program: Program::default(), next_var: 0, favourites: vec![], has_floats };
    generator.declare_types();
    for _ in 0..generator.rng.usize(3..8) {
        let function = generator.function();
        generator.program.functions.push(function);
    }
    generator.main();
    generator.program
}

impl Scope {
    fn with(&self, var: Var, ty: &Type, mode: Mode) -> Scope {
        let mut scope = self.clone();
        scope.variables.push(Variable { var, ty: ty.clone(), mode });
        scope
    }

    fn without(&self, var: Var) -> Scope {
        Scope {
            variables: self.variables.iter().filter(|it| it.var != var).cloned().collect(),
            ..self.clone()
        }
    }

    /// Nothing can be changed here.
    fn frozen(&self) -> Scope {
        let mut scope = self.clone();
        scope
            .variables
            .iter_mut()
            .filter(|it| it.mode == Mode::Mutable)
            .for_each(|it| it.mode = Mode::Value);
        scope
    }

    fn in_lambda(&self) -> Scope {
        Scope { in_loop: false, returns: None, yields: None, ..self.clone() }
    }
}

impl Generator {
    fn one_in(&mut self, chances: usize) -> bool {
        self.rng.usize(..chances) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        self.rng.choice(choices).cloned()
    }

    fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        self.pick(choices).expect("there are choices")
    }

    fn new_var(&mut self) -> Var {
        self.next_var += 1;
        self.next_var
    }

    fn function(&mut self) -> Function {
        let (is_generator, fails, result) = (self.one_in(3), self.one_in(3), self.common_type());
        let mut scope = Scope { may_raise: fails, ..Scope::default() };
        let mut params = vec![];
        for _ in 0..self.rng.usize(1..5) {
            let mode = match self.rng.u8(..5) {
                0 if !is_generator => Mode::Mutable,
                1 => Mode::Block(self.common_type()),
                _ => Mode::Value,
            };
            let param = Param { var: self.new_var(), ty: self.common_type(), mode };
            scope = scope.with(param.var, &param.ty, param.mode.clone());
            params.push(param);
        }
        let pre = self.one_in(8).then(|| {
            let pure = Scope { is_pure: true, may_raise: false, ..scope.frozen() };
            let either = [(); 2].map(|()| Box::new(self.expr(&pure, &Type::Bool, 2)));
            ExprKind::Operator("or", either[0].clone(), either[1].clone()).of(&Type::Bool)
        });
        scope.returns = Some((!is_generator).then(|| result.clone()));
        scope.yields = is_generator.then(|| result.clone());
        let depth = self.one_in(3).then(|| self.new_var());
        let attribute =
            if depth.is_some() { "" } else { self.one_of(&["", "", "@inline\n", "@no_inline\n"]) };
        let mut function =
            Function { attribute, params, result, fails, depth, pre, body: vec![], value: None };
        function.body = self.statements(&mut scope, 2);
        if let Some(depth) = depth {
            let again = self.recursion(&scope, &function, depth);
            function.body.extend(again.map(|call| Stmt::Recurse(Box::new(call))));
        }
        function.body.extend(self.statements(&mut scope, 1));
        let value = self.expr(&scope, &function.result, 2);
        if is_generator {
            function.body.push(Stmt::Yield(value))
        } else {
            function.value = Some(value)
        }
        function
    }

    fn recursion(&mut self, scope: &Scope, function: &Function, depth: Var) -> Option<Stmt> {
        let args = self.arguments(scope, &function.params, scope.yields.is_some(), 2)?;
        let call = Call { function: self.program.functions.len(), depth: Some(depth), args };
        if scope.yields.is_none() {
            return Some(Stmt::Let {
                var: self.new_var(),
                mutable: false,
                value: ExprKind::Call(call).of(&function.result),
            });
        }
        let item = self.new_var();
        Some(Stmt::For(
            item,
            Seq::Generator(call),
            vec![Stmt::Yield(ExprKind::Var(item).of(&function.result))],
        ))
    }

    /// Keeps only statements that run to their end, but lets one program in four end in a trap.
    fn main(&mut self) {
        let (mut scope, mut trap) = (Scope::default(), None);
        for _ in 0..self.rng.usize(20..50) {
            let mut after = scope.clone();
            let stmt = self.statement(&mut after, 2);
            self.program.main.push(stmt);
            match evaluate(&self.program).map(|outcome| outcome.trap) {
                Some(None) => scope = after,
                traps => trap = self.program.main.pop().filter(|_| traps.is_some()).or(trap),
            }
        }
        let shown = scope.variables.iter().filter(|it| !matches!(it.ty, Type::Proc(_)));
        let logs: Vec<_> = shown.map(|it| Stmt::Log(ExprKind::Var(it.var).of(&it.ty))).collect();
        for stmt in logs.into_iter().chain(trap.filter(|_| self.one_in(4))) {
            self.program.main.push(stmt);
            if evaluate(&self.program).is_none() {
                self.program.main.pop();
            }
        }
    }
}
