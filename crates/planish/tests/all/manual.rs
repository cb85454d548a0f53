//! Runs every `console` block of the README and the docs, beside a copy of `examples`.

use std::path::Path;
use std::process::Command;

use crate::support::Folder;

#[cfg(unix)]
#[test]
fn every_example_prints_what_the_page_shows() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let binaries = Path::new(env!("CARGO_BIN_EXE_planish")).parent().unwrap();
    let files =
        |folder| std::fs::read_dir(root.join(folder)).unwrap().map(|file| file.unwrap().path());
    let mut count = 0;
    for page in files("docs").chain([root.join("README.md")]) {
        let folder = files("examples").fold(Folder::new(), |folder, file| {
            let name = format!("examples/{}", file.file_name().unwrap().display());
            folder.with(&name, std::fs::read(file).unwrap())
        });
        let text = std::fs::read_to_string(&page).unwrap();
        let blocks =
            text.split("```console").skip(1).map(|rest| rest.split_once("\n```").unwrap().0);
        for example in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let example = example.replace("\\\n", "");
            let (command, shown) = example.split_once('\n').unwrap_or((&example, ""));
            let output = Command::new("sh")
                .args(["-c", &format!("PATH=\"$0:$PATH\"; exec 2>&1; {command}")])
                .arg(binaries)
                .current_dir(folder.path(""))
                .output()
                .unwrap();
            let printed = String::from_utf8(output.stdout).unwrap();
            assert_eq!(printed.trim_end(), shown.trim_end(), "{}: {command}", page.display());
            count += 1;
        }
    }
    assert!(count > 0);
}
