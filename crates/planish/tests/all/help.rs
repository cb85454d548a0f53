//! What the command says of itself.

use crate::support::Folder;

const COMMANDS: [&str; 6] = ["flatten", "convert", "validate", "sql", "run", "schema"];

#[test]
fn each_command_shows_examples_of_itself() {
    for command in COMMANDS {
        let ran = Folder::new().run(&format!("{command} --help"));
        let (_, examples) = ran.text().split_once("Examples:").expect(command);
        assert!(examples.contains(&format!("planish {command} ")), "{examples}");
    }
}

#[test]
fn bash_completes_an_option() {
    let script = Folder::new().run("completions bash").text().to_owned();
    let ask = "COMP_WORDS=(planish flatten --expl); COMP_CWORD=2
        _planish planish --expl flatten; echo $COMPREPLY";
    let bash = std::process::Command::new("bash").arg("-c").arg(script + ask).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&bash.stdout), "--explode\n");
}

#[test]
fn each_command_has_a_man_page() {
    let folder = Folder::new();
    assert_eq!(folder.run("man pages").text(), "");
    for command in COMMANDS {
        assert!(folder.read("pages/planish.1").contains(&format!("planish\\-{command}(1)")));
        assert!(folder.read(&format!("pages/planish-{command}.1")).contains("\\-\\-rejects"));
    }
}
