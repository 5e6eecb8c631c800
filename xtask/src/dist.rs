//! The release archive. Its binary is static, as Impala's hosts often have an old glibc.

use crate::package::{self, CLI, Crate, LICENCES, Workspace};
use anyhow::{Result, ensure};
use flate2::{Compression, write::GzEncoder};
use serde::Deserialize;
use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

/// Each shell, and the name under which it looks for the script.
const COMPLETIONS: [(&str, &str); 3] =
    [("bash", "whystuck.bash"), ("fish", "whystuck.fish"), ("zsh", "_whystuck")];

pub(crate) fn run(shell: &Shell) -> Result<()> {
    let host = cmd!(shell, "rustc --print host-tuple").read()?;
    ensure!(host.contains("linux"), "the static binary is built on Linux, and this is {host}");
    let workspace = Workspace::read(shell)?;
    let built = build(shell, &workspace, &host)?;

    let staged = shell.create_temp_dir()?;
    let staged = staged.path();
    let binary = staged.join(CLI);
    shell.copy_file(built, &binary)?;
    package::try_out(&binary)?;
    for file in LICENCES.iter().chain(&["cli/README.md", "CHANGELOG.md"]) {
        shell.copy_file(file, staged)?;
    }
    copy_dependency_licences(shell, &host, &staged.join("third-party"))?;
    if host.contains("gnu") {
        copy_glibc_licence(shell, &staged.join("third-party/glibc"))?;
    }
    shell.write_file(staged.join("whystuck.1"), cmd!(shell, "{binary} man").output()?.stdout)?;
    for (name, file) in COMPLETIONS {
        let script = cmd!(shell, "{binary} completions {name}").output()?.stdout;
        shell.write_file(staged.join("completions").join(file), script)?;
    }

    let name = format!("{}-{host}", workspace.cli()?.stem());
    let archive = shell.create_dir(workspace.target.join("dist"))?.join(format!("{name}.tar.gz"));
    let mut tar = tar::Builder::new(GzEncoder::new(File::create(&archive)?, Compression::best()));
    tar.mode(tar::HeaderMode::Deterministic);
    tar.append_dir_all(name, staged)?;
    tar.into_inner()?.finish()?;
    println!("wrote {} ({} bytes)", archive.display(), archive.metadata()?.len());
    Ok(())
}

fn build(shell: &Shell, workspace: &Workspace, host: &str) -> Result<PathBuf> {
    // `--target` keeps the flag away from procedural macros, which cannot be static.
    cmd!(shell, "cargo build --release --locked --package {CLI} --target {host}")
        .env("RUSTFLAGS", "-C target-feature=+crt-static")
        .env("CARGO_PROFILE_RELEASE_STRIP", "symbols")
        .run()?;
    let binary = workspace.target.join(host).join("release").join(CLI);
    let headers = cmd!(shell, "readelf --program-headers --dynamic {binary}").read()?;
    ensure!(
        !headers.contains("INTERP") && !headers.contains("(NEEDED)"),
        "{} is not static:\n{headers}",
        binary.display()
    );
    Ok(binary)
}

/// The binary holds its dependencies, and their licences ask that their notices go with it.
fn copy_dependency_licences(shell: &Shell, host: &str, folder: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Crate>,
    }
    let tree = cmd!(shell, "cargo tree --package {CLI} --edges normal,no-proc-macro --prefix none");
    let tree = tree.read()?;
    // `memchr v2.7.6`; a line with more is a repeat, or a crate of this workspace.
    let linked: BTreeSet<_> = tree.lines().collect();
    let metadata = cmd!(shell, "cargo metadata --format-version 1 --filter-platform {host}");
    let Metadata { packages } = serde_json::from_str(&metadata.read()?)?;
    let mut index =
        String::from("The C library of the build host is linked in, with these crates:\n");
    for it in packages.iter().filter(|it| linked.contains(&*format!("{} v{}", it.name, it.version)))
    {
        index += &format!("{}: {}\n", it.stem(), it.license.as_deref().unwrap_or("see its folder"));
        let copies = shell.create_dir(folder.join(it.stem()))?;
        for file in shell.read_dir(it.manifest_path.with_file_name(""))? {
            let name = file.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
            let is_notice = ["LICEN", "COPY", "NOTICE"].iter().any(|start| name.starts_with(start));
            if is_notice && file.is_file() {
                shell.copy_file(file, &copies)?;
            }
        }
    }
    Ok(shell.write_file(folder.join("README"), index)?)
}

/// A static binary holds glibc too, which is under the LGPL.
fn copy_glibc_licence(shell: &Shell, folder: &Path) -> Result<()> {
    let debian = ["/usr/share/doc/libc6/copyright", "/usr/share/common-licenses/LGPL-2.1"];
    let rpm = shell.read_dir("/usr/share/licenses/glibc").unwrap_or_default();
    let mut files: Vec<_> = debian.map(PathBuf::from).into_iter().chain(rpm).collect();
    files.retain(|file| file.is_file());
    ensure!(!files.is_empty(), "found no copy of glibc's licence under /usr/share");
    let folder = shell.create_dir(folder)?;
    Ok(files.iter().try_for_each(|file| shell.copy_file(file, &folder))?)
}
