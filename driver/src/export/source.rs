//! `--source`: the library as one file of C, which whoever uses it compiles.

use super::Library;
use crate::{Result, Session};

/// The glue's feature macro must come before any header, and nothing between it and the module
/// need be seen from outside.
const HEAD: &str = "/* Written by `tine export-c --source`, in C11. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#define TINE_INTERNAL static

";

pub fn write(session: &Session, library: &Library) -> Result<String> {
    Ok(HEAD.to_owned() + &session.c_text(&library.module, &library.glue, false)?)
}

/// The source stands where a library would, so the user's compiler builds it with their program.
pub fn pkg_config(name: &str, library: &Library) -> String {
    let built = format!("-L${{pcfiledir}} -l{name}");
    super::package::pkg_config(name, library)
        .replace(&built, &format!("${{pcfiledir}}/lib{name}.c"))
}

pub fn cmake(name: &str, library: &Library) -> String {
    let (needs, folders) = (library.needs.join(" "), library.folders.join(";"));
    format!(
        r#"# Written by `tine export-c --source`.
if(NOT TARGET {name}::{name})
  enable_language(C)
  add_library({name}_tine STATIC "${{CMAKE_CURRENT_LIST_DIR}}/lib{name}.c")
  set_target_properties({name}_tine PROPERTIES C_STANDARD 11 POSITION_INDEPENDENT_CODE ON)
  target_include_directories({name}_tine INTERFACE "${{CMAKE_CURRENT_LIST_DIR}}")
  set_target_properties({name}_tine PROPERTIES INTERFACE_LINK_DIRECTORIES "{folders}")
  target_link_libraries({name}_tine INTERFACE {needs})
  add_library({name}::{name} ALIAS {name}_tine)
endif()
"#
    )
}
