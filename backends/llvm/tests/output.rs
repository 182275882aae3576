//! IR text in; LLVM's text, assembly or an error out. What the code computes is the behaviour
//! suite's to check.

use tine_backend::{Backend, Emit, Error, Level, Request};
use tine_llvm::Llvm;

const HOST: &str = "x86_64-linux";
const CORTEX_M: &str = "thumbv7em-mps2";
const BOARDS: [&str; 4] = ["x86_64-qemu", "aarch64-qemu", "riscv64-qemu", CORTEX_M];

fn try_compile(
    target: &str,
    text: &str,
    adjust: impl FnOnce(&mut Request),
) -> Result<String, Error> {
    let mut request = Request::object(&tine_targets::builtin(target).unwrap(), Level::Aggressive);
    request.emit = Emit::Assembly;
    adjust(&mut request);
    let bytes = request.target.pointer_bytes();
    let text =
        format!("pointer_bytes {bytes}\n{text}\n").replace("WORD", &format!("u{}", bytes * 8));
    let module = tine_ir::verify(tine_ir::parse(&text).unwrap()).unwrap();
    Ok(String::from_utf8_lossy(&Llvm.compile(&module, &request)?.bytes).into_owned())
}

fn assembly(target: &str, text: &str) -> String {
    try_compile(target, text, |_| {}).unwrap()
}

fn llvm_text(text: &str) -> String {
    try_compile(HOST, text, |request| request.emit = Emit::LlvmIr).unwrap()
}

#[test]
fn only_fast_operations_are_fused() {
    let function = |prefix: &str| {
        format!(
            "fn @f(v0: f32, v1: f32, v2: f32) -> f32 export {{
               v3: f32 = {prefix}mul v0, v1
               v4: f32 = {prefix}add v3, v2
               return v4
             }}"
        )
    };
    for (target, fused) in
        [("aarch64-linux", "fmadd"), ("riscv64-linux", "fmadd"), (CORTEX_M, "vfma")]
    {
        assert!(!assembly(target, &function("")).contains(fused), "{target}");
    }
    assert!(assembly("aarch64-linux", &function("fast_")).contains("fmadd"));
    let text = llvm_text(&function("fast_"));
    assert!(text.contains("reassoc") && !text.contains("nnan") && !text.contains("ninf"), "{text}");
}

#[test]
fn a_loop_is_deleted_only_if_it_promises_to_end() {
    let function = |promise: &str| {
        format!(
            "fn @f(v0: u64) export {{
               local l0: u64
               store l0, v0
               loop b0 {promise} {{
                 v1: u64 = load l0
                 v2: bool = eq v1, v0
                 v3: u64 = wrap_mul v1, v1
                 store l0, v3
                 v4: u64 = const 9
                 v5: bool = eq v3, v4
                 if v5 {{
                   exit b0
                 }}
               }}
               return
             }}"
        )
    };
    assert!(llvm_text(&function("")).contains("br i1"));
    assert!(!llvm_text(&function("finite")).contains("br i1"));
}

#[test]
fn access_becomes_attributes() {
    let text = llvm_text(
        "fn @f(shared &[u32; 4], exclusive &u64, shared &[u8], &u8) import\nfn @g() -> ptr export {\nv0: ptr = function @f\nreturn v0\n}",
    );
    let expected = "@f(ptr noalias readonly align 4 dereferenceable(16), \
                    ptr noalias writable align 8 dereferenceable(8), ptr noalias readonly, ptr)";
    assert!(text.contains(expected), "{text}");
}

#[test]
fn a_packed_place_is_unaligned() {
    let text = llvm_text(
        "record %Inner {u64}
         record %Outer packed {u8, %Inner}
         fn @f(v0: &%Outer) -> u64 export {
           v1: u64 = load *v0.1.0
           return v1
         }",
    );
    assert!(
        text.lines().any(|line| line.contains("load i64") && line.ends_with("align 1")),
        "{text}"
    );
}

#[test]
fn a_register_write_is_one_store() {
    let function = "fn @f(v0: ptr, v1: u32) export {\nvolatile_store v0, v1\nreturn\n}";
    for (target, store) in BOARDS.into_iter().zip([
        "movl\t%esi, (%rdi)",
        "str\tw1, [x0]",
        "sw\ta1, 0(a0)",
        "str\tr1, [r0]",
    ]) {
        assert_eq!(assembly(target, function).matches(store).count(), 1, "{target}");
    }
}

#[test]
fn a_builtin_never_calls_itself() {
    let function = "fn @fill(v0: exclusive &[u8], v1: u8, v2: WORD) export {
                      v3: WORD = const 0
                      for b0 v4: WORD in v3..v2 {
                        store *v0[v4], v1
                      }
                      return
                    }";
    for target in BOARDS {
        assert!(assembly(target, function).contains("memset"), "{target} no longer tempts LLVM");
        let builtin =
            try_compile(target, function, |request| request.defines_builtins = true).unwrap();
        assert!(!builtin.contains("memset"), "{target}");
    }
}

#[test]
fn no_call_to_libc_is_invented() {
    let function = "fn @length(v0: &[u8]) -> u64 export {
                      local l0: u64
                      v1: u64 = const 0
                      store l0, v1
                      loop b0 {
                        v2: u64 = load l0
                        v3: u8 = load *v0[v2]
                        v4: u8 = const 0
                        v5: bool = eq v3, v4
                        if v5 {
                          return v2
                        }
                        v6: u64 = const 1
                        v7: u64 = add v2, v6
                        store l0, v7
                      }
                      unreachable
                    }";
    assert!(!assembly(HOST, function).contains("strlen"));
}

#[test]
fn wide_multiplies_need_no_builtin_on_cortex_m() {
    let text = assembly(
        CORTEX_M,
        "fn @f(v0: i64, v1: i64) -> i64 export {
           v2: bool = overflows mul v0, v1
           v3: i64 = mul_high v0, v1
           v4: i64 = select v2, v3, v0
           return v4
         }",
    );
    assert!(text.contains("umull") && !text.contains("\tbl\t"), "{text}");
}

#[test]
fn small_integers_are_extended_for_c() {
    let module = "fn @c(i8, u16, u32) c import\nfn @g() -> ptr export {\nv0: ptr = function @c\nreturn v0\n}";
    let text = try_compile("riscv64-linux", module, |request| request.emit = Emit::LlvmIr).unwrap();
    assert!(text.contains("@c(i8 signext, i16 zeroext, i32 signext)"), "{text}");
}

#[test]
fn each_definition_has_its_section() {
    let module = "static @zeros: [u8; 4] export = zero
                  static @one: u8 export = 1
                  constant @table: ptr export = @llvm.trap
                  fn @llvm.trap() {\nreturn\n}";
    let text = try_compile(HOST, module, |request| request.pic = true).unwrap();
    for section in
        [".bss._zeros,\"aw\",@nobits", ".data._one,", ".data.rel.ro._table,\"aw\"", "\nllvm.trap:"]
    {
        assert!(text.contains(section), "{section} in {text}");
    }
}

#[test]
fn symbols_and_text_reach_the_assembler() {
    let module = r#"static @"a b[c]": u8 = 1
                    fn @f() export {
                      asm(".ascii \"${|}\"\n.long ", 0, " + ", 1) operands(@"a b[c]", const -3) clobbers()
                      return
                    }"#;
    for target in BOARDS {
        let text = assembly(target, module);
        assert!(text.contains("\"${|}\"") && text.contains("\"a b[c]\"+-3"), "{text}");
    }
}

#[test]
fn bad_assembly_is_an_error_at_its_site() {
    let mistakes = [
        (r#"asm("nop\nfrobnicate") operands() clobbers()"#, "`frobnicate`"),
        (r#"asm("nop") operands() clobbers("sp")"#, "`sp` is not a register"),
        (r#"asm("nop") operands(register "r0},{r1" in v0) clobbers()"#, "is not a register"),
        (r#"asm(0 "z") operands(register in v0) clobbers()"#, "`:z`"),
    ];
    for (target, (mistake, expected)) in
        BOARDS.into_iter().flat_map(|target| mistakes.map(|it| (target, it)))
    {
        let fine = r#"asm("2:\nnop\n.balign 4") operands() clobbers()"#;
        let module = format!(
            "fn @f(v0: u32) export {{\nat main.f:1\n{fine}\nat main.f:2\n{mistake}\nat main.f:3\n{fine}\nreturn\n}}"
        );
        match try_compile(target, &module, |request| request.emit = Emit::Object) {
            Err(Error::Rejected { message, site }) => {
                assert!(
                    message.contains(expected) && site.token == 2,
                    "{target}: {message} at {site:?}"
                );
            }
            other => panic!("{target}: {mistake} gave {:?}", other.err()),
        }
    }
}

#[test]
fn a_dollar_keeps_its_meaning_in_intel_syntax() {
    let function = |text: &str| {
        format!("fn @f() export {{\nasm(\"{text}\") operands() clobbers()\nreturn\n}}")
    };
    let text = assembly(HOST, &function("mov al, '$' # costs $1\\njmp $"));
    assert!(text.contains("movb\t$36, %al") && text.contains(".Ltmp0:\n\tjmp\t.Ltmp0"), "{text}");
    let att = try_compile(HOST, &function("mov $1, %eax"), |_| {});
    assert!(matches!(att, Err(Error::Rejected { message, .. }) if message.contains("Intel")));
}

#[test]
fn a_label_that_ends_in_an_operand_is_defined_once() {
    let module = r#"fn @f() export {
                      v0: u64 = const 0
                      v1: u64 = const 3
                      for b0 v2: u64 in v0..v1 {
                        asm("mark_", 0, ": nop") operands(const 4) clobbers()
                      }
                      return
                    }"#;
    assert_eq!(assembly(HOST, module).matches("mark_4:").count(), 1);
}
