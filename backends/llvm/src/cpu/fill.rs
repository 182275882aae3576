//! Filling long runs of memory on x86-64.

use super::asm::Call;
use crate::Result;
use crate::translate::Translator;
use inkwell::IntPredicate;

/// From this many bytes on, `rep stosb` is faster than a loop.
const LONG_FILL: u64 = 4096;

/// Starts x86-64's `memset`. The routine is Tine that Cranelift must compile too, so it has no `asm`.
pub fn fill_if_long(code: &Translator) -> Result<()> {
    let (builder, context) = (&code.builder, code.unit.context);
    let [to, byte, size] = [0, 1, 2].map(|index| code.value(code.body.params[index]));
    let [long, short] = [(); 2].map(|()| context.append_basic_block(code.declared, ""));
    let least = code.unit.word().const_int(LONG_FILL, false);
    let is_long = builder.build_int_compare(IntPredicate::UGE, size.into_int_value(), least, "")?;
    builder.build_conditional_branch(is_long, long, short)?;
    builder.position_at_end(long);
    let (constraints, results) = (["={rdi}", "={rcx}"], vec![to.get_type(), size.get_type()]);
    let mut call =
        Call { constraints: constraints.map(String::from).into(), results, args: vec![] };
    for (constraint, value) in [("0", to), ("1", size), ("{eax}", byte)] {
        call.input(constraint.into(), value);
    }
    call.build(code, "rep stosb".into(), false)?;
    builder.build_return(Some(&to))?;
    builder.position_at_end(short);
    Ok(())
}
