//! The header's functions, and the C that defines each as a call of its entry point.

use super::interface::{Function, outputs};
use super::names::{Scope, comment};
use super::types::{Types, unrefined};
use crate::boundary::identifier;
use indexmap::IndexMap;
use tine_check::Program;
use tine_check::ty::{ParamTy, Ty};
use tine_diagnostic::{Diagnostic, Location};
use tine_lower::c_form::{Form, Passing};
use tine_lower::{EntryPoint, entry_symbol};

pub struct Header {
    pub text: String,
    /// The functions that it declares, but for the runtime's.
    pub definitions: String,
    pub entries: Vec<EntryPoint>,
    /// The entry points that take the header's names themselves, with no C function before them.
    pub renamed: Vec<(String, String)>,
    /// All that the library lets a linker see.
    pub symbols: Vec<String>,
}

pub fn write(
    program: &Program,
    prefix: &str,
    functions: &[Function],
    is_source: bool,
) -> Result<Header, Vec<Diagnostic>> {
    let upper = prefix.to_ascii_uppercase();
    let symbols = ["last_error", "set_stack_limit"].map(|name| format!("{prefix}_{name}")).to_vec();
    let mut taken = symbols.clone();
    taken.push(format!("{prefix}_status"));
    taken.extend(["OK", "ERROR", "TRAP", "H"].map(|name| format!("{upper}_{name}")));
    let header = Header {
        text: String::new(),
        definitions: String::new(),
        entries: vec![],
        renamed: vec![],
        symbols,
    };
    let mut writer = Writer { types: Types::new(program, prefix, &taken), header, is_source };

    let mut freed = IndexMap::new();
    for function in functions {
        let (ty, at) = (&program.signature(function.def).ty, program.locate_name(function.def));
        for &ParamTy { ty, by_mut_ref } in &ty.params {
            let form = writer.types.form(ty);
            let is_run = form.passing(by_mut_ref) == Passing::Run;
            let named = if is_run { form.parts() } else { vec![ty] };
            named.into_iter().for_each(|ty| writer.types.define_all(ty, &at));
        }
        for output in outputs(ty) {
            writer.types.define_all(output, &at);
            for (part, form) in writer.types.all_in(output) {
                if Form::is_owned(program, part)
                    && !matches!(form, Form::Array(..) | Form::Slice { .. })
                {
                    freed.entry(unrefined(part)).or_insert(at.clone());
                }
            }
        }
    }
    freed.iter().for_each(|(&ty, at)| writer.free_function(ty, at));
    functions.iter().for_each(|function| writer.function(function));
    let Writer { types, header, .. } = writer;
    if !types.errors.is_empty() {
        return Err(types.errors);
    }
    let text = format!(
        r#"/* Written by `tine export-c`. */
#ifndef {upper}_H
#define {upper}_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

typedef enum {prefix}_status {{
  /** The function returned, and its result is in `out`. */
  {upper}_OK = 0,
  /** The function failed, and the reason is in `err` unless that is null. */
  {upper}_ERROR = 1,
  /** A check failed. What the function was changing may be half changed, and a handle that it was
   * changing can only be freed. */
  {upper}_TRAP = 2
}} {prefix}_status;

/** Why this thread's last unsuccessful call was so; empty if there was none. The next such call
 * overwrites it. */
const char *{prefix}_last_error(void);

/** Says where the calling thread's stack ends, if that can't be found out: in firmware, or on a
 * coroutine's stack. Null takes it back. */
void {prefix}_set_stack_limit(const void *lowest);

{}{}#ifdef __cplusplus
}}
#endif

#endif
"#,
        types.text, header.text
    );
    Ok(Header { text, ..header })
}

struct Writer<'a> {
    types: Types<'a>,
    /// Its text is the prototypes so far.
    header: Header,
    is_source: bool,
}

/// A C function's parameters, and the type and expression of each argument for its entry point.
#[derive(Default)]
struct Parameters {
    declarations: Vec<String>,
    types: Vec<String>,
    arguments: Vec<String>,
    /// Whether the C function passes the address of one of its own parameters.
    lends_parameter: bool,
}

impl Parameters {
    fn pass(&mut self, declaration: String, ty: &str, argument: String) {
        self.declarations.push(declaration);
        self.types.push(ty.into());
        self.arguments.push(argument);
    }

    fn pass_pointer(&mut self, declaration: String, pointer: &str) {
        self.lends_parameter |= pointer.starts_with('&');
        self.pass(declaration, "void *", format!("(void *)(uintptr_t){pointer}"));
    }
}

fn or_void(items: &[String]) -> String {
    if items.is_empty() { "void".into() } else { items.join(", ") }
}

impl Writer<'_> {
    fn add(&mut self, docs: &str, name: String, declarations: &[String], body: Option<&str>) {
        let prototype = format!("{}_status {name}({})", self.types.prefix, or_void(declarations));
        self.header.text += &format!("{}{prototype};\n\n", comment(docs));
        self.header.definitions.extend(body.map(|body| format!("\n{prototype} {{\n{body}}}\n")));
        self.header.symbols.push(name);
    }

    fn add_entry(&mut self, entry: EntryPoint, docs: &str, name: String, params: &Parameters) {
        let symbol = entry_symbol(self.header.entries.len());
        self.header.entries.push(entry);
        if !self.is_source && !params.lends_parameter {
            self.header.renamed.push((symbol, name.clone()));
            return self.add(docs, name, &params.declarations, None);
        }
        self.header.definitions +=
            &format!("\nTINE_INTERNAL uint32_t {symbol}({});", or_void(&params.types));
        let (prefix, arguments) = (self.types.prefix, params.arguments.join(", "));
        let body = format!("  return ({prefix}_status){symbol}({arguments});\n");
        self.add(docs, name, &params.declarations, Some(&body));
    }

    /// Declares a pointer to one value; to an array, as C passes one.
    fn pointer(&self, ty: Ty, name: &str, is_const: bool) -> String {
        match self.types.form(ty) {
            Form::Array(..) => self.types.declare(ty, name, is_const),
            _ => self.types.declare(ty, &format!("*{name}"), is_const),
        }
    }

    fn free_function(&mut self, ty: Ty, used_at: &Location) {
        let owner = format!("the function that frees `{}`", self.types.program.type_name(ty));
        let (short, at) = (self.types.short_name(ty), self.types.locate(ty, used_at));
        let name = self.types.claim(&format!("{short}_free"), owner, &at);
        let mut params = Parameters::default();
        let docs = if let Form::Handle = self.types.form(ty) {
            params.pass_pointer(self.types.declare(ty, "value", false), "&value");
            "Frees a handle, unless it is null."
        } else {
            params.pass_pointer(self.pointer(ty, "value", false), "value");
            "Frees what the library gave, with all that is in it, and leaves zeros."
        };
        self.add_entry(EntryPoint::Free(ty), docs, name, &params);
    }

    fn function(&mut self, function: &Function) {
        let program = self.types.program;
        let (signature, at) = (program.signature(function.def), program.locate_name(function.def));
        let short = identifier(&function.name.replace('.', "_"));
        let name = self.types.claim(&short, format!("the function `{}`", function.name), &at);

        let mut scope = Scope::new(self.types.prefix);
        let has_bytes = |ty: &Ty| !matches!(self.types.form(*ty), Form::Unit);
        let mut output = |ty, name| self.pointer(ty, &scope.name(name), false);
        let out = Some(signature.ty.result).filter(has_bytes).map(|ty| output(ty, "out"));
        let err = match &signature.ty.effects.fails[..] {
            [] => None,
            [only] => has_bytes(only).then(|| output(*only, "err")),
            several => {
                let err = scope.name("err");
                Some(format!("{} *{err}", self.failure_union(function, &short, several, &at)))
            }
        };
        let mut params = Parameters::default();
        for (&param, name) in signature.ty.params.iter().zip(&signature.param_names) {
            self.parameter(param, name, &mut scope, &mut params);
        }
        for (declaration, name) in [(out, "out"), (err, "err")] {
            declaration.into_iter().for_each(|declaration| params.pass_pointer(declaration, name));
        }
        self.add_entry(EntryPoint::Call(function.def), program.docs(function.def), name, &params);
    }

    fn parameter(&self, param: ParamTy, written: &str, scope: &mut Scope, params: &mut Parameters) {
        let (ty, form, types) = (param.ty, self.types.form(param.ty), &self.types);
        let name = scope.name(written);
        match (form.passing(param.by_mut_ref), &form) {
            (Passing::Omitted, _) => {}
            (Passing::Run, _) => {
                let is_const = !matches!(form, Form::Slice { mutable: true, .. });
                let declaration = match form.parts().first() {
                    Some(&element) => types.declare(element, &format!("*{name}"), is_const),
                    None => format!("const char *{name}"),
                };
                params.pass_pointer(declaration, &name);
                let len = scope.name(&format!("{written}_len"));
                params.pass(format!("size_t {len}"), "tine_library_word", len);
            }
            (Passing::Address, Form::Record(_) | Form::Sum(..)) if !param.by_mut_ref => {
                params.pass_pointer(types.declare(ty, &name, false), &format!("&{name}"));
            }
            (Passing::Address, _) => {
                params.pass_pointer(self.pointer(ty, &name, !param.by_mut_ref), &name)
            }
            (Passing::Value, Form::Handle) if !param.by_mut_ref => {
                params.pass_pointer(format!("const {}", types.declare(ty, &name, false)), &name);
            }
            (Passing::Value, Form::Handle | Form::Pointer(_) | Form::Callback(_)) => {
                params.pass_pointer(types.declare(ty, &name, false), &name);
            }
            (Passing::Value, Form::Bool) => {
                params.pass(types.declare(ty, &name, false), "uint8_t", name)
            }
            (Passing::Value, _) => {
                // `size_t` may be another type than the exact one of its width.
                let exact = types.declare(ty, "", false).replace("size_t", "tine_library_word");
                let exact = exact.replace("ptrdiff_t", "tine_library_distance");
                params.pass(types.declare(ty, &name, false), &exact, name);
            }
        }
    }

    /// Defines the type that says which of a function's failures came, and gives its name.
    fn failure_union(
        &mut self,
        function: &Function,
        short: &str,
        failures: &[Ty],
        at: &Location,
    ) -> String {
        let owner = |part: &str| format!("{part} of `{}`", function.name);
        let name = self.types.claim(&format!("{short}_error"), owner("the failures"), at);
        let mut scope = Scope::new(self.types.prefix);
        let (mut members, mut constants, mut cases) = (String::new(), String::new(), String::new());
        for (tag, &failure) in failures.iter().enumerate() {
            let kind = self.types.short_name(failure);
            let constant =
                self.types.claim(&format!("{short}_error_{kind}"), owner("a failure"), at);
            constants += &format!("#define {constant} ((uint8_t){tag})\n");
            if matches!(self.types.form(failure), Form::Unit) {
                continue;
            }
            let member = scope.name(&kind);
            members += &format!("    {};\n", self.types.declare(failure, &member, false));
            if Form::is_owned(self.types.program, failure) {
                let symbol = entry_symbol(self.header.entries.len());
                self.header.entries.push(EntryPoint::Free(unrefined(failure)));
                self.header.definitions += &format!("\nTINE_INTERNAL uint32_t {symbol}(void *);");
                let status = format!("({}_status){symbol}(&value->as.{member})", self.types.prefix);
                cases += &format!("  if (value && value->tag == {constant}) return {status};\n");
            }
        }
        let union =
            if members.is_empty() { members } else { format!("  union {{\n{members}  }} as;\n") };
        self.types.text +=
            &format!("typedef struct {name} {{\n  uint8_t tag;\n{union}}} {name};\n{constants}\n");
        if !cases.is_empty() {
            let free = self.types.claim(
                &format!("{short}_error_free"),
                owner("what frees the failures"),
                at,
            );
            let body = format!("{cases}  return {}_OK;\n", self.types.prefix.to_ascii_uppercase());
            self.add("Frees what is in it.", free, &[format!("{name} *value")], Some(&body));
        }
        name
    }
}
