//! The C functions that the header declares. Each only calls its entry point and keeps the message
//! of a trap, so that a C compiler answers for how records are passed and for thread-local storage.

use super::header::{Header, Prototype};
use super::interface::Function;
use super::names::string_literal;

/// `traps` holds the line for each trap code, from 1.
pub fn write(prefix: &str, header: &Header, functions: &[Function], traps: &[String]) -> String {
    let lines: String = traps.iter().map(|line| format!("  {},\n", string_literal(line))).collect();
    let upper = prefix.to_ascii_uppercase();
    // Two underscores at the start keep these apart from every parameter's name.
    let mut text = format!(
        r#"{}
static __thread const char *__tine_message = "";

static const char *const __tine_traps[] = {{
  "",
{lines}}};

const char *{prefix}_last_error(void) {{ return __tine_message; }}

__attribute__((cold, noinline)) static {prefix}_status __tine_trapped(uint32_t code) {{
  __tine_message = __tine_traps[code];
  return {upper}_TRAP;
}}
"#,
        header.text
    );
    for (prototype, function) in header.prototypes.iter().zip(functions) {
        text += &define(&upper, prototype, function.error.is_some());
    }
    text
}

fn define(upper: &str, prototype: &Prototype, can_fail: bool) -> String {
    let Prototype { name, text, entry, arguments } = prototype;
    let (mut types, mut values): (Vec<&str>, Vec<&str>) =
        arguments.iter().map(|(ty, value)| (ty.as_str(), value.as_str())).unzip();
    let (mut before, mut after) = ("", String::new());
    if can_fail {
        types.push("uint32_t *");
        values.push("&__tine_failed");
        before = "  uint32_t __tine_failed;\n";
        after = format!(
            "  if (__tine_failed) {{\n    __tine_message = \"error: {name} failed\";\n    return {upper}_ERROR;\n  }}\n"
        );
    }
    let (types, values) =
        (if types.is_empty() { "void".into() } else { types.join(", ") }, values.join(", "));
    format!(
        r#"
__attribute__((visibility("hidden"))) uint32_t {entry}({types});

{text} {{
{before}  uint32_t __tine_code = {entry}({values});
  if (__tine_code) return __tine_trapped(__tine_code);
{after}  return {upper}_OK;
}}
"#
    )
}
