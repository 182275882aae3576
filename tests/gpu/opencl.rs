//! `tine gpu --emit opencl`: the tests that Vulkan passes, on PoCL.

mod agreement;
mod atomics;
mod behaviour;
mod data;
mod examples;
mod groups;
mod hashes;
mod host;
mod language;
mod numbers;
mod piped;
mod source_text;
mod traps;

mod device {
    use crate::host::{Dispatch, Emitted, succeed, texts};
    use crate::piped::{Piped, hosts};
    use std::process::Command;

    pub struct Device(Piped);

    /// The host, about to build the kernels with these options.
    pub fn host(emitted: &Emitted, options: &str) -> Command {
        let program = emitted.path.with_file_name("host");
        let mut gcc = Command::new("gcc");
        gcc.args(["-std=c11", "-Wall", "-Wextra", "-Werror"]).arg(hosts().join("opencl.c"));
        succeed(gcc.arg("-o").arg(&program).arg("-lOpenCL"), "`ocl-icd-opencl-dev`");
        let mut host = Command::new(program);
        host.arg(&emitted.path).arg(options);
        host.env("POCL_CACHE_DIR", emitted.path.with_file_name("cache"));
        host
    }

    impl Device {
        pub const FORM: &str = "opencl";

        pub fn load(emitted: &Emitted) -> Device {
            let options = texts(&emitted.description["target"]["options"]).join(" ");
            Device(Piped::start(&mut host(emitted, &options), &emitted.description))
        }

        pub fn run(&self, dispatches: &[Dispatch], buffers: &mut [Vec<u8>]) {
            self.0.run(dispatches, buffers);
        }
    }
}

#[test]
fn extensions_are_listed_only_where_needed() {
    let extensions =
        |file| host::emit(file, &["--emit", "opencl"]).description["target"]["extensions"].take();
    assert_eq!(extensions("examples/gpu/saxpy.tine"), serde_json::json!([]));
    assert_eq!(
        extensions(source_text::FILE),
        serde_json::json!([
            "cl_khr_fp64",
            "cl_khr_int64_base_atomics",
            "cl_khr_int64_extended_atomics"
        ])
    );
}

#[test]
fn an_option_that_breaks_exactness_is_an_error() {
    let emitted = host::emit("examples/gpu/saxpy.tine", &["--emit", "opencl"]);
    let output = device::host(&emitted, "-cl-fast-relaxed-math").output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("these kernels are exact"));
}
