//! Makes a program from a seed. It keeps to the borrowing rules by hiding whatever is borrowed, and
//! keeps a statement of the entry only if the evaluator gets through it.

mod calls;
mod expr;
mod family;
mod handles;
mod kernel;
mod literals;
mod loops;
mod numbers;
mod overlays;
mod patterns;
mod places;
mod scope;
mod sequences;
mod stmt;

use crate::evaluate::evaluate;
use crate::program::*;
use crate::types::*;
use fastrand::Rng;
use scope::{Output, Scope};
use std::rc::Rc;

/// One program in this many is meant to end in a trap.
const TRAP_ONE_IN: usize = 5;
/// A statement with more nodes is thrown away, and a program stops growing at this many.
const MOST_NODES: usize = 110;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Plain,
    Kernel,
}

impl Kind {
    /// How many seeds in a row share a [`Family`], and so can be compiled together.
    pub fn family_size(self) -> u64 {
        if self == Kind::Plain { 200 } else { 50 }
    }
}

/// What a program has most of.
#[derive(Clone, Copy, PartialEq)]
enum Theme {
    Loops,
    Heap,
    Mixed,
    /// Expressions over every width, each of which is shown.
    Numbers,
}

struct Generator {
    rng: Rng,
    program: Program,
    next_var: Var,
    theme: Theme,
    /// The types that this program mostly uses, so that its variables meet each other.
    favourites: Vec<Type>,
    /// The usual length of a list of numbers.
    size: usize,
    /// The functions whose bodies aren't finished.
    open: Vec<usize>,
}

/// The same seed always gives the same program.
pub fn generate(kind: Kind, seed: u64) -> Program {
    generate_all(kind, seed..seed + 1).remove(0)
}

/// The seeds must be of one family.
pub fn generate_all(kind: Kind, seeds: std::ops::Range<u64>) -> Vec<Program> {
    let number = seeds.start / kind.family_size();
    let family = Generator::new(!number, Rc::default()).family(kind);
    seeds.map(|seed| Generator::new(seed, family.clone()).program()).collect()
}

impl Generator {
    fn new(seed: u64, family: Rc<Family>) -> Generator {
        let mut rng = Rng::with_seed(seed).fork();
        Generator {
            program: Program { seed, family, functions: vec![], runs: vec![], is_split: true },
            next_var: NAMES.len(),
            theme: Theme::Mixed,
            favourites: vec![INT],
            size: rng.usize(3..9),
            open: vec![0],
            rng,
        }
    }

    fn one_in(&mut self, chances: usize) -> bool {
        self.rng.usize(..chances) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        self.rng.choice(choices).cloned()
    }

    fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        self.pick(choices).expect("there are choices")
    }

    fn variable(&mut self, ty: &Type, is_mutable: bool) -> Variable {
        self.next_var += 1;
        Variable { var: self.next_var - 1, ty: ty.clone(), is_mutable }
    }

    /// A kernel has no heap and no recursion.
    fn has_heap(&self) -> bool {
        self.program.family.grid.is_none()
    }

    fn program(mut self) -> Program {
        self.choose_theme();
        let (params, output) = match self.program.family.grid.clone() {
            Some(grid) => (kernel::parameters(&grid), Output::Buffer),
            None => (self.entry_parameters(), Output::Console),
        };
        let mut scope = Scope { output, calls_left: 2, ..Scope::default() }.with_all(&params);
        let entry = Function::new(params, Type::Unit);
        self.program.functions.push(Function { attribute: "@no_inline\n", logs: true, ..entry });
        // A literal of a recursive type may be too large to use.
        while self.program.runs.is_empty() || evaluate(&self.program).is_none() {
            self.program.runs = vec![self.run()];
        }
        if !self.has_heap() {
            self.enter_kernel(&mut scope);
        }
        let trapping = self.grow(&mut scope);
        for variable in scope.variables.iter().filter(|it| it.var >= NAMES.len()) {
            if variable.ty.has_show() && (variable.is_mutable || !self.is_parameter(variable)) {
                let shown = self.show(&scope, variable.read());
                self.append(shown, |outcome| outcome.trap.is_none());
            }
        }
        self.finish(trapping);
        self.program
    }

    fn is_parameter(&self, variable: &Variable) -> bool {
        self.program.functions[0].params.iter().any(|it| it.var == variable.var)
    }

    fn entry_parameters(&mut self) -> Vec<Variable> {
        if self.theme == Theme::Numbers {
            return self.favourites.clone().iter().map(|ty| self.variable(ty, false)).collect();
        }
        let scope = Scope::default();
        let items = self.favourite(&scope, |ty| ty.element().is_some());
        let mut types = vec![self.common_type(&scope), INT];
        types.extend(items.filter(|_| self.theme != Theme::Mixed));
        if self.theme == Theme::Loops && self.rng.bool() {
            types[0] = self.number_type(&scope).slice();
        }
        if self.has_overlay() && self.one_in(4) {
            types.push(overlays::OVERLAY);
        }
        types.iter().map(|ty| self.variable(ty, false)).collect()
    }

    /// Arguments for the entry. They are literals, so the optimiser knows them only if it is
    /// called once.
    fn run(&mut self) -> Vec<Expr> {
        let params = self.program.functions[0].params.clone();
        let mut argument = |param: &Variable| match param.ty {
            _ if param.var == THREADS => Expr::int(self.threads()),
            INT if !self.one_in(4) => {
                Expr::int(self.size as i128 + self.one_of(&[0, 0, 0, -1, -2]))
            }
            _ => self.literal(&param.ty),
        };
        params.iter().map(&mut argument).collect()
    }

    /// Adds statements to the entry if the program then does what is wanted.
    fn append(
        &mut self,
        stmts: Vec<Expr>,
        is_wanted: impl FnOnce(&crate::Outcome) -> bool,
    ) -> bool {
        let before = self.program.functions[0].body.args.len();
        self.program.functions[0].body.args.extend(stmts);
        let is_kept = evaluate(&self.program).is_some_and(|outcome| is_wanted(&outcome));
        if !is_kept {
            self.program.functions[0].body.args.truncate(before);
        }
        is_kept
    }

    fn nodes(&self) -> usize {
        self.program.functions.iter().map(|it| it.body.size()).sum()
    }

    /// Gives a statement that was refused because it traps, with the most passes before that.
    fn grow(&mut self, scope: &mut Scope) -> Option<Vec<Expr>> {
        let (mut passes, mut trapping, mut best) = (0, None, 0);
        for param in self.program.functions[0].params.clone() {
            let is_copied = self.theme != Theme::Numbers && !self.one_in(4);
            if param.ty.is_storable() && param.var != THREADS && is_copied {
                let copy = self.bind(scope, param.read(), true);
                self.program.functions[0].body.args.push(copy);
            }
        }
        let wanted = self.rng.usize(MOST_NODES / 2..MOST_NODES);
        for _ in 0..100 {
            let (functions, nodes) = (self.program.functions.len(), self.nodes());
            if nodes >= wanted {
                break;
            }
            let mut after = scope.clone();
            let stmts = match self.group_work(&after) {
                Some(stmts) => stmts,
                None if self.theme == Theme::Numbers => {
                    let ty = self.number_type(&after);
                    let value = self.computed(&after, &ty, 1).expect("it is a number");
                    let shown = if self.one_in(4) { self.condition(&after, 1) } else { value };
                    self.show(&after, shown)
                }
                None if self.theme != Theme::Mixed && passes == 0 && self.rng.bool() => {
                    self.counted(&mut after, 1)
                }
                None => self.statement(&mut after, 3),
            };
            let size = self.nodes() - nodes + stmts.iter().map(Expr::size).sum::<usize>();
            let has_loop = stmts.iter().any(|it| matches!(it.op, Op::For(_) | Op::While));
            let least = passes + if has_loop && !self.one_in(8) { 2 } else { 0 };
            let is_alone = self.program.functions.len() == functions;
            // Loops with no index trap less often, and would otherwise be most of those kept.
            let is_dull = self.theme == Theme::Loops
                && !stmts
                    .iter()
                    .any(|it| it.any(&mut |it| matches!(it.op, Op::Index | Op::Call(..))));
            let is_kept = size <= MOST_NODES
                && (!is_dull || self.one_in(4))
                && self.append(stmts.clone(), |outcome| {
                    let done = (1 + outcome.passes).saturating_sub(passes);
                    if outcome.trap.is_some() && is_alone && done > best {
                        (trapping, best) = (Some(stmts), done);
                    }
                    let is_kept = outcome.trap.is_none() && outcome.passes >= least;
                    passes = if is_kept { outcome.passes } else { passes };
                    is_kept
                });
            if !is_kept {
                self.program.functions.truncate(functions);
                continue;
            }
            // What is frozen or hidden now may be something that the trapping statement uses.
            if after.mutables() < scope.mutables() {
                (trapping, best) = (None, 0);
            }
            *scope = after;
        }
        trapping
    }

    /// Calls the entry with other arguments too, and sometimes makes the program end in a trap.
    fn finish(&mut self, trapping: Option<Vec<Expr>>) {
        let (wants_trap, mut last) = (self.one_in(TRAP_ONE_IN), None);
        for _ in 0..if wants_trap { 8 } else { 3 } {
            self.size =
                (self.size + self.rng.usize(..4)).saturating_sub(self.rng.usize(..4)).min(20);
            let run = self.run();
            self.program.runs.push(run);
            match evaluate(&self.program).map(|it| it.trap) {
                Some(None) if self.program.runs.len() <= 2 => {}
                Some(Some(_)) => last = self.program.runs.pop(),
                _ => _ = self.program.runs.pop(),
            }
        }
        // A second use of group memory would race with the first.
        let has_tile = self.program.functions[0].body.mentions(TILE);
        let trapping = trapping.filter(|it| !has_tile || !it.iter().any(|it| it.mentions(TILE)));
        match (last, trapping) {
            _ if !wants_trap => {}
            (Some(run), trapping) if trapping.is_none() || self.rng.bool() => {
                self.program.runs.push(run);
                // It was tried after the first run, and may pass a limit after two.
                if evaluate(&self.program).is_none() {
                    self.program.runs.remove(1);
                }
            }
            (_, trapping) => _ = self.append(trapping.unwrap_or_default(), |_| true),
        }
    }
}
