//! Mesa happens to get right some things that Vulkan leaves open, so exact code must not ask for them.

use crate::host::emit;
use std::process::Command;

const UNDEFINED: [&str; 9] =
    ["OpSRem", "OpSMod", "OpSDiv", "OpFDiv", "OpFRem", "OpFOrd", "OpFUnord", " Sqrt ", " Fma "];

fn disassembled(source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("k.tine");
    std::fs::write(&file, source).unwrap();
    let emitted = emit(file.to_str().unwrap(), &["--emit", "spirv"]);
    let output =
        Command::new("spirv-dis").arg(&emitted.path).output().expect("it is in `spirv-tools`");
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn only_fast_math_leans_on_the_device() {
    let kernel = "kernel fn k(a: F32, b: F32, n: I32, out: &mut [F32]) @grid(out.len, 8)\n\
        = out[gid] := (a * b + a).sqrt / b + a.fma(b, a).max(b) + (gid.to_i32 % n / n).to_f32\n";
    let exact = disassembled(kernel);
    assert_eq!(UNDEFINED.iter().find(|it| exact.contains(**it)), None);
    let rounded = ["OpFAdd", "OpFSub", "OpFMul"].map(|it| exact.matches(it).count());
    assert_eq!(exact.matches("NoContraction").count(), rounded.iter().sum::<usize>());

    let fast = disassembled(&format!("@fast_math\n{kernel}"));
    assert_eq!(
        Vec::from_iter(UNDEFINED.into_iter().filter(|it| fast.contains(it))),
        ["OpFDiv", " Sqrt "]
    );
}
