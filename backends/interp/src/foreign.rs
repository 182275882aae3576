//! Calls into C, and C's calls back, through libffi. Lowering has already taken records apart, so
//! every parameter is a scalar.

use crate::Error;
use crate::arithmetic::Kind;
use crate::engine::{Engine, Stop};
use libffi::low::{CodePtr, ffi_cif};
use libffi::middle::{Cif, Closure, Type as CType};
use std::cell::Cell;
use std::ffi::c_void;
use tine_ir::{Access, FuncId, Reason, Signature, Symbol, Type, Types};

/// Each call back takes some of this thread's own stack.
const MOST_NESTED: u32 = 10_000;

/// Ends the process. C's frames lie between a function that C has called and the interpreter's
/// caller, so when that function stops there is no returning.
pub type Abort = fn(Error) -> !;

thread_local! {
    /// The engine that waits on this thread for a C function, and how many such calls are open.
    static WAITING: Cell<(*mut c_void, u32)> = const { Cell::new((std::ptr::null_mut(), 0)) };
}

struct Callback {
    function: FuncId,
    abort: Abort,
}

/// Machine code that C can call in a function's place. C may keep it until the process ends.
pub fn entry_point(function: FuncId, signature: &Signature, types: &Types, abort: Abort) -> u64 {
    let callback: &Callback = Box::leak(Box::new(Callback { function, abort }));
    let closure = Box::leak(Box::new(Closure::new(interface(signature, types), called, callback)));
    *closure.code_ptr() as usize as u64
}

fn scalar(ty: Type) -> CType {
    match ty {
        Type::I8 => CType::i8(),
        Type::I16 => CType::i16(),
        Type::I32 => CType::i32(),
        Type::BOOL | Type::U8 => CType::u8(),
        Type::U16 => CType::u16(),
        // RISC-V extends an unsigned one by its top bit too.
        Type::U32 => CType::i32(),
        Type::F32 => CType::f32(),
        Type::F64 => CType::f64(),
        _ => CType::u64(),
    }
}

/// One, if the first parameter is the result's place.
fn result_places(signature: &Signature) -> usize {
    signature.params.first().is_some_and(|param| param.access.is_c_result()).into()
}

fn interface(signature: &Signature, types: &Types) -> Cif {
    let (place, params) = signature.params.split_at(result_places(signature));
    let result = match place.first().map(|param| (param.access, types.pointee(param.ty))) {
        Some((Access::ResultRegisters, Some(record))) => {
            CType::structure(types.fields(record).iter().map(|&field| scalar(field)))
        }
        // libffi only hands the address on, so any record that is too large for registers will do.
        Some(_) => CType::structure([Type::U64; 3].map(scalar)),
        None => signature.result.map_or_else(CType::void, scalar),
    };
    Cif::new(params.iter().map(|param| scalar(param.ty)), result)
}

impl Engine<'_> {
    /// Whether a call leaves the interpreter.
    pub fn is_in_c(&self, code: u64, signature: &Signature) -> bool {
        let functions = &self.module.functions;
        let is_outside =
            code >= 4096 && !(self.memory.code.start..self.memory.heap.end).contains(&code);
        let is_interpreted = match self.symbols.symbol_at(&self.memory, functions.len(), code) {
            Some(Symbol::Function(function)) => functions[function].body.is_some(),
            _ => false,
        };
        signature.c_convention && self.memory.is_real && is_outside && !is_interpreted
    }

    /// Runs a function on top of the frames that wait for C.
    fn run_nested(&mut self, function: FuncId, args: &[u64]) -> Result<u64, Stop> {
        let stack = self.frames.last().map_or(self.memory.stack.end, |it| it.stack_pointer);
        let mut registers = vec![];
        self.enter(function, &mut registers, 0, stack)?;
        registers[1..][..args.len()].copy_from_slice(args);
        self.execute(&mut registers)
    }

    /// `signature` lists every argument, those in a `...` too.
    pub fn call_c(&mut self, code: u64, signature: &Signature, mut args: Vec<u64>) -> u64 {
        let types = &self.module.types;
        let interface = interface(signature, types);
        let (place, args) = args.split_at_mut(result_places(signature));
        let mut args: Vec<*mut c_void> =
            args.iter_mut().map(|arg| (&raw mut *arg).cast()).collect();
        let mut bits = 0u64;
        let result = place.first().map_or((&raw mut bits).cast(), |&place| place as *mut c_void);
        let outer = WAITING.get();
        WAITING.set(((&raw mut *self).cast(), outer.1 + 1));
        // SAFETY: the program's declaration answers for the function's type, as when it is compiled.
        // Each argument is in the low bytes of its word, and the result has room.
        unsafe {
            let code = *CodePtr(code as *mut c_void).as_fun();
            libffi::raw::ffi_call(interface.as_raw_ptr(), Some(code), result, args.as_mut_ptr());
        }
        WAITING.set(outer);
        signature.result.map_or(0, |ty| Kind::of(ty, types).cut(bits))
    }

    /// Ends the process as C does, whose handlers may still call back.
    pub fn exit_through_c(&mut self, status: i32) -> ! {
        self.frames.clear();
        WAITING.set(((&raw mut *self).cast(), 1));
        // SAFETY: the engine lives on, since this never returns.
        unsafe { libc::exit(status) }
    }
}

/// # Safety
/// libffi calls this with the arguments, and the room for a result, that [`interface`] described.
unsafe extern "C" fn called(
    _: &ffi_cif,
    result: &mut u8,
    args: *const *const c_void,
    callback: &Callback,
) {
    let (waiting, depth) = WAITING.get();
    // SAFETY: while this is set, the engine's owner is inside `ffi_call` and doesn't touch it.
    let Some(engine) = (unsafe { waiting.cast::<Engine>().as_mut() }) else {
        let why = "C called back from another thread, or while no C function was running";
        (callback.abort)(Error::Stopped { why: why.into(), functions: vec![] })
    };
    WAITING.set((std::ptr::null_mut(), depth));
    let module = engine.module;
    let signature = &module.functions[callback.function].signature;
    let result = &raw mut *result;
    let mut values = vec![result as u64; result_places(signature)];
    for (index, param) in signature.params[values.len()..].iter().enumerate() {
        let (kind, mut bytes) = (Kind::of(param.ty, &module.types), [0; 8]);
        // SAFETY: there is one pointer for each parameter, to a value of its size.
        unsafe { bytes.as_mut_ptr().copy_from((*args.add(index)).cast(), kind.bytes() as usize) };
        values.push(kind.cut(u64::from_le_bytes(bytes)));
    }
    let ran = match depth {
        ..MOST_NESTED => engine.run_nested(callback.function, &values),
        _ => Err(Stop::placeless(Reason::StackOverflow)),
    };
    let bits = ran.unwrap_or_else(|stop| match engine.conclude(stop) {
        Ok(status) => engine.exit_through_c(status),
        Err(error) => (callback.abort)(error),
    });
    if let Some(ty) = signature.result {
        let bits = if ty == Type::U32 { bits as i32 as u64 } else { bits };
        // SAFETY: a scalar result has a whole word.
        unsafe { result.cast::<u64>().write_unaligned(bits) };
    }
    WAITING.set((waiting, depth));
}
