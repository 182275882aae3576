//! The validation layers print what they find, so each test here fails if they find anything.

use crate::choice::{refusal, warning};
use crate::machine::{Cuda, Machine, Vulkan};

fn small() -> Machine {
    Machine::new(Cuda::Missing, Vulkan::Small)
}

#[test]
fn the_validation_layers_are_loaded() {
    let ran = Machine::using("vulkan").with("VK_LOADER_DEBUG", "layer").run(&["add"]);
    ran.says(0, "Inserted device layer \"VK_LAYER_KHRONOS_validation\"");
}

#[test]
fn launches_queue_and_share_one_pipeline() {
    let machine = small();
    machine.run(&["many", "3"]).prints("[4, 5, 6] on vulkan\n");
    let (transfer, launches) = ("submit, wait", "submit, submit, submit, wait, wait, wait");
    assert_eq!(machine.trace(), format!("load, {transfer}, {launches}, {transfer}"));
    machine.run(&["many", "100"]).prints("[101, 102, 103] on vulkan\n");
    assert_eq!(machine.trace().matches("load").count(), 1);
}

#[test]
fn copies_are_apart() {
    small().run(&["copies"]).prints("1 9 [6, 7]\n");
}

/// It has more groups than a dispatch has in a row, and more bytes than are copied at once.
#[test]
fn a_large_launch_is_split() {
    Machine::using("vulkan").run(&["large"]).prints("true\n");
}

#[test]
fn with_no_room_the_cpu_serves_or_the_error_says_so() {
    let reason = "vulkan (Small): it has no room for a buffer of 20000000 bytes";
    let reasons = format!("\n  cuda: libcuda.so.1 can't be loaded\n  {reason}\n");
    small().run(&["no room", "5000000"]).is(0, "1\n", &warning("add", &reasons));
    let named = small().with("TINE_GPU", "vulkan");
    named.run(&["no room", "5000000"]).is(1, "", &refusal("add", reason));
}

/// Mesa 22 ends the loop early, and later versions don't. Neither may give a wrong answer.
#[test]
fn a_loop_that_is_cut_short_is_an_error() {
    let ran = Machine::using("vulkan").run(&["lowest", "1000000"]);
    match ran.status {
        Some(70) => ran.says(70, "division by zero"),
        _ => ran.says(1, "ended a loop in `race_to_trap` early"),
    };
}
