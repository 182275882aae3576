//! `tine bind`, with gcc as the judge of every size, offset and constant.

use crate::common::Folder;
use crate::{copy_of, text_of};
use std::fmt::Write;

/// Each record's name, and the names of its fields.
fn records(bindings: &str) -> Vec<(&str, Vec<&str>)> {
    let declarations = bindings.split("\npub type ").skip(1);
    let bodies =
        declarations.filter_map(|it| it.split_once(" = {\n").filter(|it| !it.0.contains('\n')));
    let mut found = vec![];
    for (name, body) in bodies {
        let lines = body.lines().take_while(|&line| line != "}");
        found.push((name, lines.map(|line| line.trim().split(':').next().unwrap()).collect()));
    }
    found
}

/// Has Tine print its own layouts as assertions for gcc. Gives how many records and constants
/// there were.
fn agree_with_gcc(folder: &Folder, header: &str) -> (usize, usize) {
    folder.tine(&["bind", header, "-o", "bound.tine", "--quiet"]).prints("");
    folder.tine(&["check", "bound.tine"]).prints("");
    let bindings = text_of(folder, "bound.tine");
    let (mut main, mut text) = (String::new(), String::from(PRINTERS));
    let records = records(&bindings);
    for (index, (name, fields)) in records.iter().enumerate() {
        let is_union = bindings.contains(&format!("pub fn zeroed() -> {name} "));
        let (ty, tag) = (format!("bound.{name}"), if is_union { "union" } else { "struct" });
        _ = writeln!(main, "  record{index}()");
        _ = writeln!(text, "fn record{index}() ! log\n  unsafe \"only addresses are taken\"\n= do");
        _ = writeln!(text, "  var whole = c.zeroed[{ty}]()\n  start = at(&mut whole)");
        _ = writeln!(text, "  record(\"{tag} {name}\", size_of[{ty}](), align_of[{ty}](), start)");
        let holds_bits =
            |field: &str| field.strip_prefix("bits").is_some_and(|it| it.parse::<u32>().is_ok());
        for field in fields.iter().filter(|field| !is_union && !holds_bits(field)) {
            _ = writeln!(text, "  field(\"{tag} {name}, {field}\", at(&mut whole.{field}), start)");
        }
    }
    folder.write("layouts.tine", format!("{text}fn main() ! log\n= do\n{main}"));
    let ran = folder.tine(&["run", "--interp", "layouts.tine"]);
    assert_eq!((ran.status, ran.stderr.as_str()), (Some(0), ""));
    assert_eq!(ran.stdout.matches("sizeof(").count(), records.len());

    let mut c = format!("#include <stddef.h>\n#include <{header}>\n{}", ran.stdout);
    c += "#include <assert.h>\nint main(void) {\n";
    let mut constants = 0;
    for line in bindings.lines().filter_map(|line| line.strip_prefix("pub const ")) {
        let (name, value) = (line.split_once(':').unwrap().0, line.split_once(" = ").unwrap().1);
        if value.parse::<i128>().is_ok() {
            _ = writeln!(c, "  assert(({name}) == {value});");
            constants += 1;
        }
    }
    folder.write("judge.c", c + "}\n");
    folder.shell("gcc -w judge.c -o judge && ./judge").prints("");
    (records.len(), constants)
}

const PRINTERS: &str = r#"use bound
use std.c

fn at[T](place: &mut T) -> Usize = c.with_ptr(&mut place, _.addr)

fn record(name: Str, size: Int, align: Int, start: Usize) ! log
= do
  assert(start % align.to_usize == 0)
  log("_Static_assert(sizeof({name}) == {size} && _Alignof({name}) == {align}, \"\");")

fn field(name: Str, address: Usize, start: Usize) ! log
= log("_Static_assert(offsetof({name}) == {address - start}, \"\");")

"#;

#[test]
fn zlib_has_gccs_layouts_and_works() {
    let folder = Folder::new();
    let (records, constants) = agree_with_gcc(&folder, "zlib.h");
    assert!(records == 3 && constants > 35, "{records} {constants}");
    let ran = folder.tine(&["bind", "zlib.h", "--lib", "z", "-o", "zlib.tine"]);
    ran.says(0, "skipped `gzvprintf`: Tine can't make a `va_list`\n");
    ran.says(0, "skipped `deflateInit`: it is a macro with parameters\n");
    assert_eq!(
        folder.tine(&["bind", "zlib.h", "--lib", "z"]).stdout,
        text_of(&folder, "zlib.tine")
    );
    folder.write("main.tine", include_str!("header/uses_zlib.tine"));
    // CRC-32's published check value.
    folder.tine(&["run", "main.tine"]).prints("cbf43926 true 1000 true\n");
}

#[test]
fn sqlite_has_gccs_layouts_and_works() {
    let folder = Folder::new();
    let (records, constants) = agree_with_gcc(&folder, "sqlite3.h");
    assert!(records > 20 && constants > 400, "{records} {constants}");
    folder.tine(&["bind", "sqlite3.h", "--lib", "sqlite3", "-q", "-o", "sqlite3.tine"]).prints("");
    folder.write("main.tine", include_str!("header/uses_sqlite.tine"));
    folder.tine(&["run", "--interp", "main.tine"]).prints("answer = 42\n'it''s' 7\ncopied true\n");
}

#[test]
fn vulkan_has_gccs_layouts() {
    let folder = Folder::new();
    let (records, constants) = agree_with_gcc(&folder, "vulkan/vulkan_core.h");
    let header = std::fs::read_to_string("/usr/include/vulkan/vulkan_core.h").unwrap();
    let count =
        |start| header.lines().filter(|it| it.starts_with(start) && it.ends_with('{')).count();
    // The rest are in the video headers that it includes.
    assert!(records >= count("typedef struct ") + count("typedef union "), "{records}");
    assert!(constants > 3000, "{constants}");
    let functions = text_of(&folder, "bound.tine").matches("\npub extern fn ").count();
    assert_eq!(functions, header.matches("\nVKAPI_ATTR ").count());
}

#[test]
fn awkward_declarations_mean_the_same_as_to_gcc() {
    let folder = copy_of("tests/import/header");
    for (target, gcc) in [
        ("x86_64-linux", "gcc"),
        ("aarch64-linux", "aarch64-linux-gnu-gcc"),
        (
            "thumbv7em-mps2",
            "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard -fno-short-enums -ffreestanding",
        ),
    ] {
        let ran = folder.tine(&[
            "bind",
            "awkward.h",
            "-DCHOSEN=5",
            "--target",
            target,
            "-o",
            "awkward.tine",
        ]);
        ran.is(0, "", &text_of(&folder, "awkward.skipped"));
        folder.shell(&format!("{gcc} -w -Wno-packed-bitfield-compat -c awkward.c")).prints("");
        let ran =
            folder.tine(&["run", "uses_awkward.tine", "--link", "awkward.o", "--target", target]);
        assert_eq!(ran.compare(0, &text_of(&folder, "uses_awkward.out"), ""), Ok(()), "{target}");
    }
}

#[test]
fn the_c_librarys_own_headers_check() {
    let folder = Folder::new();
    for header in ["stdio.h", "stdlib.h", "math.h", "signal.h", "sys/stat.h", "unistd.h"] {
        let module = header.trim_start_matches("sys/").replace(".h", ".tine");
        folder.tine(&["bind", header, "--lib", "m", "-q", "-o", &module]).prints("");
    }
    let main = "use math\nuse signal\nuse stat\nuse stdio\nuse stdlib\nuse unistd
fn main() ! ffi, log
= log(\"{math.hypot(3.0, 4.0)} {stdlib.div(7, 2).rem} {size_of[stat.struct_stat]() > 0} {stdio.EOF}\")\n";
    folder.write("main.tine", main);
    folder.tine(&["run", "--interp", "main.tine"]).prints("5.0 1 true -1\n");
}

#[test]
fn a_header_that_cannot_be_read_is_explained() {
    let folder =
        Folder::with(&[("bad.h", "int f(unknown x);\n"), ("good.h", "#include <inner.h>\n")]);
    folder.write("more/inner.h", "int f(void);\n");
    folder.tine(&["bind", "gone.h"]).says(1, "there is no header `gone.h`");
    folder.tine(&["bind", "bad.h"]).says(1, "bad.h:1:7: error: unknown type name 'unknown'");
    folder.tine(&["bind", "good.h"]).says(1, "'inner.h' file not found");
    assert!(folder.tine(&["bind", "good.h", "-I", "more"]).stdout.contains("pub extern fn f()"));
    folder.tine(&["bind", "good.h", "-Imore", "-o", "more/inner.h"]).says(2, "which is an input");
}
