//! The small functions that stand for operations that C lacks, or would leave undefined. One is
//! written when its name, `tine_OPERATION_TYPE`, is first met.

use crate::Dialect;
use crate::dialect::{from_suffix, suffix, working};
use tine_ir::Type;

const SITE: &str = "typedef struct {
  const char *file;
  uint32_t line, column;
} tine_site;
";

const UNREACHABLE: &str = "static inline _Noreturn void tine_unreachable(void) {
#if TINE_BUILTINS
  __builtin_unreachable();
#else
  for (;;) {}
#endif
}
";

const OFFSET: &str = "/* Unlike `+`, this is defined for any address. */
static inline void *tine_offset(const void *start, uintptr_t bytes) {
  return (void *)((uintptr_t)start + bytes);
}
";

const MOVE: &str = "/* An empty slice may be null, which `memmove` doesn't allow. */
static inline void tine_move(void *to, const void *from, size_t bytes) {
  if (bytes != 0) memmove(to, from, bytes);
}
";

/// Called as the C library's wrapper, which reports an error through `errno`.
const SYSTEM_CALL: &str = r#"#ifndef __linux__
#error "this program uses Linux's system calls, through std.env, fs, io, proc or time"
#endif
#include <errno.h>
extern long syscall(long, ...);
static intptr_t tine_system_call(uintptr_t number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
                                 uintptr_t e, uintptr_t f) {
  long answer = syscall((long)number, a, b, c, d, e, f);
  return answer == -1 ? -errno : answer;
}
"#;

const MUL_HIGH_U64: &str = "#if TINE_BUILTINS && defined(__SIZEOF_INT128__)
  __extension__ typedef unsigned __int128 wide;
  return ($T)((wide)a * b >> 64);
#else
  $T a0 = a & 0xffffffffu, a1 = a >> 32, b0 = b & 0xffffffffu, b1 = b >> 32;
  $T first = a1 * b0 + (a0 * b0 >> 32), second = a0 * b1 + (first & 0xffffffffu);
  return a1 * b1 + (first >> 32) + (second >> 32);
#endif";

/// Read as unsigned, a negative operand is 2^64 too great, which adds the other one.
const MUL_HIGH_I64: &str =
    "  return ($T)(tine_mul_high_u64(($U)a, ($U)b) - (a < 0 ? ($U)b : 0) - (b < 0 ? ($U)a : 0));";

pub fn text(name: &str, dialect: Dialect) -> Option<String> {
    let fixed = match name.strip_prefix("tine_")? {
        "site" => SITE,
        "unreachable" => UNREACHABLE,
        "offset" => OFFSET,
        "move" => MOVE,
        "system_call" => SYSTEM_CALL,
        rest => {
            let (operation, ending) = rest.rsplit_once('_')?;
            return typed(name, operation, from_suffix(ending)?, dialect);
        }
    };
    Some(fixed.into())
}

/// In a template, `$T` is the type, `$U` its unsigned twin, `$W` the type that it is worked on in,
/// `$w` that one's suffix, and `$N` its width.
fn typed(name: &str, operation: &str, ty: Type, dialect: Dialect) -> Option<String> {
    if operation == "cell" {
        let ty = dialect.scalar(ty);
        return Some(format!("typedef {ty} __attribute__((may_alias)) {name};\n"));
    }
    let bits = ty.as_int().map_or(if ty == Type::F32 { 32 } else { 64 }, |(bits, _)| bits);
    let (result, params, body) = memory(operation, ty)
        .or_else(|| float(operation, ty))
        .or_else(|| integer(operation, ty, dialect))?;
    let (least, greatest) = ty.range().unwrap_or_default();
    let unsigned = Type::int(bits, false);
    // Other helpers call these only where there is no built-in function.
    let is_fallback = !dialect.is_gpu() && matches!(operation, "mul_high" | "popcount" | "clz");
    let storage = if is_fallback { "static inline TINE_MAYBE_UNUSED" } else { "static inline" };
    let text = format!("{storage} {result} {name}({params}) {{\n{body}\n}}\n")
        .replace("$T", dialect.scalar(ty))
        .replace("$U", dialect.scalar(unsigned))
        .replace("$W", dialect.scalar(working(unsigned)))
        .replace("$w", suffix(working(unsigned)))
        .replace("$N", &bits.to_string())
        .replace("$MIN", &dialect.integer(ty, least))
        .replace("$MAX", &dialect.integer(ty, greatest));
    Some(text.replace("void * ", "void *"))
}

/// A result type, parameters and a body.
type Template = (&'static str, &'static str, String);

fn returns(expression: &str) -> String {
    format!("  return {expression};")
}

fn or_builtin(builtin: &str, plain: &str) -> String {
    format!("#if TINE_BUILTINS\n{builtin}\n#else\n{plain}\n#endif")
}

fn memory(operation: &str, ty: Type) -> Option<Template> {
    let copy = |to, from| {
        format!("  {to} value;\n  memcpy(&value, {from}, sizeof value);\n  return value;")
    };
    Some(match operation {
        "load" if ty == Type::BOOL => {
            ("bool", "const void *from", returns("tine_load_u8(from) != 0"))
        }
        "store" if ty == Type::BOOL => {
            ("void", "void *to, bool value", "  tine_store_u8(to, value);".into())
        }
        "load" => ("$T", "const void *from", copy("$T", "from")),
        "store" => ("void", "void *to, $T value", "  memcpy(to, &value, sizeof value);".into()),
        "bits" => ("$U", "$T x", copy("$U", "&x")),
        "from_bits" => ("$T", "$U bits", copy("$T", "&bits")),
        "swap" => {
            ("$T", "void *at, $T value", returns("atomic_exchange((_Atomic($T) *)at, value)"))
        }
        "fetch_add" => {
            ("$T", "void *at, $T value", returns("atomic_fetch_add((_Atomic($T) *)at, value)"))
        }
        "atomic_load" => ("$T", "void *at", returns("atomic_load((_Atomic($T) *)at)")),
        "compare_swap" => (
            "$T",
            "void *at, $T old, $T value",
            "  atomic_compare_exchange_strong((_Atomic($T) *)at, &old, value);\n  return old;"
                .into(),
        ),
        _ => return None,
    })
}

/// These keep the library's names free for the program's variables.
fn float(operation: &str, ty: Type) -> Option<Template> {
    let function = format!("{operation}{}", if ty == Type::F32 { "f" } else { "" });
    match operation {
        "fabs" | "sqrt" | "floor" | "ceil" | "trunc" => {
            Some(("$T", "$T x", returns(&format!("{function}(x)"))))
        }
        "fma" => Some(("$T", "$T a, $T b, $T c", returns(&format!("{function}(a, b, c)")))),
        _ => None,
    }
}

fn integer(operation: &str, ty: Type, dialect: Dialect) -> Option<Template> {
    let (bits, signed) = ty.as_int()?;
    let test = |builtin: &str, plain: &str| {
        let builtin =
            format!("  $T result;\n  return __builtin_{builtin}_overflow(a, b, &result);");
        ("bool", "$T a, $T b", or_builtin(&builtin, &returns(plain)))
    };
    let binary = |body: &str| ("$T", "$T a, $T b", body.to_owned());
    let unary = |body: String| ("$T", "$T x", body);
    Some(match (operation, signed) {
        ("add_overflows", true) => test("add", "b > 0 ? a > $MAX - b : a < $MIN - b"),
        ("add_overflows", false) => test("add", "a > $MAX - b"),
        ("sub_overflows", true) => test("sub", "b > 0 ? a < $MIN + b : a > $MAX + b"),
        ("sub_overflows", false) => test("sub", "a < b"),
        ("mul_overflows", true) if bits == 64 => {
            test("mul", "tine_mul_high_i64(a, b) != ($T)(($U)a * ($U)b) >> 63")
        }
        ("mul_overflows", false) if bits == 64 => test("mul", "tine_mul_high_u64(a, b) != 0"),
        ("mul_overflows", true) => test("mul", "(int64_t)a * b < $MIN || (int64_t)a * b > $MAX"),
        ("mul_overflows", false) => test("mul", "(uint64_t)a * b > $MAX"),
        ("mul_high", true) if bits == 64 => binary(MUL_HIGH_I64),
        ("mul_high", false) if bits == 64 => binary(MUL_HIGH_U64),
        ("mul_high", true) => binary(&returns("($T)((int64_t)a * b >> $N)")),
        ("mul_high", false) => binary(&returns("($T)((uint64_t)a * b >> $N)")),
        ("rotl", _) => {
            binary(&returns("($T)(($W)($U)a << b | ($W)($U)a >> (($N - b) & ($N - 1)))"))
        }
        ("rotr", _) => {
            binary(&returns("($T)(($W)($U)a >> b | ($W)($U)a << (($N - b) & ($N - 1)))"))
        }
        ("swap_bytes", _) => unary(match bits {
            8 => returns("x"),
            16 => returns("($T)(($W)($U)x << 8 | ($W)($U)x >> 8)"),
            _ => {
                let (half, name) = (bits / 2, suffix(Type::int(bits / 2, false)));
                let narrow = dialect.scalar(Type::int(half, false));
                format!(
                    "  $U low = tine_swap_bytes_{name}(({narrow})x);\n  \
                     $U high = tine_swap_bytes_{name}(({narrow})(($U)x >> {half}));\n  \
                     return ($T)(low << {half} | high);"
                )
            }
        }),
        ("popcount" | "clz", false) if bits >= 32 => unary(count(operation, bits, dialect)),
        ("popcount", _) => unary(returns("($T)tine_popcount_$w(($U)x)")),
        ("clz", _) if bits < 32 => unary(returns("($T)(tine_clz_u32(($U)x) - (32 - $N))")),
        ("clz", _) => unary(returns("($T)tine_clz_$w(($U)x)")),
        ("ctz", _) => unary(returns("($T)tine_popcount_$w(($U)(~($W)x & (($W)x - 1)))")),
        _ => return None,
    })
}

/// `popcount` or `clz`, of an unsigned word.
fn count(operation: &str, bits: u8, dialect: Dialect) -> String {
    let half = dialect.scalar(Type::U32);
    let plain = match (operation, bits) {
        (_, 32) if dialect.is_gpu() => returns(&format!("{operation}(x)")),
        ("clz", 32) => {
            "  for (int shift = 1; shift < 32; shift *= 2) x |= x >> shift;\n  return tine_popcount_u32(~x);"
                .into()
        }
        (_, 32) => "  $T count = 0;\n  for (; x != 0; x &= x - 1) count++;\n  return count;".into(),
        ("clz", _) => format!(
            "  {half} high = ({half})(x >> 32);\n  \
             return high != 0 ? tine_clz_u32(high) : 32 + tine_clz_u32(({half})x);"
        ),
        _ => returns(&format!("tine_popcount_u32(({half})x) + tine_popcount_u32(({half})(x >> 32))")),
    };
    let long = if bits == 64 { "ll" } else { "" };
    match (dialect, operation) {
        (Dialect::C11, "clz") => {
            or_builtin(&returns(&format!("x == 0 ? $N : ($T)__builtin_clz{long}(x)")), &plain)
        }
        (Dialect::C11, _) => {
            or_builtin(&returns(&format!("($T)__builtin_popcount{long}(x)")), &plain)
        }
        _ => plain,
    }
}
