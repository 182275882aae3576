//! LLVM, at arm's length: it runs in `tine-llvm`, so that `tine` starts without loading it.

use crate::inputs::{self, Question};
use crate::process::{self, memory_file};
use crate::settings::NATIVE_CPU;
use crate::{BackendName, Error, Result, Session, cache, tools};
use std::process::Stdio;
use std::sync::OnceLock;
use tine_backend::{Artifact, Emit, Request};
use tine_ir::Verified;

impl Session {
    /// What LLVM makes of a module, from the cache if it is there.
    pub fn llvm(&self, module: &Verified, request: &Request) -> Result<Vec<u8>> {
        self.llvm_unit(&self.sources.entry, module, request)
    }

    pub(super) fn llvm_unit(
        &self,
        name: &str,
        module: &Verified,
        request: &Request,
    ) -> Result<Vec<u8>> {
        let lasting = Request { borrowed: Default::default(), profile: None, ..request.clone() };
        let (pack, mut request) = (self.pack(name, &lasting, BackendName::Llvm), request.clone());
        let cpu = self.settings.cpu.as_ref().filter(|_| !matches!(request.emit, Emit::Ptx { .. }));
        cpu.inspect(|&cpu| request.target.cpu = cpu.clone());
        let machine = if request.target.cpu == NATIVE_CPU { this_processor() } else { "".into() };
        let job = cache::encode(&(request, &**module));
        let inputs = [llvm_identity()?.as_slice(), machine.as_bytes(), &job].concat();
        let unknown = |problem: &str| match cpu {
            Some(cpu) => {
                Error::Usage(format!("LLVM knows no processor `{cpu}` for {}", self.target.name))
            }
            None => self.unknown_to_llvm(problem),
        };
        let (bytes, made) = self.cache.get_or_make(&pack, &inputs, || {
            run(name, &job, unknown)?
                .map(|artifact| artifact.bytes)
                .map_err(|error| self.backend_error(module, error))
        })?;
        self.timings.count("units", name, made);
        Ok(bytes)
    }
}

/// What `native` means here, since machines may share a cache.
fn this_processor() -> String {
    inputs::untracked();
    let all = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let is_lasting = |line: &&str| {
        ["model", "flags", "Features", "CPU ", "isa"].iter().any(|it| line.starts_with(it))
    };
    all.lines().take_while(|line| !line.is_empty()).filter(is_lasting).collect()
}

/// Of `tine-llvm` and the libraries that it loads, since a package manager upgrades those alone.
pub(super) fn llvm_identity() -> Result<cache::Key> {
    static KNOWN: OnceLock<cache::Key> = OnceLock::new();
    if let Some(known) = KNOWN.get() {
        return Ok(*known);
    }
    let program = tools::tine_llvm()?;
    // The loader lists them, and starts nothing.
    let mut command = process::command(&program);
    let (_, listed) = process::capture(command.env("LD_TRACE_LOADED_OBJECTS", "1"), None)?;
    let listed = String::from_utf8_lossy(&listed);
    let searched = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let mut files = vec![program.into()];
    for (name, rest) in listed.lines().filter_map(|line| line.trim_start().split_once(" => ")) {
        files.extend(rest.rsplit_once(" (0x").map(|(path, _)| path.into()));
        // One that appears there would take its place.
        let folders = std::env::split_paths(&searched).filter(|_| !searched.is_empty());
        folders.for_each(|folder| _ = inputs::exists(&folder.join(name)));
    }
    let identities =
        Vec::from_iter(files.into_iter().map(|file| inputs::ask(Question::Identity(file))));
    Ok(*KNOWN.get_or_init(|| cache::key(&identities)))
}

fn run(
    unit: &str,
    job: &[u8],
    unknown: impl Fn(&str) -> Error,
) -> Result<std::result::Result<Artifact, tine_backend::Error>> {
    let mut command = process::command(tools::tine_llvm()?);
    command.stdin(memory_file(job)?).stdout(Stdio::piped()).stderr(Stdio::piped());
    let output = process::spawn(&mut command)?.wait_with_output();
    let output = output.map_err(|error| Error::io("wait for `tine-llvm`", &error))?;
    let said = String::from_utf8_lossy(&output.stderr);
    if said.contains("error while loading shared libraries") {
        return Err(tools::missing("libLLVM", "libllvm22"));
    }
    // LLVM can't be asked whether it knows a processor or a feature. It only warns, and goes on.
    if let Some(line) = said.lines().find(|line| line.contains(" is not a recognized ")) {
        let problem = line.split(" (ignoring").next().unwrap_or(line);
        return Err(unknown(problem));
    }
    let answer =
        output.status.success().then(|| postcard::from_bytes(&output.stdout).ok()).flatten();
    answer.ok_or_else(|| {
        // The bug is more likely in what LLVM was given than in LLVM.
        let said = said.lines().filter(|line| !line.starts_with("PLEASE submit a bug report"));
        let said: String = said.flat_map(|line| ["\n", line]).collect();
        let status = output.status;
        Error::Internal(format!("`tine-llvm` gave no answer for `{unit}` ({status}){said}"))
    })
}
