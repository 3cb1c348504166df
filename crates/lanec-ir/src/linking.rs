//! What a module tells the linker about its symbols. The reader keeps these clauses as they were written.

use crate::reader::cursor::unescape;
use crate::{Module, Symbol, spelled};

spelled!(Dll { Import = "dllimport", Export = "dllexport", });

spelled!(ComdatKind {
    Any = "any", ExactMatch = "exactmatch", Largest = "largest", NoDeduplicate = "nodeduplicate", SameSize = "samesize",
});

/// From `$name` or `$"name"`.
fn comdat_name(spelled: &str) -> String {
    let name = spelled.trim().trim_start_matches('$');
    match name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) => String::from_utf8_lossy(&unescape(quoted)).into_owned(),
        None => name.to_owned(),
    }
}

impl Symbol {
    /// What follows the word of a clause, without its parentheses.
    fn clause(&self, word: &str) -> Option<&str> {
        let rest = self.details().clauses.iter().find_map(|clause| clause.strip_prefix(word))?.trim();
        Some(rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(rest))
    }

    pub fn dll(&self) -> Option<Dll> {
        self.details().qualifiers.split_whitespace().find_map(Dll::from_name)
    }

    /// The name of its comdat.
    pub fn comdat(&self) -> Option<String> {
        self.clause("comdat").map(|name| if name.is_empty() { self.name.to_string() } else { comdat_name(name) })
    }

    pub fn preferred_align(&self) -> Option<u32> {
        self.clause("prefalign")?.trim().parse().ok().filter(|align: &u32| align.is_power_of_two())
    }

    pub fn has_prologue(&self) -> bool {
        self.clause("prologue").is_some()
    }
}

impl Module {
    /// Each comdat's name and kind.
    pub fn comdats(&self) -> impl Iterator<Item = (String, ComdatKind)> {
        self.verbatim.iter().filter(|line| line.starts_with('$')).filter_map(|line| {
            let (name, rest) = line.rsplit_once('=')?;
            let kind = rest.split_whitespace().nth(1)?;
            // The only other word is the older name of this kind.
            Some((comdat_name(name), ComdatKind::from_name(kind).unwrap_or(ComdatKind::NoDeduplicate)))
        })
    }
}
