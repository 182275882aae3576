//! The intrinsics by which a board's runtime learns of the program's handlers, and calls them.

use super::call::Caller;
use super::{Flow, Val, Where, Writer};
use tine_check::def::DefId;
use tine_check::ty::Ty;
use tine_check::{Event, effect};
use tine_ir::{Comparison, InstKind, Type, Value};

impl<'p> Writer<'_, 'p> {
    pub(super) fn handler_fact(&mut self, name: &str) -> Option<(Type, i128)> {
        let program = self.lowerer.program;
        let any = |test: &dyn Fn(Event, DefId) -> bool| {
            program.handlers().into_iter().any(|(event, def)| test(event, def))
        };
        let is_interrupt = |event| matches!(event, Event::Timer | Event::Line(_));
        let takes_frame =
            |event, def| event != Event::Trap && !program.signature(def).ty.params.is_empty();
        let uses_timer =
            || program.target().has_timer && program.modules().any(|module| module == "std.timer");
        let holds = match name {
            "uses_timer" => uses_timer(),
            "takes_interrupts" => uses_timer() || any(&|event, _| is_interrupt(event)),
            "takes_events" => uses_timer() || any(&|event, _| event != Event::Trap),
            "has_on_exception" => any(&|event, _| event == Event::Exception),
            "has_on_trap" => any(&|event, _| event == Event::Trap),
            "handlers_take_frames" => any(&takes_frame),
            "line_handlers_take_frames" => {
                any(&|event, def| matches!(event, Event::Line(_)) && takes_frame(event, def))
            }
            "handlers_may_log" => any(&|event, def| {
                let logs = program.signature(def).ty.effects.plain & effect::LOG != 0;
                takes_frame(event, def) || is_interrupt(event) && logs
            }),
            "handled_lines" => {
                let end = self.line_handlers().into_iter().map(|(line, _)| line + 1).max();
                return Some((self.word, end.unwrap_or(0).into()));
            }
            _ => return None,
        };
        Some((Type::BOOL, holds.into()))
    }

    fn line_handlers(&self) -> Vec<(u32, DefId)> {
        let line =
            |(event, def)| if let Event::Line(line) = event { Some((line, def)) } else { None };
        self.lowerer.program.handlers().into_iter().filter_map(line).collect()
    }

    pub(super) fn is_handled(&mut self, line: Value) -> Value {
        let mut found = self.b.int(Type::BOOL, 0);
        let yes = self.b.int(Type::BOOL, 1);
        for (number, _) in self.line_handlers() {
            let is_this = self.b.compare_with(Comparison::Eq, line, number.into());
            found = self.b.select(is_this, yes, found);
        }
        found
    }

    /// `args` are the line, and the address of a `frame`.
    pub(super) fn run_line_handler(&mut self, frame: Ty, args: &[Value], at: Where) {
        let mut cases = vec![];
        for (line, def) in self.line_handlers() {
            let frame = self.frame_at(frame, args[1]);
            let (case, _) = self.branch(|this| this.call_handler(def, vec![frame], at));
            cases.push((vec![line.into()], case));
        }
        if !cases.is_empty() {
            self.b.push(InstKind::Switch { on: args[0], cases, default: vec![] });
        }
    }

    pub(super) fn frame_at(&mut self, frame: Ty, address: Value) -> Val<'p> {
        let ty = self.lowerer.repr(frame).ir;
        Val::Place(self.behind(address, ty))
    }

    /// Does nothing if the program has no handler for the event.
    pub(super) fn run_handler(&mut self, event: Event, args: Vec<Val<'p>>, at: Where) -> Flow {
        let found = self.lowerer.program.handlers().into_iter().find(|it| it.0 == event);
        found.map_or(Ok(()), |(_, def)| self.call_handler(def, args, at))
    }

    /// Passes as many arguments as the handler takes.
    fn call_handler(&mut self, def: DefId, mut args: Vec<Val<'p>>, at: Where) -> Flow {
        args.truncate(self.lowerer.program.signature(def).ty.params.len());
        self.call(def, &[], args, &Caller::at(at), None).map(|_| ())
    }
}
