//! The library's C: the runtime, and the functions that take a record by value. Each of those only
//! calls its entry point, so that a C compiler answers for how records are passed.

use super::header::Header;
use super::names::string_literal;
use crate::Session;
use indexmap::IndexSet;
use std::fmt::Write;
use tine_ir::{Module, Site};

const RUNTIME: &str = include_str!("runtime.c");
const RUNTIME_PREFIX: &str = "tine_library_";

/// What a call may use of a stack whose bounds are unknown, under an operating system.
const ASSUMED_STACK: u64 = 64 << 10;

/// `sites` are in the order of the numbers that the module has for them.
pub fn write(
    session: &Session,
    prefix: &str,
    header: &Header,
    module: &Module,
    sites: &[Site],
) -> String {
    let mut needs = String::new();
    for function in module.functions.values().filter(|function| function.body.is_none()) {
        if let Some(part) = function.name.strip_prefix(RUNTIME_PREFIX) {
            _ = writeln!(needs, "#define TINE_NEEDS_{}", part.to_ascii_uppercase());
        }
    }
    let (mut files, mut places) = (IndexSet::from([String::new()]), "{0, 0, 0}".to_owned());
    for &site in &sites[1..] {
        let site = session.site(module, site);
        let file = files.insert_full(site.file).0;
        _ = write!(places, ", \\\n  {{{file}, {}, {}}}", site.line, site.column);
    }
    let files = files.iter().map(|file| string_literal(file)).collect::<Vec<_>>().join(", ");
    let assumed = session.target.board.as_ref().map_or(ASSUMED_STACK, |board| board.stack / 2);
    let (bits, Header { text, definitions, .. }) = (module.types.pointer_bytes() * 8, header);
    format!(
        r#"#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

{text}
#ifndef TINE_INTERNAL
#define TINE_INTERNAL __attribute__((visibility("hidden")))
#endif

typedef uint{bits}_t tine_library_word;
typedef int{bits}_t tine_library_distance;
{definitions}
#ifndef TINE_ASSUMED_STACK
#define TINE_ASSUMED_STACK {assumed}
#endif
{needs}#define TINE_FILES {files}
#define TINE_SITES {places}

{RUNTIME}
const char *{prefix}_last_error(void) {{ return tine_library_state.message; }}

void {prefix}_set_stack_limit(const void *lowest) {{
  tine_library_state.lowest = (uintptr_t)lowest;
  tine_library_state.highest = lowest ? UINTPTR_MAX : 0;
}}
"#
    )
}
