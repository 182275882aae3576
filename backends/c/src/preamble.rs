//! The top of a file: what it includes, and what it requires of its compiler.

use crate::Dialect;
use crate::kernel::extensions_for;
use rustc_hash::FxHashSet;
use std::fmt::Write;
use tine_ir::Module;

const C11: &str = r#"
/* The checks are all written out, so these would be about the program's own logic, or about code
   that a check makes unreachable. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wtautological-compare"
#pragma clang diagnostic ignored "-Wself-assign"
#elif defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wnonnull"
#pragma GCC diagnostic ignored "-Wdangling-pointer"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif
#if defined(__GNUC__)
#pragma GCC diagnostic ignored "-Waddress"
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Winfinite-recursion"
#endif

/* Define TINE_PLAIN_C to do without the compiler's built-in functions. */
#if defined(__GNUC__) && !defined(TINE_PLAIN_C)
#define TINE_BUILTINS 1
#else
#define TINE_BUILTINS 0
#endif

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "this file needs a little-endian machine"
#endif
_Static_assert(UINT_MAX == UINT32_MAX && ULLONG_MAX == UINT64_MAX, "int has 32 bits, long long 64");
_Static_assert((int8_t)255 == -1 && -2 >> 1 == -1, "conversions wrap, and shifts keep the sign");
_Static_assert(_Alignof(int64_t) == 8 && _Alignof(double) == 8, "numbers are aligned to their size");
"#;

const C11_FLOATS: &str = r#"
/* Each operation is rounded once, to its own type. */
#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "this file needs exact floats: compile it without -ffast-math"
#endif
#if FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16
#error "this file needs floats without excess precision"
#endif
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif
_Static_assert(FLT_RADIX == 2 && FLT_MANT_DIG == 24 && DBL_MANT_DIG == 53, "floats are IEEE 754's");
"#;

const C11_SYMBOL: &str = r#"
#ifdef __GNUC__
#define TINE_QUOTE(text) #text
#define TINE_PREFIXED(prefix, name) __asm__(TINE_QUOTE(prefix) name)
#define TINE_SYMBOL(name) TINE_PREFIXED(__USER_LABEL_PREFIX__, name)
#else
#define TINE_SYMBOL(name)
#endif
"#;

const ATTRIBUTES: [(&str, &str); 2] =
    [("TINE_NO_INLINE", "noinline"), ("TINE_MAYBE_UNUSED", "unused")];

const MEMORY: &str = "memcpy memmove memset";
const MATHS: &str =
    "INFINITY NAN ceil ceilf fabs fabsf floor floorf fma fmaf sqrt sqrtf trunc truncf";

/// The builtin sees past a sanitizer's own frames.
const C11_STACK: &str = "
#ifdef __GNUC__
#define TINE_STACK_POINTER(frame) ((void)(frame), (uintptr_t)__builtin_frame_address(0))
#else
#define TINE_STACK_POINTER(frame) ((uintptr_t)&(frame))
#endif
";

const OPENCL: &str = r#"/* Written by `tine gpu`, in OpenCL C 1.2. It needs no build option. */
#if !defined(__ENDIAN_LITTLE__) || defined(__EMBEDDED_PROFILE__)
#error "these kernels need a little-endian device with the full profile"
#endif
#if defined(__FAST_RELAXED_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "these kernels are exact: build them without -cl-fast-relaxed-math and -cl-finite-math-only"
#endif
#pragma OPENCL FP_CONTRACT OFF
"#;

const METAL: &str =
    "// Written by `tine gpu`, in the Metal Shading Language. It needs no build option.
#include <metal_stdlib>
using namespace metal;
";

/// An older compiler would pass over these pragmas, and its default is fast math.
const METAL_FLOATS: &str = r#"
#if __METAL_VERSION__ < 320
#error "exact floats need Metal 3.2"
#endif
#pragma METAL fp math_mode(safe)
#pragma METAL fp contract(off)
"#;

/// `used` holds every identifier in the rest of the file.
pub fn write(dialect: Dialect, module: &Module, used: &FxHashSet<String>) -> String {
    let uses = |words: &str| words.split(' ').any(|word| used.contains(word));
    let when = |words, text| if uses(words) { text } else { "" };
    match dialect {
        Dialect::OpenCl => extensions_for(uses).into_iter().fold(OPENCL.into(), |text, name| {
            format!(
                "{text}#ifndef {name}\n#error \"these kernels need {name}\"\n#endif\n\
                 #pragma OPENCL EXTENSION {name} : enable\n"
            )
        }),
        Dialect::Metal => METAL.to_owned() + when("float", METAL_FLOATS),
        Dialect::C11 => {
            let attributes = ATTRIBUTES.into_iter().filter(|(name, _)| uses(name));
            let attributes = attributes.map(|(name, attribute)| {
                format!(
                    "\n#ifdef __GNUC__\n#define {name} __attribute__(({attribute}))\n\
                     #else\n#define {name}\n#endif\n"
                )
            });
            let (bytes, bits) = (module.types.pointer_bytes(), module.types.pointer_bytes() * 8);
            let addresses = format!(
                "_Static_assert(sizeof(void *) == {bytes} && sizeof(uintptr_t) == {bytes} && \
                 sizeof(size_t) == {bytes},\n               \
                 \"this file was written for a target with {bits}-bit addresses\");\n"
            );
            [
                when("float double", "#include <float.h>\n"),
                "#include <limits.h>\n",
                when("_Atomic atomic_thread_fence", "#include <stdatomic.h>\n"),
                "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n",
                &library(used),
                C11,
                &addresses,
                when("float double", C11_FLOATS),
                when("TINE_SYMBOL", C11_SYMBOL),
                &attributes.collect::<String>(),
                when("TINE_STACK_POINTER tine_start", C11_STACK),
            ]
            .concat()
        }
    }
}

/// Firmware may have no headers for these, and its compiler inlines only the built-in forms.
fn library(used: &FxHashSet<String>) -> String {
    let (mut includes, mut builtins) = (String::new(), String::new());
    for (header, names) in [("math", MATHS), ("string", MEMORY)] {
        let names: Vec<_> = names.split(' ').filter(|name| used.contains(*name)).collect();
        if !names.is_empty() {
            _ = writeln!(includes, "#include <{header}.h>");
        }
        for name in names {
            let builtin = match name {
                "INFINITY" => "inff()",
                "NAN" => "nanf(\"\")",
                _ => name,
            };
            let parameters = if builtin == name { "(...)" } else { "" };
            let arguments = if builtin == name { "(__VA_ARGS__)" } else { "" };
            _ = writeln!(builtins, "#define {name}{parameters} __builtin_{builtin}{arguments}");
        }
    }
    if includes.is_empty() {
        return includes;
    }
    format!("#if __STDC_HOSTED__ || !defined(__GNUC__)\n{includes}#else\n{builtins}#endif\n")
}
